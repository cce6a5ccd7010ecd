-- What each of Claude Code's request events adds to the request that is selected, be it the log's copy or its own.
-- requires: lake_telemetry_events
select
    requests.request_key,
    coalesce(matches.request_id, requests.request_id) as request_id,
    contexts.session_id,
    matches.session_id as log_session_id,
    matches.context_id as log_context_id,
    requests.input_tokens,
    requests.output_tokens,
    requests.cache_creation_tokens,
    requests.cache_read_tokens,
    coalesce(requests.cache_creation_1h_tokens, lifetimes.cache_creation_1h_tokens) as cache_creation_1h_tokens,
    requests.logged_cost_usd,
    contexts.query_source,
    contexts.effort,
    contexts.is_subscription,
    contexts.account
from all_requests as requests
inner join all_contexts as contexts on requests.context_id = contexts.context_id
left join int_telemetry_matches as matches on requests.request_key = matches.request_key
left join int_telemetry_cache_lifetimes as lifetimes on requests.request_key = lifetimes.request_key
where contexts.source_type = 'telemetry' and contexts.agent = 'claude_code'
