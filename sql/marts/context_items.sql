-- One row per session and skill, MCP server, subagent type or hook in its context. It prices an item's entry in a
-- listing, not the work done with the item.
-- materialized: view
with entries as (
    select *, unnest(items) as item from context_listings
),

sizes as (
    select
        agent,
        session_id,
        kind,
        item.name,
        sum(token_count * item.share) as token_count,
        sum(cold_start_token_count * item.share) as cold_start_token_count,
        sum(cost_usd * item.share) as cost_usd,
        bool_or(cost_is_partial) as cost_is_partial
    from entries
    group by agent, session_id, kind, item.name, thread_id, compaction_step
)

select
    sizes.session_id,
    sizes.kind,  -- `skill`, `mcp_server`, `subagent_type` or `hook`.
    sizes.name,  -- A server's name is spelled as in its tools' names. `other` stands for text that is no identifier.
    round(max(sizes.token_count))::bigint as token_count,  -- Its largest size in one context, estimated from its bytes.
    sum(sizes.cost_usd) as cost_usd,
    case
        when sizes.kind <> 'hook' and sizes.name <> 'other' then coalesce(max(uses.use_count), 0)
    end as use_count,  -- Calls, slash commands and launches in the session. Null for a hook, whose use is unknown.
    round(sum(sizes.cold_start_token_count))::bigint as cold_start_token_count,
    bool_or(sizes.cost_is_partial) as cost_is_partial,
    sizes.agent
from sizes
left join context_item_uses as uses
    on sizes.agent = uses.agent and sizes.session_id = uses.session_id and sizes.kind = uses.kind and sizes.name = uses.name
group by sizes.agent, sizes.session_id, sizes.kind, sizes.name
