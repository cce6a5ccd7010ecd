-- Links an attempt to its other records, to its sessions, and to the forks that repeat what it carries.
-- materialized: view
select read_id, hash(attempt_id) as link from lake_run_attempts
union all
select read_id, hash(session_id) as link from lake_run_attempts
where session_id is not null
union all
select read_id, hash(row_id) as link from lake_run_log_rows
where shape in ('request', 'event')
