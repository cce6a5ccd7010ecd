-- One row per request without a split of its cache writes, if exactly one lifetime reproduces the agent's own cost.
-- The agent's prices can be out of date, so the cost also fits if it implies an input rate in whole steps of 5 cents.
-- key: request_key
with candidates as (  -- noqa: ST03
    select
        requests.request_key,
        requests.logged_cost_usd,
        requests.requested_at,
        requests.input_tokens,
        requests.output_tokens,
        requests.cache_creation_tokens,
        requests.cache_read_tokens,
        unnest([0, requests.cache_creation_tokens]) as cache_creation_1h_tokens,
        sum_prompt_tokens(requests.input_tokens, requests.cache_creation_tokens, requests.cache_read_tokens) as context_tokens,
        contexts.model,
        contexts.provider,
        coalesce(contexts.speed, 'standard') as speed,
        1 as price_factor,
        0 as web_searches
    from all_requests as requests
    inner join all_contexts as contexts on requests.context_id = contexts.context_id
    where
        contexts.source_type = 'telemetry'
        and requests.cache_creation_tokens > 0 and requests.cache_creation_1h_tokens is null and requests.logged_cost_usd > 0
),

-- A 1-hour write costs twice the input rate.
scaled_candidates as (
    select
        request_key,
        cache_creation_1h_tokens,
        abs(cost_usd - logged_cost_usd) < 1e-6 as is_exact,
        0.05 / 1e6 / (write_1h_rate / 2) * cost_usd as step_usd,
        abs(round(logged_cost_usd / step_usd) * step_usd - logged_cost_usd) < 1e-6 as is_scaled
    from price_usage('candidates', 'prices')
)

select
    request_key,
    arg_max(cache_creation_1h_tokens, (is_exact, cache_creation_1h_tokens)) as cache_creation_1h_tokens
from scaled_candidates
where is_exact or is_scaled
group by request_key
having count(*) = 1 or bool_or(is_exact)
