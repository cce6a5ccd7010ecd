-- One row per attempt of `runtally run`. Its end record replaces its start record, the one with its `log` replaces that,
-- and `session_ids` is their union.
-- key: attempt_id
select
    records.* exclude (session_id),
    list_sort(list_distinct(list(records.session_id) over attempt)) as session_ids,
    reads.machine,
    reads.file_id,
    reads.copy_base,
    list_distinct(list(reads.location) over attempt) as locations
from stg_run_attempts as records
inner join int_reads as reads on records.read_id = reads.read_id
window attempt as (partition by records.attempt_id)
qualify row_number() over (
    attempt order by records.outcome is null, records.has_log is not true, reads.copy_base desc, records.position desc
) = 1
