-- One row per copy that has `forkedFrom` and no `requestId`, with the time of the record that it was copied from. Such
-- copies are matched across sessions by time, and the Agent SDK gives a fork's last copy the time of the fork.
-- empty without: int_claude_forks
with families as (
    -- A family is a session and its direct and indirect forks. The root's file may be missing.
    select distinct
        unnest([node, root]) as session_id,
        root
    from find_roots('int_claude_forks')
),

copies as (
    select
        responses.*,
        families.root
    from int_claude_responses as responses
    inner join families on responses.session_id = families.session_id
)

select
    copy_id,
    case
        when bool_or(not is_forked) over (partition by root, message_id, written_at) then written_at
        when prompt_tokens > 0
            then min(written_at) over (partition by root, message_id, input_tokens, cache_creation_tokens, cache_read_tokens)
        -- A fork can zero a copy's counters. Its original is then the last earlier record of its message.
        else max(written_at) filter (where not is_forked) over (partition by root, message_id order by written_at)
    end as written_at
from copies
qualify is_forked and request_id is null
