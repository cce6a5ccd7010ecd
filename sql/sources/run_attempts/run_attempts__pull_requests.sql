-- The links to pull requests that attempt records carry.
-- materialized: view
-- requires: lake_run_log_rows
select *, occurred_at as linked_at from int_run_log_rows
where shape = 'pull_request'
