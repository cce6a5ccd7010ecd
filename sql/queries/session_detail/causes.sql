-- One row per session in `selected_sessions`, with its cost by cause.
select distinct on (session_id)
    session_id,
    start_usd,
    replies_usd,
    tool_results_usd,
    prompts_usd,
    output_usd,
    cache_misses_usd
from sessions
where session_id in (select session_id from selected_sessions)
order by session_id, agent
