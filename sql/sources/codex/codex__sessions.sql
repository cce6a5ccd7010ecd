-- Codex's sessions: each root thread, with its subagents.
with timestamps as (
    select read_id, session_id as thread_id, started_at as timestamp from lake_codex_threads
    where thread_id = session_id
    union all
    select read_id, thread_id, timestamp from int_codex_states
    union all
    select read_id, thread_id, timestamp from int_codex_usage
    union all
    select read_id, thread_id, timestamp from int_codex_events
),

sessions as (
    select
        threads.root_id as session_id,
        -- If the root thread's header is missing, a subagent's header is the fallback.
        arg_min(threads, (threads.thread_id <> threads.root_id, threads.started_at, threads.thread_id)) as header,
        arg_min(reads.machine, (reads.file_started_at, reads.machine)) as machine,
        min(timestamps.timestamp) as first_seen_at,
        max(timestamps.timestamp) as ended_at,
        list_distinct(list(reads.location)) as locations
    from timestamps
    inner join int_reads as reads on timestamps.read_id = reads.read_id
    inner join int_codex_threads as threads on timestamps.thread_id = threads.thread_id
    group by threads.root_id
),

last_events as (
    select
        thread_id,
        arg_max(error_type, (event_at, error_type is not null)) as last_error,
        arg_max(error_type is not null, (event_at, error_type is not null)) as has_failed
    from (
        select thread_id, occurred_at as event_at, coalesce(error_type, 'unknown') as error_type from codex__events
        where type = 'api_error'
        union all
        select thread_id, requested_at as event_at, null as error_type from codex__requests
        where not is_guardian
    )
    group by thread_id
)

select
    'codex' as agent,
    true as has_implicit_cache,
    sessions.* exclude (header),
    sessions.header.cwd as directory,
    nullif(sessions.header.git_branch, '') as git_branch,
    sessions.header.source as entrypoint,
    concat_ws('/', 'codex', sessions.header.source) as surface,
    sessions.header.version as claude_code_version,
    sessions.header.source = 'exec' as is_unattended,
    coalesce(sessions.header.started_at, sessions.first_seen_at) as started_at,
    sessions.header.forked_from_id is not null as is_fork,
    case when last_events.has_failed then last_events.last_error end as final_error
from sessions
left join last_events on sessions.session_id = last_events.thread_id
