-- One row per session in `selected_sessions` and thread, most expensive first.
select
    contexts.session_id,
    concat_ws(' ', coalesce(contexts.subagent_type, 'subagent'), left(contexts.agent_id, 17)) as name,
    sum(spend.cost_usd) as usd,
    bool_or(spend.cost_is_partial or spend.cost_usd is null) as is_lower_bound,
    sum(spend.member_count * (not spend.is_advisor and not spend.is_summary)::integer)::bigint as count
from spend
inner join contexts on spend.context_id = contexts.context_id
where contexts.session_id in (select session_id from selected_sessions)
group by all
order by usd desc, name asc
