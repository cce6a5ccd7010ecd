-- The newest read of each origin of merged reads, if that read is in scope.
with newest_reads as (
    select distinct on (origin_id)
        get_origin_id(lakes, store_id) as origin_id,
        attributed_directory is not null as is_attributed,
        lakes, store_id, loaded_at, machine, person, team, read_id
    from reads
    where lakes is not null
    order by origin_id asc, loaded_at desc, sequence desc, read_id asc
)

select * exclude (read_id) from newest_reads
where is_read_in_scope(read_id)
