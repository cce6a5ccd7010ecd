-- One row per session and skill, MCP server, subagent type or plugin that it used. Query `context_items` instead.
with used_contexts as (
    select contexts.* from all_contexts as contexts
    semi join int_requests as requests on contexts.context_id = requests.context_id
    where contexts.skill is not null or contexts.is_sidechain
),

-- An attributed skill or a subagent's thread implies a use. It is usually the result of a call, so the two are not added.
named_uses as (
    select
        contexts.agent,
        contexts.session_id,
        'mcp_server' as kind,
        calls.mcp_server as name,
        min(calls.file_id) as file_id,
        count(*) as call_count
    from int_tool_calls as calls
    inner join all_contexts as contexts on calls.context_id = contexts.context_id
    where calls.mcp_server is not null
    group by all
    union all by name
    select agent, session_id, 'skill' as kind, skill as name, min(file_id) as file_id, 1 as implied_count
    from used_contexts
    where skill is not null
    group by all
    union all by name
    select
        agent,
        session_id,
        'subagent_type' as kind,
        subagent_type as name,
        min(file_id) as file_id,
        count(distinct thread_id) as implied_count
    from used_contexts
    where is_sidechain and subagent_type is not null
    group by all
),

uses as (
    select *, 1 as call_count from all_invocations
    union all by name
    select * exclude (name), hash_item_name(name) as name_hash from named_uses
    union all by name
    select * exclude (kind, name), 'plugin' as kind, hash_item_name(get_item_plugin(named_uses.kind, name)) as name_hash
    from named_uses
    where get_item_plugin(named_uses.kind, name) is not null
),

listed_names as (
    select content_id, name, unnest([hash_item_name(name), hash_item_name(get_short_item_name(name))]) as name_hash
    from (
        select content_id, unnest(any_value(items)).name as name from context_listings
        group by content_id
    )
),

-- A use names an item of its session in full or, if there is none, without the plugin's prefix.
matches as (
    select distinct
        uses.agent,
        uses.session_id,
        uses.kind,
        uses.name_hash,
        listed_names.name
    from uses
    inner join context_listings as listings
        on uses.agent = listings.agent and uses.session_id = listings.session_id and uses.kind = listings.kind
    inner join listed_names on listings.content_id = listed_names.content_id and uses.name_hash = listed_names.name_hash
    qualify rank() over (
        partition by uses.agent, uses.session_id, uses.kind, uses.name_hash
        order by hash_item_name(listed_names.name) <> uses.name_hash
    ) = 1
)

select
    uses.agent,
    uses.session_id,
    uses.kind,  -- `skill`, `mcp_server`, `subagent_type` or `plugin`.
    matches.name,  -- The item's name. Null if the session's context did not list it.
    coalesce(hash_item_name(matches.name), uses.name_hash) as name_hash,  -- The start of the SHA-256 of the name in lower case.
    greatest(sum(uses.call_count), sum(uses.implied_count))::bigint as use_count,  -- Calls, slash commands and launches.
    min(uses.file_id) as file_id
from uses
left join matches
    on
        uses.agent = matches.agent and uses.session_id = matches.session_id and uses.kind = matches.kind
        and uses.name_hash = matches.name_hash
group by all
