-- One row per tool call in a failure loop: from the third consecutive request in which its tool failed or was denied.
-- empty without: int_anatomy
with failures as (
    select
        calls.call_key,
        calls.request_key,
        calls.tool_name,
        anatomy.thread_id,
        anatomy.step,
        anatomy.step - dense_rank() over (partition by anatomy.thread_id, calls.tool_name order by anatomy.step) as streak_id
    from int_tool_calls as calls
    inner join int_anatomy as anatomy on calls.request_key = anatomy.request_key
    where calls.outcome in ('failed', 'nonzero_exit', 'denied')
),

repeated_failures as (
    select * from failures
    qualify step - min(step) over (partition by thread_id, tool_name, streak_id) >= 2
)

select
    repeated_failures.call_key,
    usage.cost_usd / count(*) over (partition by repeated_failures.request_key) as loop_usd
from repeated_failures
inner join int_priced_usage as usage on repeated_failures.request_key = usage.request_key and usage.iteration = 0
