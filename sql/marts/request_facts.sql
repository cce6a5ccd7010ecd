-- One row per API request: its measures, without the text columns of `contexts`. Query `requests` instead.
-- key: request_id
with iteration_totals as (
    select
        request_key,
        count(*) as model_count,
        sum(columns('_tokens$'))::bigint,
        sum(columns('_usd$'))
    from int_request_models
    group by request_key
),

billed_usage as (
    select
        main_usage.* replace (
            coalesce(iteration_totals.input_tokens, main_usage.input_tokens) as input_tokens,
            coalesce(iteration_totals.output_tokens, main_usage.output_tokens) as output_tokens,
            coalesce(iteration_totals.cache_creation_tokens, main_usage.cache_creation_tokens) as cache_creation_tokens,
            coalesce(iteration_totals.cache_read_tokens, main_usage.cache_read_tokens) as cache_read_tokens,
            if(iteration_totals.request_key is null, main_usage.cost_usd, iteration_totals.cost_usd) as cost_usd,
            coalesce(iteration_totals.input_usd, main_usage.input_usd) as input_usd,
            coalesce(iteration_totals.cache_write_usd, main_usage.cache_write_usd) as cache_write_usd,
            coalesce(iteration_totals.cache_read_usd, main_usage.cache_read_usd) as cache_read_usd,
            coalesce(iteration_totals.generated_usd, main_usage.generated_usd) as generated_usd
        ),
        coalesce(iteration_totals.model_count, 1) as model_count,
        -- Adding this to a cost component makes the component null if `cost_usd` is null.
        0 * if(iteration_totals.request_key is null, main_usage.cost_usd, iteration_totals.cost_usd) as zero_if_priced
    from int_priced_usage as main_usage
    left join iteration_totals on main_usage.request_key = iteration_totals.request_key
    where main_usage.iteration = 0
),

costs as (
    select
        billed_usage.*,
        anatomy.* exclude (request_key, output_usd, start_usd, replies_usd, tool_results_usd, prompts_usd, cache_misses_usd),
        billed_usage.zero_if_priced + coalesce(anatomy.output_usd, 0) as output_usd,
        billed_usage.zero_if_priced + coalesce(anatomy.start_usd, 0) as start_usd,
        billed_usage.zero_if_priced + coalesce(anatomy.replies_usd, 0) as replies_usd,
        billed_usage.zero_if_priced + coalesce(anatomy.tool_results_usd, 0) as tool_results_usd,
        billed_usage.zero_if_priced + coalesce(anatomy.prompts_usd, 0) as prompts_usd,
        billed_usage.zero_if_priced + coalesce(anatomy.cache_misses_usd, 0) as cache_misses_usd
    from billed_usage
    left join int_anatomy as anatomy on billed_usage.request_key = anatomy.request_key
)

select
    costs.request_id,
    coalesce(costs.is_message_key, false) as is_message_key,
    costs.context_id,
    costs.requested_at,
    costs.model_count,  -- Models used: the one that answered, advisors, and those that declined.
    coalesce(costs.is_inherited, false) as is_inherited,
    coalesce(costs.may_be_several, false) as may_be_several,
    costs.input_tokens,
    costs.output_tokens,
    costs.cache_creation_tokens,
    costs.cache_read_tokens,
    costs.thinking_tokens,
    costs.cache_creation_1h_tokens,
    sum_tokens(
        costs.input_tokens, costs.cache_creation_tokens, costs.cache_read_tokens, costs.output_tokens
    ) as total_tokens,  -- The sum of the four token counts.
    costs.context_tokens,  -- The size of its prompt: uncached input, cache writes and cache reads.
    case
        when costs.cache_creation_tokens is not null and owners.thread_id is not null then coalesce(costs.cache_rewrite_tokens, 0)
    end as cache_rewrite_tokens,  -- The part of cache writes that the thread's previous request had cached already.
    coalesce(costs.output_is_partial, false) as output_is_partial,
    costs.cost_usd,  -- List-price estimate; null without a price.
    case
        when costs.cost_usd is not null then costs.price_source
    end as price_source,  -- `user`, `list`, `list_estimate` (the list's rate for a later date or an assumed provider) or `log`.
    costs.logged_cost_usd,  -- The agent's own figure, if its log or telemetry has one. It is in no total.
    costs.output_usd,  -- The part of `cost_usd` for its output.
    costs.start_usd,  -- The part for the thread's opening context: system prompt, tools, memory files, first prompt.
    costs.replies_usd,  -- The part for earlier replies in the context.
    costs.tool_results_usd,  -- The part for tool results.
    costs.prompts_usd,  -- The part for later prompts, reminders and attachments.
    costs.cache_misses_usd,  -- The extra cost of context that missed the cache, over the cache read price.
    round(
        costs.cost_usd - costs.output_usd - costs.start_usd - costs.replies_usd - costs.tool_results_usd - costs.prompts_usd
        - costs.cache_misses_usd, 12
    ) + 0 as other_usd,  -- The remainder: inherited history, additional iterations, searches, and unidentified threads.
    costs.zero_if_priced + costs.input_usd as input_usd,  -- The cost by token type: uncached input.
    costs.zero_if_priced + costs.cache_write_usd as cache_write_usd,  -- Cache writes.
    costs.zero_if_priced + costs.cache_read_usd as cache_read_usd,  -- Cache reads.
    costs.zero_if_priced + costs.generated_usd as generated_usd,  -- Output, including additional iterations.
    costs.cache_miss_reason,  -- Why 2,048 or more carried tokens missed the cache, such as `idle`; null if fewer did.
    costs.reported_miss_reason,
    costs.step as thread_step,  -- Its position among its thread's requests that have usage, from 1.
    costs.carried_tokens,  -- The part of its context that the thread's previous request had too.
    costs.missed_tokens,  -- The part of `carried_tokens` that was not read from the cache.
    (costs.zero_if_priced + costs.carried_usd)::float as carried_usd,  -- The cost of `carried_tokens` at the cache read price.
    costs.has_long_cache,  -- Its thread writes cache entries with a one-hour TTL.
    (costs.zero_if_priced + costs.other_lifetime_usd)::float as other_lifetime_usd,  -- The saving under the other cache TTL.
    (costs.zero_if_priced + costs.long_context_usd)::float as long_context_usd,  -- The cost of its context beyond 200,000 tokens.
    (costs.zero_if_priced + costs.start_usd_per_1000)::float as start_usd_per_1000,  -- Cost per 1,000 opening context tokens.
    costs.web_searches,
    costs.stop_reason,
    pull_requests.pull_request,  -- The first pull request that its session linked at or after it, else the last. An estimate.
    owners.read_id,
    owners.file_id,
    get_read_ids(costs.locations) as read_ids,  -- All reads that contain a copy, if there are several.
    get_file_ids(costs.locations) as file_ids  -- All files that contain a copy, if there are several.
from costs
inner join all_contexts as owners on costs.context_id = owners.context_id
left join int_request_pull_requests as pull_requests on costs.request_key = pull_requests.request_key
