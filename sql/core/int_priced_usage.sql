-- One row per request and billed model invocation, at list price: the main one (`iteration` 0) and each additional one.
with main_usage as (
    select
        requests.*,
        0 as iteration,
        contexts.model,
        contexts.provider,
        coalesce(contexts.speed, 'standard') as speed,
        coalesce(contexts.price_factor, 1) as price_factor
    from int_requests as requests
    inner join all_contexts as contexts on coalesce(requests.usage_context_id, requests.context_id) = contexts.context_id
),

extra_usage as (
    select
        iterations.* replace (coalesce(iterations.model, contexts.model) as model),
        requests.requested_at,
        contexts.provider,
        if(iterations.model is null or iterations.model = contexts.model, coalesce(contexts.speed, 'standard'), 'standard')
            as speed,
        coalesce(contexts.price_factor, 1) as price_factor
    from all_iterations as iterations
    inner join int_requests as requests on iterations.request_key = requests.request_key
    inner join all_contexts as contexts on coalesce(requests.usage_context_id, requests.context_id) = contexts.context_id
),

usage as (  -- noqa: ST03
    select
        * replace (if(is_free, 0, price_factor) as price_factor),
        sum_prompt_tokens(input_tokens, cache_creation_tokens, cache_read_tokens) as prompt_tokens,
        -- The long-context price tier depends on the size of a single prompt.
        least(longest_prompt_tokens, prompt_tokens) as context_tokens
    from (
        select * from main_usage
        union all by name
        select * from extra_usage
    )
),

priced_usage as (
    select
        *,
        cost_usd is null and logged_cost_usd > 0 as is_priced_by_log
    from price_usage('usage', 'prices')
)

-- The log's own cost is the last resort. It is not split, so the parts that do have a rate are dropped.
select
    * exclude (provider, speed, price_factor, usage_context_id, longest_prompt_tokens, is_free, is_priced_by_log)
    replace (
        if(is_priced_by_log, logged_cost_usd, cost_usd) as cost_usd,
        if(is_priced_by_log, 'log', price_source) as price_source,
        if(is_priced_by_log, null, input_usd) as input_usd,
        if(is_priced_by_log, null, cache_write_usd) as cache_write_usd,
        if(is_priced_by_log, null, cache_read_usd) as cache_read_usd,
        if(is_priced_by_log, null, generated_usd) as generated_usd,
        if(is_priced_by_log, null, read_rate) as read_rate
    )
from priced_usage
