-- One row per list of skills, MCP servers or subagent types, or hook, in a thread's context between two compactions.
-- Query `context_items` instead.
-- key: listing_id
-- empty without: int_attachment_steps
with listings as (
    select
        listing_id,  -- The row's id.
        content_id,  -- Equal for rows with the same `kind` and `items`.
        agent,
        session_id,
        thread_id,
        compaction_step,  -- The `thread_step` that follows the next compaction, or 2^62 if there is none.
        kind,
        max(attached_at) as attached_at,  -- When it was last added, in UTC.
        sum(token_count) as token_count,  -- Its size, estimated from its bytes.
        coalesce(
            sum(token_count) filter (where first_step = 1 and not is_sidechain), 0
        ) as cold_start_token_count,  -- The part of `token_count` in the first request of the session's main thread.
        min(file_id) as file_id
    from int_attachment_steps
    group by all
),

costs as (
    select listing_id, sum(cost_usd) as cost_usd, bool_or(cost_is_partial) as cost_is_partial
    from listing_rollups
    group by listing_id
),

contents as (
    select distinct on (content_id) content_id, items from int_attachment_contents
)

select
    listings.*,
    contents.items,  -- Each item's name, and its share of the tokens and the cost.
    costs.cost_usd,  -- What the requests that carried it paid for it, cache misses included. Null without a price.
    costs.cost_is_partial  -- A request that carried it has no price.
from listings
inner join costs on listings.listing_id = costs.listing_id
inner join contents on listings.content_id = contents.content_id
