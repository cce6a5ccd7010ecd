-- One row per session that names the session that it was forked from.
select
    session_id as child,
    min(forked_from) as parent
from int_claude_contexts
where forked_from not in ('unknown', session_id)
group by session_id
