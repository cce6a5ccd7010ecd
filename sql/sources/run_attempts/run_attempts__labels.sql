-- A session takes its task from the last attempt that ran it. It takes that attempt's outcome too, unless that is
-- `succeeded` and a run record supplies an outcome. A carried log also has the session's repository.
-- materialized: view
with latest_attempts as (
    select
        session_id,
        arg_max({ 'task': stage, 'outcome': outcome }, (started_at, retry_index)) as attempt
    from (select stage, outcome, started_at, retry_index, unnest(session_ids) as session_id from run_attempts__attempts)
    group by session_id
)

select session_id, 5 as precedence, attempt.task, nullif(attempt.outcome, 'succeeded') as outcome from latest_attempts
union all
select session_id, 20 as precedence, attempt.task, attempt.outcome from latest_attempts
union all by name
select session_id, 20 as precedence, repository, git_remote from int_run_log_rows
where shape = 'session'
