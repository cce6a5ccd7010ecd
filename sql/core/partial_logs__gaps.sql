-- One gap per thread whose log is used instead of its telemetry, although the events go on after the log's last request.
-- requires: lake_telemetry_events
with last_requests as (
    select
        contexts.agent,
        coalesce(contexts.mirrored_session_id, if(contexts.is_sidechain, contexts.agent_id, contexts.session_id)) as thread_name,
        min(contexts.session_id) filter (where contexts.source_type is distinct from 'telemetry') as session_id,
        max(requests.requested_at) filter (where contexts.source_type is distinct from 'telemetry') as last_logged_at,
        max(requests.requested_at) filter (
            where contexts.source_type = 'telemetry' and contexts.subagent_type = 'main'
        ) as last_event_at
    from all_requests as requests
    inner join all_contexts as contexts on requests.context_id = contexts.context_id
    where contexts.agent <> 'claude_code'
    group by all
)

select agent, session_id, 'partial_log' as kind, last_event_at as occurred_at
from last_requests
-- An event has the time of the response's end, and a log can have that of its start.
where last_event_at > last_logged_at + to_milliseconds(get_max_idle_ms())
