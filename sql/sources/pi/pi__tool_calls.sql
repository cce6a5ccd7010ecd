-- pi's tool calls: one row per distinct call id within a request, with a result from any copy.
-- key: call_key
with call_copies as (
    select
        calls.call_id,
        calls.tool_name,
        responses.request_id,
        responses.session_id,
        responses.file_id,
        responses.copy_id,
        responses.owner_rank
    from lake_pi_tool_calls as calls
    inner join int_pi_response_copies as responses on calls.read_id = responses.read_id and calls.position = responses.position
),

result_copies as (
    select
        results.*,
        reads.file_id,
        reads.copy_base + results.position as copy_id
    from lake_pi_tool_results as results
    inner join int_reads as reads on results.read_id = reads.read_id
),

-- A result answers the latest earlier call with its id. Some providers reuse ids in every response.
results as (
    select distinct on (calls.request_id, calls.call_id)
        calls.request_id,
        results.*
    from result_copies as results
    asof inner join call_copies as calls
        on
            results.file_id = calls.file_id
            and results.session_id = calls.session_id
            and results.call_id = calls.call_id
            and results.copy_id > calls.copy_id
    order by calls.request_id asc, calls.call_id asc, calls.owner_rank asc, results.timestamp asc nulls last, results.copy_id desc
),

calls as (
    select request_id, call_id, min(tool_name) as tool_name from call_copies
    group by request_id, call_id
)

select
    (digest_key(('pi', calls.request_id, calls.call_id)) >> 1)::bigint as call_key,
    calls.call_id as tool_use_id,
    requests.request_key,
    requests.request_id,
    requests.context_id,
    requests.requested_at as called_at,
    calls.tool_name,
    get_mcp_server(calls.tool_name) as mcp_server,
    results.copy_id is not null as has_result,
    case when has_result then coalesce(results.is_error, false) end as is_error,
    case when results.is_error then coalesce(results.error_outcome, 'failed') when has_result then 'ok' end as outcome,
    results.result_bytes,
    get_elapsed_ms(requests.responded_at, results.timestamp) as duration_ms,
    results.copy_id as result_copy_id,
    requests.read_id,
    requests.file_id,
    case when len(requests.locations) > 1 then requests.locations end as locations
from calls
inner join int_pi_requests as requests on calls.request_id = requests.request_id
left join results on calls.request_id = results.request_id and calls.call_id = results.call_id
