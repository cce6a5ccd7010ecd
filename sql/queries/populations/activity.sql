-- Rows of `spend`, once for each read that delivered them. A copy of a log in another machine's or person's input is left out.
with copies as (
    select
        context_id,
        first_at,
        last_at,
        coalesce(len(read_ids), 1) = 1 as is_only_copy,
        unnest(coalesce(read_ids, [read_id])) as read_id
    from spend
)

select
    copies.first_at as "at",
    copies.last_at,
    dimensions.* exclude (context_id),
    get_origin_id(reads.lakes, reads.store_id) as origin_id,
    case when reads.is_merged then 'lake' when reads.kind = 'telemetry' then 'telemetry' else 'directory' end as input_type,
    reads.attributed_directory,
    reads.loaded_at,
    copies.read_id,
    null::bigint[] as read_ids
from copies
inner join context_dimensions as dimensions on copies.context_id = dimensions.context_id
inner join reads on copies.read_id = reads.read_id
where
    copies.is_only_copy
    or reads.kind = 'telemetry'
    or (reads.machine = dimensions.machine and coalesce(reads.person = dimensions.person, true))
