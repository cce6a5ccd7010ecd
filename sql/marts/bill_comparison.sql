-- One row per provider, UTC day and model that a bill covers, with what the logs show for it. A bill is never added to a
-- total. Use on a subscription, or through a cloud or a reseller, is on no such bill, and is left out.
-- materialized: view
with days as (
    select
        provider,
        day,
        bool_or(source <> 'console_token_csv') as has_amounts,
        bool_or(source = 'cost_report') as lacks_priority_tier,
        -- Without a model on each token charge, the day is compared as a whole.
        bool_and(model is not null or charge is distinct from 'tokens' or is_agent_use is false) as has_models,
        bool_or(is_partial and source <> 'console_token_csv') or bool_and(is_partial) as is_partial,
        bool_or(is_discount_assumed) is true as is_discount_assumed,
        bool_or(has_more) as has_more
    from bill_charges
    group by provider, day
),

charges as (
    select
        charges.provider,
        charges.day,
        charges.model,
        charges.is_agent_use is not false as is_included,
        -- The token CSV is the same money as a cost export, so it is priced only for a day that has none.
        is_included and days.has_amounts <> (charges.source = 'console_token_csv') as is_counted,
        case when is_included then charges.billed_usd end as billed_usd,
        case when not is_included then charges.billed_usd end as excluded_usd,
        case when charges.is_agent_use is null and charges.charge = 'tokens' then charges.billed_usd end as undetermined_usd,
        case when is_counted then charges.list_usd end as list_usd,
        is_counted and charges.list_usd is null as is_unpriced,
        case when is_counted and charges.charge <> 'tokens' then charges.list_usd end as non_token_usd,
        case when is_counted then charges.rounding_usd end as rounding_usd,
        case when is_included then charges.total_tokens end as billed_tokens
    from bill_charges as charges
    inner join days on charges.provider = days.provider and charges.day = days.day
    where charges.charge is not null
),

logged_usage as (
    select
        days.provider,
        days.day,
        coalesce(spend.other_model, contexts.model) as model,
        coalesce(spend.other_model, contexts.model) as logged_model,
        sum(spend.member_count) as logged_requests,
        sum(spend.cost_usd) as logged_usd,
        sum(spend.cost_usd - spend.input_usd - spend.cache_write_usd - spend.cache_read_usd - spend.generated_usd)
            as logged_non_token_usd,
        sum(spend.total_tokens) as logged_tokens,
        bool_or(spend.cost_is_partial or spend.cost_usd is null) as logged_is_partial
    from internal.spend as spend
    inner join contexts on spend.context_id = contexts.context_id
    inner join days on contexts.billing_provider = days.provider and spend.period_start::date = days.day
    where
        not contexts.is_subscription
        and not (days.lacks_priority_tier and contexts.service_tier is not distinct from 'priority')
    group by all
),

entries as (
    select * from charges
    union all by name
    select * from logged_usage
    union all by name
    select days.provider, days.day from days
    anti join charges on days.provider = charges.provider and days.day = charges.day
    where has_more
),

-- `Claude Opus 4.5`, `claude-opus-4-5-20251101` and `anthropic/claude-4.5-opus` all become `claude-opus-4-5`.
model_names as (
    select
        model,
        regexp_replace(lower(model), '^.*/|\[1m\]$|(-20\d\d-?\d\d-?\d\d|-latest)(\[1m\])?$', '', 'g') as undated_name,
        regexp_replace(replace(undated_name, '.', '-'), '^claude((?:-\d+)+)(-[a-z]+)', 'claude\2\1') as claude_name,
        case
            when starts_with(undated_name, 'claude') then regexp_replace(claude_name, '-0$', '')
            else replace(undated_name, '_', '.')
        end as common_name
    from (select distinct model from entries)
)

select
    entries.provider,  -- `anthropic` or `openai`.
    entries.day,  -- The day, in UTC.
    case
        when days.has_models then model_names.common_name
    end as model,  -- The model's id without its date. Null for charges that name none, and for a day not grouped by model.
    case
        when days.has_amounts then coalesce(sum(entries.billed_usd), 0)
    end as billed_usd,  -- What the bill charges for agents' workspaces and keys. Null if the day has only a token CSV.
    case
        when count(entries.logged_requests) = 0 then 0
        else round(sum(entries.logged_usd), 9)
    end as logged_usd,  -- What requests and summaries cost at list prices. Null if none has a price.
    case
        when bool_or(entries.is_unpriced) is not true then round(coalesce(sum(entries.list_usd), 0), 9)
    end as list_usd,  -- The bill at list prices, which is the figure to compare with `logged_usd`. Null if it is unknown.
    round(coalesce(sum(entries.non_token_usd), 0), 9) as non_token_usd,  -- The part of `list_usd` for other things than tokens.
    round(coalesce(sum(entries.logged_non_token_usd), 0), 9) + 0 as logged_non_token_usd,  -- The same part of `logged_usd`.
    coalesce(sum(entries.rounding_usd), 0) as rounding_usd,  -- How far the bill's rounding can have moved `billed_usd`.
    coalesce(sum(entries.excluded_usd), 0) as excluded_usd,  -- Charges of other workspaces and keys, not in `billed_usd`.
    coalesce(sum(entries.undetermined_usd), 0) as undetermined_usd,  -- The part of `billed_usd` whose `is_agent_use` is null.
    sum(entries.billed_tokens)::bigint as billed_tokens,  -- The tokens on the bill, where it has them.
    sum(entries.logged_tokens)::bigint as logged_tokens,  -- The tokens in the logs.
    coalesce(sum(entries.logged_requests), 0)::bigint as logged_requests,  -- The requests and summaries in the logs.
    list_sort(list_distinct(list(entries.logged_model))) as logged_models,  -- The model's names in the logs.
    coalesce(bool_or(entries.logged_is_partial), false) as logged_is_partial,  -- Some of them have no price, or a lower bound.
    days.is_discount_assumed,
    days.is_partial,
    days.has_more
from entries
inner join days on entries.provider = days.provider and entries.day = days.day
left join model_names on entries.model = model_names.model
group by
    entries.provider, entries.day, case when days.has_models then model_names.common_name end,
    days.has_amounts, days.is_discount_assumed, days.is_partial, days.has_more
