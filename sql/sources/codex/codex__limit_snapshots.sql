-- The windows that Codex's `token_count` events state, except those that a fork copied.
-- requires: lake_codex_limits
with lines as (
    select
        limits.*,
        reads.file_id,
        reads.copy_base + limits.position as copy_id,
        threads.root_id,
        -- A fork's copies have its own start as their timestamp.
        threads.forked_from_id is not null and limits.timestamp < threads.started_at + interval 1 second as is_at_fork_time,
        -- An unchanged snapshot is written again later, so a relative reset counts from its first copy.
        min(limits.timestamp) over (
            partition by
                threads.origin_id, limits.limit_id, limits.primary_used_percent, limits.primary_resets_in_seconds,
                limits.secondary_used_percent, limits.secondary_resets_in_seconds
        ) as received_at
    from lake_codex_limits as limits
    inner join int_reads as reads on limits.read_id = reads.read_id
    inner join int_codex_threads as threads on limits.session_id = threads.thread_id
    where limits.timestamp is not null
),

windows as (
    select
        lines.*,
        unnest([lines.primary_used_percent, lines.secondary_used_percent]) as used_percent,
        unnest([lines.primary_window_minutes, lines.secondary_window_minutes]) as window_minutes,
        unnest([
            coalesce(lines.primary_resets_at, epoch(lines.received_at) + lines.primary_resets_in_seconds),
            coalesce(lines.secondary_resets_at, epoch(lines.received_at) + lines.secondary_resets_in_seconds)
        ]) as reset_seconds
    from lines
    asof left join int_codex_states as states on lines.file_id = states.file_id and lines.copy_id >= states.copy_id
    where (lines.is_at_fork_time or states.is_inherited) is not true
)

select
    'codex' as agent,
    root_id as session_id,
    coalesce(limit_id, 'codex') as limit_id,
    plan,
    window_minutes,
    make_timestamp(round(reset_seconds)::bigint * 1000000) as resets_at,
    used_percent,
    timestamp as observed_at,
    true as is_per_request,
    read_id,
    file_id
from windows
-- Leaves out a snapshot that is repeated after its reset, and a reset time that cannot belong to the window.
where
    window_minutes between 1 and 366 * 1440
    and (reset_seconds - epoch(timestamp)) / 60 between -get_reset_tolerance_minutes() and 2 * window_minutes
