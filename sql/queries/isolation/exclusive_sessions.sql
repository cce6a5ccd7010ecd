-- The sessions of an isolated report of which every member matches the filters.
select session_id from visible_sessions
where is_exclusive
