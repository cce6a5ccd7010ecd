-- The events that attempt records carry.
-- materialized: view
-- requires: lake_run_log_rows
select *, row_id as event_id, kind as type from int_run_log_rows
where shape = 'event'
