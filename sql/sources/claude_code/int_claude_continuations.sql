-- One row per session that continues another, with the time at which it took over.
select distinct session_id, continued_at from int_claude_spans
where continued_at is not null
