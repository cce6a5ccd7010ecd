-- One row per event, which forks and replays repeat under the same uuid. The file that started first owns it.
with copies as (
    select
        events.* exclude (session_id),
        coalesce(events.session_id, reads.file_session_id) as session_id,
        coalesce(events.uuid, concat_ws(' ', events.session_id, events.type, events.timestamp, events.detail, events.status))
            as event_id,
        reads.copy_base + events.position as copy_id,
        reads.file_id,
        reads.location,
        greatest(reads.file_started_at, continuations.continued_at) as opened_at
    from lake_events as events
    inner join int_claude_reads as reads on events.read_id = reads.read_id
    left join int_claude_continuations as continuations on events.session_id = continuations.session_id
)

select
    *,
    case when type like 'api%' then coalesce(detail, 'http_' || status) end as error_type,
    list_distinct(list(location) over (partition by event_id)) as locations
from copies
qualify row_number() over (partition by event_id order by is_forked asc, opened_at asc, session_id asc, copy_id desc) = 1
