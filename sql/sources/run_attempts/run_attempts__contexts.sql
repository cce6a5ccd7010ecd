-- The contexts that attempt records carry.
-- materialized: view
-- requires: lake_run_log_rows
select * from int_run_log_rows
where shape = 'context'
