-- The tool calls that telemetry reports.
-- materialized: view
select
    calls.call_key,
    coalesce(calls.tool_use_id, 'event ' || calls.call_key) as tool_use_id,
    get_telemetry_precedence() as precedence,
    calls.request_key,
    requests.request_id,
    calls.context_id,
    calls.called_at,
    coalesce(calls.tool_name, 'other') as tool_name,
    coalesce(calls.mcp_server, get_mcp_server(calls.tool_name)) as mcp_server,
    true as has_result,
    calls.refusal is not null or not calls.is_success as is_error,
    case
        when calls.refusal is not null then calls.refusal
        when calls.is_success then 'ok'
        when not calls.is_success then if(calls.error_type = 'ShellError', 'nonzero_exit', 'failed')
    end as outcome,
    calls.result_bytes,
    round(calls.duration_ms)::bigint as duration_ms,
    case when calls.tool_name = 'WebSearch' and calls.is_success then 1 end as unbilled_searches,
    calls.location.read_id,
    calls.location.file_id,
    calls.locations
from int_telemetry_calls as calls
left join telemetry__requests as requests on calls.request_key = requests.request_key
