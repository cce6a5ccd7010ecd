-- One row per session in `selected_sessions` and item in its context, most expensive first.
select * from context_items
where session_id in (select session_id from selected_sessions)
order by cost_usd desc nulls last, token_count desc, kind asc, name asc
