-- The subagents that telemetry shows being launched, by a call that is in no log. Events do not name a launch's subagent.
-- requires: lake_telemetry_events
with launches as (
    select calls.*, contexts.session_id, calls.called_at + to_milliseconds(coalesce(calls.duration_ms, 0)) as ended_at
    from int_tool_calls as calls
    inner join all_contexts as contexts on calls.context_id = contexts.context_id
    where contexts.source_type = 'telemetry' and calls.tool_name in ('Task', 'Agent') and calls.outcome = 'ok'
),

-- A request without a `subagent_type` can be a subagent's.
subagent_spans as (
    select
        contexts.session_id,
        contexts.subagent_type,
        min(requests.requested_at) as first_at,
        max(requests.requested_at) as last_at
    from all_requests as requests
    inner join all_contexts as contexts on requests.context_id = contexts.context_id
    where contexts.source_type = 'telemetry' and (contexts.is_sidechain or contexts.subagent_type is null)
    group by contexts.session_id, contexts.subagent_type, contexts.agent_id
),

candidates as (
    select
        launches.call_key,
        list(distinct subagent_spans.subagent_type) filter (where subagent_spans.first_at <= launches.ended_at) as types
    from launches
    inner join subagent_spans on launches.session_id = subagent_spans.session_id and launches.called_at <= subagent_spans.last_at
    group by launches.call_key
)

select
    launches.tool_use_id,
    get_telemetry_precedence() as precedence,
    launches.context_id,
    launches.called_at as launched_at,
    case when len(candidates.types) = 1 then candidates.types[1] end as subagent_type,
    candidates.call_key is not null as has_record,
    launches.read_id,
    launches.file_id,
    launches.locations
from launches
left join candidates on launches.call_key = candidates.call_key
