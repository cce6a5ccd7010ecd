-- The requests that attempt records carry.
-- materialized: view
-- requires: lake_run_log_rows
select
    * exclude (request_id),
    row_key as request_key,
    row_id as request_id,
    occurred_at as requested_at
from int_run_log_rows
where shape = 'request'
