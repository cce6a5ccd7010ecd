-- One row if the store has any listing.
select listing_id from context_listings limit 1  -- noqa: AM09
