-- The items that were withdrawn from each session.
select session_id as session, kind, name from withdrawn_items
