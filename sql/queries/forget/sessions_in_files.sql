-- The sessions that have rows in any of the reads of the files $file_ids.
select session_id from (select session_id, unnest(read_ids) as read_id from sessions)
where read_id in (
    select reads.read_id from reads
    where list_contains($file_ids::bigint[], reads.file_id)
)
