-- One row per API error, retry notice, compaction or reported turn duration.
-- key: event_id
select
    events.* exclude (precedence, context_id, locations),
    get_read_ids(flatten(list(events.locations) over copies)) as read_ids,  -- All reads that contain a copy.
    get_file_ids(flatten(list(events.locations) over copies)) as file_ids  -- All files that contain a copy.
from all_events as events
anti join int_duplicate_contexts as duplicates on events.context_id = duplicates.context_id and not duplicates.is_selected
-- Telemetry shares no event id with a log, so it repeats the log's event of the same type within a minute.
anti join all_events as originals
    on
        if(events.precedence = get_telemetry_precedence(), events.session_id, null) = originals.session_id
        and events.type = originals.type and originals.precedence is distinct from get_telemetry_precedence()
        and abs(epoch(events.occurred_at - originals.occurred_at)) <= 60
window copies as (partition by events.event_id)
qualify rank() over (copies order by events.precedence asc nulls first) = 1
