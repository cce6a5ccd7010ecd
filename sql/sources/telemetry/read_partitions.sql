-- One row per read of a telemetry export and session in it. The runner rebuilds a session's events as one partition.
-- schema: internal
select
    events.read_id,  -- The read; see `reads`.
    reads.file_id,  -- The version of its file.
    events.partition_id,  -- The partition. It is the `file_id` of the session's rows in other tables.
    3 * count(*) as line_weight  -- The number of transcript lines whose build takes as much memory as these events.
from lake_telemetry_events as events
inner join lake_reads as reads on events.read_id = reads.read_id
group by all
