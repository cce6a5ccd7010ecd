-- One row per session and item that its main thread was last told is unavailable. The item's text stays in the context.
-- schema: internal
-- empty without: all_attachments
with changes as (
    select *, unnest(map_entries(entry_changes::json::map (varchar, bigint))) as entry
    from all_attachments
    where thread_id in (
        select removals.thread_id from all_attachments as removals
        where not removals.is_sidechain and contains(removals.entry_changes, '":-')
    )
),

-- A compaction lists all remaining entries again, so the count restarts.
entry_counts as (
    select agent, session_id, kind, entry.key as name, dropped_at, sum(entry.value) as entry_count, min(file_id) as file_id
    from changes
    group by agent, session_id, kind, entry.key, dropped_at
    qualify row_number() over (partition by agent, session_id, kind, entry.key order by dropped_at desc nulls first) = 1
)

select agent, session_id, kind, name, file_id from entry_counts
where entry_count <= 0
