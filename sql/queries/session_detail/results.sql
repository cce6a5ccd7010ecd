-- The five most expensive tool results of each session in `selected_sessions`.
with selected_contexts as materialized (
    select context_id, session_id from contexts
    where session_id in (select selected_sessions.session_id from selected_sessions)
)

select
    selected_contexts.session_id,
    calls.tool_name,
    calls.called_at,
    calls.result_tokens,
    calls.cost_usd
from tool_call_facts as calls
inner join selected_contexts on calls.context_id = selected_contexts.context_id
where calls.cost_usd > 0
qualify
    row_number() over (
        partition by selected_contexts.session_id order by calls.cost_usd desc, calls.called_at asc, calls.tool_name asc
    ) <= 5
order by calls.cost_usd desc, calls.called_at asc, calls.tool_name asc
