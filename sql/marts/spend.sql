-- One row per quarter hour and combination of request attributes, and one per summary. Every total of money is a sum
-- over this mart. The requests of a row have the same dimensions, flags, files and `null_pattern`, so any metric, filter
-- or time zone needs only whole rows. If a window boundary falls inside a row, this query is rerun on its members.
-- schema: internal
select
    context_id,
    floor_to_quarter_hour(requested_at) as period_start,
    case when model_count > 1 then model end as other_model,
    is_advisor,
    false as is_summary,
    output_is_partial,
    price_source,
    output_is_partial as cost_is_partial,
    cache_miss_reason,
    pull_request,
    case
        when context_tokens > get_long_context_tokens() then 'over 200k'
        when context_tokens > 100000 then '100k to 200k'
        when context_tokens > 50000 then '50k to 100k'
        when context_tokens >= 0 then 'up to 50k'
    end as context_size,
    hash(
        input_tokens is null, output_tokens is null, cache_creation_tokens is null, cache_read_tokens is null,
        thinking_tokens is null, cache_rewrite_tokens is null, cost_usd is null
    ) as null_pattern,
    read_id,
    file_id,
    read_ids,
    count(*) as member_count,
    min(requested_at) as first_at,
    max(requested_at) as last_at,
    bool_or(may_be_several) as may_be_several,
    sum(columns('^(input|output|cache_.*|thinking|total|carried|missed)_tokens$'))::bigint,
    sum(columns(lambda name: name like '%_usd' and name not in ('other_lifetime_usd', 'long_context_usd')))
from request_models
group by all
union all by name
select
    context_id,
    floor_to_quarter_hour(started_at) as period_start,
    false as is_advisor,
    true as is_summary,
    usage_is_partial as output_is_partial,
    cost_is_partial,
    read_id,
    file_id,
    read_ids,
    1 as member_count,
    started_at as first_at,
    started_at as last_at,
    columns('_tokens$'),
    cost_usd,
    discounted_cost_usd
from summaries
