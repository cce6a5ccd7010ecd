-- One row per task in $tasks. A schedule names only a task, so its other dimensions are those of its latest run.
select
    scheduled.task,
    arg_max(columns('^(project|repository|machine|person|team|agent|surface)$'), task_runs.started_at)
from unnest($tasks::varchar[]) as scheduled (task)
left join task_runs on lower(scheduled.task) = lower(task_runs.task) and task_runs.retry_index = 0
group by scheduled.task
