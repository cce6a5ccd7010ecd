-- The rows of `spend` with their provider and its discount.
select
    spend.period_start as "at",
    spend.context_id,
    spend.other_model,
    spend.member_count,
    spend.cost_usd,
    spend.discounted_cost_usd,
    spend.read_id,
    spend.read_ids,
    contexts.billing_provider,
    contexts.discount_rate,
    dimensions.* exclude (context_id) replace (coalesce(spend.other_model, dimensions.model) as model)
from spend
inner join contexts on spend.context_id = contexts.context_id
inner join context_dimensions as dimensions on spend.context_id = dimensions.context_id
