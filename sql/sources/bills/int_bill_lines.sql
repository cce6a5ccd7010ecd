-- One row per line of a bill, with its tokens at list prices and the config's verdict on its workspace and key.
-- empty without: lake_bill_lines
with lines as (  -- noqa: ST03
    select
        * exclude (provider, speed),
        provider as bill_provider,
        null::varchar as provider,  -- As in Claude Code's logs, so that both have the same rows of `prices`.
        coalesce(speed, 'standard') as speed,
        day as requested_at,
        if(is_long_context, get_long_context_tokens() + 1, 1) as context_tokens,
        if(inference_geo = 'us', 1.1, 1)::double as price_factor,
        coalesce(cache_write_5m_tokens, 0) + coalesce(cache_write_1h_tokens, 0) as cache_creation_tokens,
        cache_write_1h_tokens as cache_creation_1h_tokens
    from lake_bill_lines
),

priced_lines as (
    select *, get_bill_rule(bill_provider) as rule from price_usage('lines', 'prices')
),

-- Each test is null if the line lacks the kind of name that the config uses.
tested_lines as (
    select
        *,
        matches_name_or_id(lower(workspace), lower(workspace_id), rule.workspace_names, rule.workspace_ids) as is_agent_workspace,
        case
            when rule.has_claude_code_keys and is_claude_code_key then true
            else matches_name_or_id(key_name_hash, key_id_hash, rule.key_name_hashes, rule.key_id_hashes)
        end as is_agent_key,
        len(rule.workspace_names || rule.workspace_ids) > 0 as has_workspace_rule,
        len(rule.key_name_hashes || rule.key_id_hashes) > 0 as has_key_rule
    from priced_lines
)

select
    read_id,
    export_index,
    bill_provider as provider,
    source,
    day::date as day,
    has_more,
    organization,
    coalesce(workspace, workspace_id) as workspace,
    model,
    charge,
    case
        when has_workspace_rule or has_key_rule
            then (has_workspace_rule and is_agent_workspace) or (has_key_rule and is_agent_key)
        else true
    end as is_agent_use,
    billed_nano_usd::decimal(28, 0) * 0.000000001 as billed_usd,
    -- Without a list price on the bill, the config's discount is taken to be in its amounts.
    coalesce(list_nano_usd / 1e9, billed_nano_usd / 1e9 / (1 - coalesce(get_discount_rate(bill_provider), 0)), cost_usd)
        as list_usd,
    billed_nano_usd is not null and list_nano_usd is null and get_discount_rate(bill_provider) > 0 as is_discount_assumed,
    total_tokens
from tested_lines
