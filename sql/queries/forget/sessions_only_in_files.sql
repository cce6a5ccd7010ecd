-- The sessions whose logs (or, without a log, whose run records) are all in the files $file_ids.
with session_files as (
    select
        session_id,
        source,
        unnest(file_ids) as file_id
    from sessions
)

select session_files.session_id
from session_files
inner join reads on session_files.file_id = reads.file_id
where (reads.kind = 'run_record') = (session_files.source = 'run_record')
group by session_files.session_id
-- An attempt record and telemetry repeat the log, and decide only if there is none.
having coalesce(
    bool_and(list_contains($file_ids::bigint[], session_files.file_id))
    filter (where reads.kind not in ('attempt', 'telemetry')),
    bool_and(list_contains($file_ids::bigint[], session_files.file_id))
)
