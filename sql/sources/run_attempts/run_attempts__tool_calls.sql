-- The tool calls that attempt records carry.
-- materialized: view
-- requires: lake_run_log_rows
select
    calls.* replace (calls.duration_ms::bigint as duration_ms),
    calls.row_key as call_key,
    requests.request_key,
    calls.occurred_at as called_at,
    get_mcp_server(calls.tool_name) as mcp_server
from int_run_log_rows as calls
left join run_attempts__requests as requests on calls.request_id = requests.request_id
where calls.shape = 'tool_call'
