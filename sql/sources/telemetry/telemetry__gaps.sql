-- The usage that telemetry is known to lack. A session's own log makes up for lost events.
select 'claude_code' as agent, session_id, get_telemetry_precedence() as precedence, 'lost_events' as kind, occurred_at
from int_telemetry_sequence_gaps
union all by name
-- An event of an unknown type with a request's counters, as after an agent renames its events.
select
    agent,
    session_id,
    'schema_drift' as kind,
    min(timestamp) as occurred_at,
    version,
    type as record_type,
    false as is_table,
    list(distinct location) as locations
from int_telemetry_copies
where type not in ('api_request', 'api_error', 'compaction', 'subagent_completed') and input_tokens + output_tokens > 0
group by agent, session_id, version, type
union all by name
-- A file that was not read to its end can lack any session.
select 'cut_file' as kind, file_started_at as occurred_at, [location] as locations
from int_reads
where kind = 'telemetry' and ((is_cut and is_current) or lacks = 'damaged')
