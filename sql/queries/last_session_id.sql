-- The session that $keyword stands for: the one with exactly that id, else the most recently active.
select session_id from sessions
order by session_id = $keyword desc, coalesce(ended_at, started_at) desc nulls last, session_id asc
limit 1
