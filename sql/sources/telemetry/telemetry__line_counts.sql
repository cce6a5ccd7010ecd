-- Counts of the batches that supplied values. One that its own file repeats is a duplicate.
-- materialized: view
with first_copies as (
    select min(reads.copy_base + batches.position) as copy_id
    from lake_telemetry_batches as batches
    inner join int_reads as reads on batches.read_id = reads.read_id
    where reads.is_current and batches.position % get_positions_per_line() = 0
    group by reads.file_id, batches.digest
)

select get_copy_base(copy_id) as copy_base, count(*) as used_lines
from first_copies
group by all
