-- One row per file and id that a counting rule can match with an id in another file.
select distinct
    coalesce(ids.partition_id, reads.file_id) as file_id,  -- The version of a file, or a partition.
    ids.link  -- A hash of one of its ids.
from (
    select read_id, partition_id, link from all_links
    union all
    -- Versions of a file at the same path are linked too.
    select read_id, null as partition_id, hash(store_id, path) as link from lake_reads
) as ids
inner join lake_reads as reads on ids.read_id = reads.read_id
