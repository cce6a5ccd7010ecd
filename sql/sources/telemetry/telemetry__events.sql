-- The API errors, retries and compactions that telemetry reports.
with steps as (
    select
        event_key, agent, session_id, context_id, timestamp, type, status, error_type, trigger, is_success, tokens_before,
        tokens_after, version, entrypoint, read_id, file_id, location, locations, thread_kind,
        lead(type) over (partition by session_id order by timestamp, event_key) as next_type
    from int_telemetry_events
    where
        type in ('api_error', 'failed_attempt', 'compaction')
        or (agent <> 'claude_code' and type in ('api_request', 'user_prompt'))
)

select
    'event ' || event_key as event_id,
    get_telemetry_precedence() as precedence,
    agent,
    session_id,
    context_id,
    thread_kind,
    timestamp as occurred_at,
    -- Codex and Gemini CLI report each attempt. It was retried if another one follows before the next prompt.
    case
        when type <> 'failed_attempt' then type
        when next_type in ('failed_attempt', 'api_request') then 'api_retry'
        else 'api_error'
    end as type,
    case when type <> 'compaction' then coalesce('http_' || status, error_type) end as error_type,
    trigger as compaction_trigger,
    tokens_before,
    tokens_after,
    version as claude_code_version,
    entrypoint,
    read_id,
    file_id,
    coalesce(locations, [location]) as locations
from steps
where type in ('api_error', 'failed_attempt') or (type = 'compaction' and is_success is not false)
