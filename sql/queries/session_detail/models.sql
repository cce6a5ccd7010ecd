-- One row per session in `selected_sessions` and model, most expensive first.
select
    contexts.session_id,
    coalesce(spend.other_model, contexts.model, 'unknown') as name,
    sum(spend.cost_usd) as usd,
    bool_or(spend.cost_is_partial or spend.cost_usd is null) as is_lower_bound,
    sum(if(spend.is_summary, null, spend.member_count * (not spend.is_advisor)::integer))::bigint as count
from spend
inner join contexts on spend.context_id = contexts.context_id
where contexts.session_id in (select session_id from selected_sessions)
group by all
order by usd desc, name asc
