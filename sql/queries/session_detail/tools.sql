-- One row per session in `selected_sessions` and tool, most expensive first.
select
    contexts.session_id,
    coalesce(calls.tool_name, 'unknown') as name,
    sum(calls.cost_usd) as usd,
    bool_or(calls.cost_usd is null) as is_lower_bound,
    sum(calls.member_count)::bigint as count
from tool_call_rollups as calls
inner join contexts on calls.context_id = contexts.context_id
where contexts.session_id in (select session_id from selected_sessions)
group by all
order by usd desc, count desc, name asc
