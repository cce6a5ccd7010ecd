-- The sessions and attempts, each with its project as `directory`.
select session_id, project as directory from sessions
union
select session_id, project from attempts
