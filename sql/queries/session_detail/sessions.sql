-- One row per session in `selected_sessions`.
select distinct on (session_id) * exclude (file_id, file_ids, read_id, read_ids)
from sessions
where session_id in (select session_id from selected_sessions)
order by session_id, agent
