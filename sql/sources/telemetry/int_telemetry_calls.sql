-- One row per tool call: its result, else the decision that rejected it.
with calls as (
    select
        min(event_key) as call_key,
        arg_min(
            {
                'agent': agent, 'agent_id': agent_id, 'context_id': context_id, 'tool_use_id': tool_use_id,
                'tool_name': tool_name, 'mcp_server': mcp_server, 'ended_at': timestamp, 'duration_ms': duration_ms,
                'is_success': is_success, 'error_type': error_type, 'result_bytes': result_bytes, 'location': location,
                'locations': locations
            },
            (type <> 'tool_result', timestamp, event_key)
        ) as last_event,
        session_id,
        max(
            case
                when decision = 'abort' or decision_source = 'user_abort' then 'cancelled'
                when lower(decision_source) in ('config', 'hook') then 'denied'
                else 'rejected'
            end
        ) filter (where decision in ('reject', 'denied', 'abort')) as refusal
    from int_telemetry_events
    where type in ('tool_result', 'tool_decision')
    -- A gateway can give calls of different responses the same id.
    group by
        session_id,
        if(is_api_id(tool_use_id) or (agent = 'codex' and tool_use_id is not null), digest_key(tool_use_id), event_key)
),

timed_calls as (
    select
        * exclude (last_event),
        last_event.*,
        last_event.ended_at - to_milliseconds(coalesce(last_event.duration_ms, 0)) as called_at
    from calls
),

-- Events do not name a call's request. It is the thread's last one before the call. Claude Code runs tools while the
-- response still streams, so there the starts are compared, and elsewhere the ends.
requests as (
    select
        session_id,
        coalesce(agent_id, '') as thread_name,
        if(agent = 'claude_code', timestamp - to_milliseconds(coalesce(duration_ms, 0)), timestamp) as ordered_at,
        max({ 'request_key': event_key, 'context_id': context_id }) as request
    from int_telemetry_events
    where type = 'api_request' and thread_kind <> 'auxiliary'
    group by all
)

select
    calls.* replace (coalesce(requests.request.context_id, calls.context_id) as context_id),
    requests.request.request_key
from timed_calls as calls
asof left join requests
    on
        calls.session_id = requests.session_id and coalesce(calls.agent_id, '') = requests.thread_name
        and if(calls.agent = 'claude_code', calls.called_at - interval 1 microsecond, calls.ended_at) >= requests.ordered_at
