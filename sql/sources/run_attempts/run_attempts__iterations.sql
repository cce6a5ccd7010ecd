-- The additional iterations of the requests that attempt records carry.
-- materialized: view
-- requires: lake_run_log_rows
select
    iterations.*,
    requests.request_key
from int_run_log_rows as iterations
inner join run_attempts__requests as requests on iterations.request_id = requests.request_id
where iterations.shape = 'iteration'
