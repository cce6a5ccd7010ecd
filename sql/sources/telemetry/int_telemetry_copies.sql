-- One row per copy of an event. Senders and Collectors repeat events, and a rotated file is read under both names.
-- materialized: view
select
    events.* exclude (position, partition_id),
    events.partition_id as file_id,
    { 'read_id': events.read_id, 'file_id': events.partition_id } as location,
    reads.extractor_version,
    -- Copies share this key. A resumed session repeats `sequence`, so that alone identifies no event.
    (
        if(
            events.type = 'api_request' and events.request_id is not null,
            hash('telemetry', digest_key(events.request_id)),
            hash(
                digest_key(events.session_id), events.type, events.timestamp, events.sequence, events.model, events.input_tokens,
                events.output_tokens, digest_key(events.tool_use_id), events.tool_name, events.result_bytes, events.duration_ms
            )
        ) >> 1
    )::bigint as event_key
from lake_telemetry_events as events
inner join int_reads as reads on events.read_id = reads.read_id
