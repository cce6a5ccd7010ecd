-- Summaries, and requests as rollup rows that each stand for `member_count` of them. Every total of money sums these rows.
select
    spend.period_start as "at",
    spend.* exclude (
        period_start, null_pattern, first_at, file_id, logged_cost_usd, cache_creation_1h_tokens
    ),
    dimensions.* exclude (context_id) replace (coalesce(spend.other_model, dimensions.model) as model)
from spend
inner join context_dimensions as dimensions on spend.context_id = dimensions.context_id
