-- Rollup rows of requests, with what they paid to carry one row of `context_listings`.
select
    rollups.period_start as "at",
    rollups.* exclude (period_start, file_id),
    dimensions.* exclude (context_id)
from listing_rollups as rollups
inner join context_dimensions as dimensions on rollups.context_id = dimensions.context_id
