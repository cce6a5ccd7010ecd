-- Gemini CLI's tool calls, each from a copy with a final status if there is one.
-- key: call_key
select distinct on (call_key)
    (digest_key(('gemini_cli', calls.message_id, calls.call_id)) >> 1)::bigint as call_key,
    calls.call_id as tool_use_id,
    case when messages.is_request then messages.request_key end as request_key,
    case when messages.is_request then messages.request_id end as request_id,
    messages.context_id,
    coalesce(messages.requested_at, calls.timestamp) as called_at,
    calls.tool_name,
    calls.mcp_server,
    coalesce(calls.status in ('success', 'error', 'cancelled'), false) as has_result,
    case calls.status when 'success' then false when 'error' then true end as is_error,
    case calls.status
        when 'success' then 'ok'
        when 'error' then if(calls.is_denied, 'denied', 'failed')
        when 'cancelled' then 'cancelled'
    end as outcome,
    calls.result_bytes,
    case when has_result then get_elapsed_ms(messages.requested_at, calls.timestamp) end as duration_ms,
    calls.agent_id,
    messages.read_id,
    messages.file_id,
    messages.locations
from lake_gemini_calls as calls
inner join int_gemini_chats as chats on calls.read_id = chats.read_id
inner join int_gemini_messages as messages on calls.message_id = messages.message_id
order by call_key asc, has_result desc, calls.is_denied desc nulls last, chats.copy_base + calls.position desc
