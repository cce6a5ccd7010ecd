-- One row per deduplicated export record of any type, with its file and line.
-- materialized: view
with records as (
    select 'attempt' as record, * from stg_export_attempts
    union all by name
    select 'stage' as record, * from stg_export_stages
    union all by name
    select 'pipeline' as record, * from stg_export_pipelines
)

select
    records.* exclude (read_id),
    reads.read_id,  -- The read that it came from; see `reads`.
    reads.file_id,  -- Version of the file that it came from; see `files`.
    reads.copy_base,
    coalesce(duplicates.locations, [reads.location]) as locations,
    duplicates.has_conflict is true as has_conflict,
    reads.path,  -- The record's file.
    get_line_number(reads.lines_before, records.position) as line,  -- Its line.
    reads.directory,
    reads.project,  -- The directory that contains `.ad-sdlc`.
    reads.repository,  -- The config's name, else the last part of the remote, the checkout's top directory or `project`.
    reads.person,  -- The config's name for the input or the machine.
    get_team(reads.person) as team,  -- The team in which the config lists `person`.
    reads.machine  -- The machine that loaded it.
from records
inner join int_export_reads as reads on records.read_id = reads.read_id
left join int_export_repeats as duplicates on records.read_id = duplicates.read_id and records.position = duplicates.position
where duplicates.is_chosen is not false
