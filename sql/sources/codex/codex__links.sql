-- The ids that link a rollout to other files: the threads that it references, its turns, which forks repeat, and
-- guardian responses, which a reviewer repeats.
-- materialized: view
select read_id, hash(id) as link
from (
    select read_id, unnest([session_id, forked_from_id, parent_id, root_id]) as id from lake_codex_threads
    union all
    select read_id, unnest([session_id, if(is_uuid(turn_id), turn_id, null)]) as id from lake_codex_settings
    union all
    select read_id, unnest([session_id, if(is_uuid(detail), detail, null)]) as id from lake_codex_events
    union all
    select distinct read_id, session_id as id from lake_codex_usage
    union all
    select distinct read_id, turn_id as id from lake_codex_usage
    union all
    select read_id, response_id as id from lake_codex_usage
    where
        is_guardian
        or session_id in (
            select headers.thread_id from lake_codex_threads as headers
            where headers.subagent_type = 'guardian'
        )
    union all
    select distinct read_id, session_id as id from lake_codex_calls
    union all
    select distinct read_id, session_id as id from lake_codex_limits
    union all
    select read_id, session_id as id from lake_codex_exec_events
)
where id is not null
