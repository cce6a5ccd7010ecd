-- One row per request in a thread, with its cost split by context layer. The components are estimates; their sum is exact.
-- empty without: int_context_growth
with prompts as (
    select
        growth.*,
        layers.* exclude (request_key),
        usage.model,
        usage.reported_miss_reason,
        usage.generated_usd,
        usage.cost_usd,
        usage.read_rate,
        usage.write_5m_rate,
        usage.write_1h_rate,
        usage.write_1h_tokens,
        usage.cache_creation_tokens,
        -- If the counters sum several prompts, only the longest is the context.
        growth.context_tokens / usage.prompt_tokens as context_share,
        context_share * coalesce(usage.cache_read_tokens, 0) as cached_tokens,
        context_share * (usage.input_usd + usage.cache_write_usd + usage.cache_read_usd) as prompt_usd,
        coalesce(
            (prompt_usd - context_share * usage.cache_read_usd) / nullif(growth.context_tokens - cached_tokens, 0), 0
        ) as uncached_rate,
        growth.context_tokens - growth.added_tokens as carried_tokens,
        greatest(carried_tokens - cached_tokens, 0) as missed_tokens
    from int_context_growth as growth
    inner join int_context_layers as layers on growth.request_key = layers.request_key
    inner join int_priced_usage as usage on growth.request_key = usage.request_key and usage.iteration = 0
),

rates as (
    select
        *,
        missed_tokens * (uncached_rate - read_rate) as cache_misses_usd,
        if(added_tokens > 0, (prompt_usd - carried_tokens * read_rate - cache_misses_usd) / added_tokens, 0) as added_rate,
        if(step = 1, added_rate, read_rate) as first_layer_rate,
        -- After an `idle_ms` in this range, a one-hour cache entry is valid and a five-minute entry has expired.
        idle_ms > 5 * 60 * 1000 and idle_ms <= 60 * 60 * 1000 as depends_on_ttl
    from prompts
)

select
    request_key,
    thread_id,
    step,
    previous_request_key,
    previous_result_bytes,
    added_results,
    added_rate,
    if(cost_usd is null, null, added_rate) + future_read_rate as result_rate,
    generated_usd as output_usd,
    if(is_inherited, 0, first_layer * first_layer_rate) as start_usd,
    carried_replies * read_rate + added_replies * added_rate as replies_usd,
    carried_results * read_rate + added_results * added_rate as tool_results_usd,
    carried_prompts * read_rate + added_prompts * added_rate as prompts_usd,
    cache_misses_usd,
    case
        when missed_tokens < get_min_miss_tokens() then null
        when missed_tokens > carried_tokens / 2 and idle_ms > get_cache_ttl_minutes(model, has_long_cache) * 60 * 1000 then 'idle'
        when model_changed then 'model_changed'
        when has_shrunk then 'context_shrank'
        when reported_miss_reason is not null then reported_miss_reason
        when uses_cache is not true then 'not_cached'
        else 'other'
    end as cache_miss_reason,
    -- A prompt that shrank was compacted or cleared, so its cache writes are not rewrites.
    case
        when context_share = 1 and previous_cached_tokens > cached_tokens and context_tokens >= previous_cached_tokens
            then least(cache_creation_tokens, previous_cached_tokens - cached_tokens)::bigint
        else 0
    end as cache_rewrite_tokens,
    has_long_cache,
    carried_tokens,
    carried_tokens * read_rate as carried_usd,
    round(rates.missed_tokens)::bigint as missed_tokens,
    if(is_inherited, 0, 1000 * first_layer_rate) as start_usd_per_1000,
    prompt_usd * greatest(1 - get_long_context_tokens() / context_tokens, 0) as long_context_usd,
    case
        when write_1h_rate = write_5m_rate then null  -- The model has only one cache TTL.
        when has_long_cache
            then
                write_1h_tokens * (write_1h_rate - write_5m_rate)
                - if(depends_on_ttl, least(cached_tokens, carried_tokens) * (write_5m_rate - read_rate), 0)
        else
            if(depends_on_ttl and not model_changed and not has_shrunk, missed_tokens * (write_1h_rate - read_rate), 0)
            - cache_creation_tokens * (write_1h_rate - write_5m_rate)
    end as other_lifetime_usd
from rates
