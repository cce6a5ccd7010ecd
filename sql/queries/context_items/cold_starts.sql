-- The items in the first request of each session in $session_ids.
select session_id as session, kind, name, cold_start_token_count as token_count from context_items
where session_id in (select unnest($session_ids::varchar[])) and cold_start_token_count > 0
