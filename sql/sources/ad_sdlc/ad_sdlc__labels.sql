-- A session takes its task and outcome from the last attempt that ran it.
-- materialized: view
select
    sdk_session_id as session_id,
    30 as precedence,
    arg_max(stage, (started_at, stage)) as task,
    arg_max(outcome, (started_at, outcome)) as outcome
from int_export_attempts
group by sdk_session_id
