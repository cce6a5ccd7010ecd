-- One row per tool call, without the text columns of `contexts`. Query `tool_calls` instead.
with requests as (
    select
        usage.request_key,
        next_requests.added_results,
        next_requests.previous_result_bytes as result_bytes,
        -- No request paid for the results of a thread's last one.
        if(next_requests.previous_request_key is null, 0 * usage.cost_usd, next_requests.result_rate) as result_rate
    from int_priced_usage as usage
    left join int_anatomy as next_requests on usage.request_key = next_requests.previous_request_key
    where usage.iteration = 0
)

select
    calls.* exclude (call_key, request_key, has_result, locations),
    calls.has_result,  -- A result was found.
    case
        when calls.outcome in ('rejected', 'denied', 'cancelled') then null else calls.is_error
    end as has_failed,  -- It ran, and failed or exited with an error. Null if it never ran, or has no result.
    -- The thread's next request gives the tokens that all results added. They are apportioned by `result_bytes`.
    case
        when calls.result_bytes is not null
            then coalesce(requests.added_results * calls.result_bytes / nullif(requests.result_bytes, 0), 0)
    end as result_tokens,  -- Tokens that its result added to the context. An estimate.
    result_tokens * requests.result_rate as cost_usd,  -- The cost of `result_tokens`, when added and in all later requests.
    loops.loop_usd,  -- From the third consecutive failure of its tool: its share of its request's cost.
    get_read_ids(calls.locations) as read_ids,  -- All reads that contain a copy, if there are several.
    get_file_ids(calls.locations) as file_ids  -- All files that contain a copy, if there are several.
from int_tool_calls as calls
left join requests on calls.request_key = requests.request_key
left join int_failure_loops as loops on calls.call_key = loops.call_key
