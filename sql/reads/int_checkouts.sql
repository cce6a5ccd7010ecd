-- One row per read and starting directory for which a remote or a checkout was recorded. The rows of a superseded read
-- pass to the read that replaced it, because the checkout may have been deleted in between.
-- empty without: lake_checkouts
select distinct
    coalesce(active_reads.read_id, successors.read_id) as read_id,
    reads.loaded_at,
    checkouts.* exclude (read_id, position, session_id)
from lake_checkouts as checkouts
inner join lake_reads as reads on checkouts.read_id = reads.read_id
left join int_reads as active_reads on reads.read_id = active_reads.read_id
left join int_reads as successors
    on if(active_reads.read_id is null, reads.file_id, null) = successors.file_id and reads.start_offset = successors.start_offset
