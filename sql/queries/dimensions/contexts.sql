-- One row per context, with each column under the name of its dimension.
-- Populations read it as `context_dimensions`, which keeps only the columns that the dimension registry names.
with threaded_contexts as (
    -- Requests without a thread are grouped by context, as in the mart `threads`.
    select * replace (coalesce(thread_id, context_id) as thread_id) from contexts
)

select
    * rename (session_id as session, claude_code_version as version, git_branch as branch, session_outcome as outcome)
from threaded_contexts
