-- One row per dated compaction of the sessions in `selected_sessions`, in order.
select
    session_id,
    occurred_at as "at",
    tokens_before,
    compaction_trigger
from events
where type = 'compaction' and occurred_at is not null and session_id in (select session_id from selected_sessions)
order by occurred_at
