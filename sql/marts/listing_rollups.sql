-- One row per quarter hour, context and row of `context_listings`, with what the requests paid to carry it. A carried token
-- costs a cache read and an equal share of the request's cache misses. Like `spend`, it is run again for a partial period.
-- schema: internal
-- empty without: listing_spans
with costs as (
    select
        requests.*,
        spans.listing_id,
        requests.thread_step = spans.first_step as is_first_step,
        coalesce((requests.carried_usd::double + requests.cache_misses_usd) / nullif(requests.carried_tokens, 0), 0)
            as carried_rate,
        0 * requests.cost_usd + spans.token_count * carried_rate
        + if(is_first_step, spans.added_usd - spans.added_tokens * carried_rate, 0) as listing_usd
    from request_facts as requests
    inner join contexts on requests.context_id = contexts.context_id
    inner join listing_spans as spans
        on
            contexts.thread_id = spans.thread_id
            and requests.thread_step >= spans.first_step and requests.thread_step < spans.end_step
)

select
    context_id,
    floor_to_quarter_hour(requested_at) as period_start,
    listing_id,
    read_id,
    file_id,
    read_ids,
    count(*) as member_count,
    sum(listing_usd) as cost_usd,
    bool_or(listing_usd is null) as cost_is_partial
from costs
group by all
