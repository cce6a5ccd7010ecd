-- One row per run of missing `sequence` numbers that shows a loss of events.
--
-- A process numbers its events across its sessions, and a resume starts again at 0. So numbers that are missing before a
-- session or between two turns can belong to another session. They are a loss only within a turn. A session with neither
-- a prompt nor the number 0 is taken as filtered by the Collector.
with numbered_events as (
    select distinct session_id, timestamp, sequence, type, is_command from int_telemetry_copies
    where agent = 'claude_code' and sequence is not null and not starts_with(session_id, 'unknown-')
),

-- Events can be slightly out of order, so a lower number starts a process only if it is a repeat or the lowest so far.
restarts as (
    select
        *,
        sequence <= lag(sequence) over session
        and (sequence = min(sequence) over session or timestamp > min(timestamp) over (partition by session_id, sequence))
            as is_restart,
        bool_or(type = 'user_prompt' or sequence = 0) over (partition by session_id) as is_unfiltered
    from numbered_events
    window session as (partition by session_id order by timestamp, sequence)
),

processes as (
    select *, count(*) filter (where is_restart) over (partition by session_id order by timestamp, sequence) as process_index
    from restarts
    where is_unfiltered
)

select session_id, timestamp as occurred_at
from processes
window process as (partition by session_id, process_index order by sequence, timestamp)
qualify
    sequence > lag(sequence) over process + 1
    and (
        type in ('api_request', 'api_error', 'tool_decision', 'tool_result', 'assistant_response')
        or lag(type in ('user_prompt', 'tool_decision', 'tool_result') and not is_command) over process
    )
