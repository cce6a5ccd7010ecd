-- One row per scenario in `replayed_usage`, which has a row of `actual` tokens and one of replayed tokens for each
-- `group_id`. A group whose replayed tokens have no price saves nothing.
with rates as (  -- noqa: ST03
    select * replace (daily_from::time as daily_from, daily_until::time as daily_until) from replay_prices
),

speeds as (
    select distinct model, provider, speed from replay_prices
),

usage as (  -- noqa: ST03
    select
        replayed_usage.* replace (
            -- A tier that the new model lacks is priced as its standard one.
            if(speeds.model is null, 'standard', replayed_usage.speed) as speed
        )
    from replayed_usage
    left join speeds
        on
            replayed_usage.model = speeds.model and replayed_usage.provider is not distinct from speeds.provider
            and replayed_usage.speed = speeds.speed
),

differences as (
    select
        scenario_id,
        coalesce(max(cost_usd) filter (where is_actual) - max(cost_usd) filter (where not is_actual), 0) as saving_usd
    from price_usage('usage', 'rates')
    group by scenario_id, group_id
)

select scenario_id, sum(saving_usd) as saving_usd from differences
group by scenario_id
