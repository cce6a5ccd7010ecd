-- One row per request in a thread, with the tokens of each layer carried over from earlier requests.
--
-- When the context shrinks, all layers but the first are scaled by the same factor. A token added at one step is
-- therefore weighted at a later step by the product of the factors between them. `weight` is that product from the
-- thread's start, which turns the recurrence into running sums.
-- empty without: int_context_growth
with factors as (
    select
        growth.*,
        usage.read_rate,
        -- ln(0) is undefined, so a factor of 0 is approximated by exp(-40).
        case
            when not growth.has_shrunk or growth.step = 1 then 0
            when growth.context_tokens = growth.first_layer then -40
            else ln((growth.context_tokens - growth.first_layer) / (growth.previous_context - growth.first_layer))
        end as log_factor
    from int_context_growth as growth
    inner join int_priced_usage as usage on growth.request_key = usage.request_key and usage.iteration = 0
),

-- Few requests shrink the context, so `log_weight` is summed over those only, and range-joined to the others.
shrinks as (
    select
        thread_id,
        step as from_step,
        lead(step) over thread as until_step,
        sum(log_factor) over thread as log_weight
    from factors
    where has_shrunk
    window thread as (partition by thread_id order by step)
),

weights as (
    select
        factors.*,
        -- The sums restart in a new `segment` before `weight` underflows. The cost of dropped tokens goes to `other_usd`.
        floor(-coalesce(shrinks.log_weight, 0) / 600) as segment,
        exp(coalesce(shrinks.log_weight, 0) + 600 * segment) as weight
    from factors
    left join shrinks
        on
            factors.thread_id = shrinks.thread_id and factors.step >= shrinks.from_step
            and factors.step < coalesce(shrinks.until_step, factors.step + 1)
)

select
    request_key,
    weight * coalesce(sum(added_replies / weight) over preceding_steps, 0) as carried_replies,
    weight * coalesce(sum(added_results / weight) over preceding_steps, 0) as carried_results,
    weight * coalesce(sum(added_prompts / weight) over preceding_steps, 0) as carried_prompts,
    -- The cost, over all later requests, of one token added at this step.
    coalesce(sum(weight * read_rate) over following_steps, 0) / weight as future_read_rate
from weights
window
    preceding_steps as (partition by thread_id, segment order by step rows between unbounded preceding and 1 preceding),
    following_steps as (partition by thread_id, segment order by step rows between 1 following and unbounded following)
