-- One row per read of a path that was loaded in several states. Where two revisions have the same record, the sources
-- take its counts from the later one, so an edit applies even if it lowers a count.
-- key: read_id
with revisions as (
    select
        read_id,
        digest_key((store_id, path)) as path_id,
        -- Appended lines revise nothing, but each read of a database or a document can.
        if(is_appendable, first_sequence, sequence) as revision
    from int_reads
)

select * from revisions
qualify min(revision) over (partition by path_id) < max(revision) over (partition by path_id)
