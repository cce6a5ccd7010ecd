-- One row per first attempt of a task, whatever the scope. It has failed only if its last retry has.
select
    lower(task) as task,
    coalesce(session_id, run_id) as session_id,
    started_at as "at",
    arg_max(has_failed, retry_index) over (partition by retry_group) as has_failed
from task_runs
where task is not null and started_at is not null
qualify retry_index = 0
order by started_at
