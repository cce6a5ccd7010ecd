-- One row per main-thread request of the sessions in `selected_sessions`, in order.
with main_contexts as materialized (
    select context_id, session_id from contexts
    where
        not is_sidechain and subagent_type is distinct from 'auxiliary'
        and session_id in (select selected_sessions.session_id from selected_sessions)
)

select
    main_contexts.session_id,
    requests.requested_at as "at",
    requests.context_tokens,
    requests.cache_miss_reason as reason,
    requests.cache_misses_usd as usd,
    requests.cache_miss_reason is not null as is_miss
from request_facts as requests
inner join main_contexts on requests.context_id = main_contexts.context_id
where requests.context_tokens > 0
order by requests.requested_at, requests.context_tokens
