-- The sessions whose logs attempt records carry. A session starts as in its first attempt, and ends as in its last.
-- requires: lake_run_log_rows
select
    * replace (
        max(ended_at) over session as ended_at,
        -- Without its first requests, a session has no cold start or opening context, like a fork.
        is_fork or is_resumed as is_fork,
        list_distinct(flatten(list(locations) over session)) as locations
    ),
    arg_max_null(error_type, row_key) over session as final_error,
    case
        when coalesce(input_tokens, cache_creation_tokens, cache_read_tokens) is not null
            then { 'input': input_tokens, 'cache_creation': cache_creation_tokens, 'cache_read': cache_read_tokens }
    end as first_prompt
from int_run_log_rows
where shape = 'session'
window session as (partition by agent, session_id)
qualify row_key = min(row_key) over session
