-- The subagent launches that attempt records carry.
-- materialized: view
-- requires: lake_run_log_rows
select *, occurred_at as launched_at from int_run_log_rows
where shape = 'subagent'
