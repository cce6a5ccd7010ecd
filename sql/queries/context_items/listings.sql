-- Every listing of the store, without its items.
select listing_id, content_id, session_id as session, kind, attached_at from context_listings
