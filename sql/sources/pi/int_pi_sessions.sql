-- One row per pi session, with the time range of its lines in all files.
-- key: session_id
with lines as (
    select read_id, session_id, started_at as timestamp, started_at, cwd from lake_pi_headers
    union all by name
    select read_id, session_id, coalesce(timestamp, sent_at) as timestamp from lake_pi_responses
    union all by name
    select read_id, session_id, timestamp from lake_pi_tool_results
    union all by name
    select read_id, session_id, timestamp from lake_pi_entries
),

sessions as (
    select
        lines.session_id,
        arg_min(lines.cwd, (lines.started_at, lines.cwd)) as directory,
        arg_min(reads.machine, (reads.file_started_at, reads.machine)) as machine,
        min(lines.timestamp) as first_seen_at,
        coalesce(min(lines.started_at), min(lines.timestamp)) as started_at,
        max(lines.timestamp) as ended_at,
        list(distinct reads.location) as locations
    from lines
    inner join int_reads as reads on lines.read_id = reads.read_id
    group by lines.session_id
)

select
    *,
    -- Among the sessions that contain a copy of an entry, the one with the lowest rank owns it.
    row_number() over (order by started_at asc nulls last, session_id asc) as owner_rank
from sessions
