-- OpenCode's tool calls.
-- key: call_key
select
    (digest_key(('opencode', calls.message_id, calls.part_id)) >> 1)::bigint as call_key,
    calls.call_id as tool_use_id,
    requests.request_key,
    requests.request_id,
    messages.context_id,
    coalesce(calls.started_at, messages.created_at) as called_at,
    calls.tool_name,
    calls.has_result,
    case
        when calls.error_outcome is not null then calls.error_outcome
        when calls.status = 'error' then 'failed'
        when calls.exit_code <> 0 then 'nonzero_exit'
        when calls.status = 'completed' then 'ok'
    end as outcome,
    outcome <> 'ok' as is_error,
    calls.result_bytes,
    get_elapsed_ms(calls.started_at, calls.ended_at) as duration_ms,
    calls.child_session_id,
    messages.root_id,
    messages.read_id,
    messages.file_id,
    case when len(messages.locations) > 1 then messages.locations end as locations
from int_opencode_parts as calls
inner join int_opencode_messages as messages on calls.message_id = messages.message_id
asof left join opencode__requests as requests on calls.message_id = requests.message_id and calls.part_id <= requests.part_id
where calls.type = 'tool'
