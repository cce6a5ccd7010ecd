-- One row per file read that has not been superseded, with file-level attributes.
-- key: read_id
with versions as (
    select
        file_id,
        arg_max(path, sequence) as path,
        arg_max(machine, sequence) as machine,
        min(sequence) as first_sequence,
        max(sequence) as last_sequence,
        arg_min(first_timestamp, (start_offset, sequence)) as file_started_at  -- Skips null timestamps.
    from lake_reads
    group by file_id
),

latest_versions as (
    select distinct  -- noqa: AM01
        path,
        arg_max(file_id, sequence) as file_id
    from lake_reads
    group by store_id, path
),

annotated_reads as (
    select
        reads.read_id,
        reads.file_id,
        reads.kind,
        reads.extractor_version,
        reads.store_id,
        reads.sequence,
        reads.is_appendable,
        reads.start_offset,
        reads.is_unfinished,
        reads.is_cut,
        reads.lacks,
        reads.file_size,
        reads.lines,
        reads.ignored_lines,
        versions.path,
        versions.machine,
        versions.first_sequence,
        versions.file_started_at,
        { 'read_id': reads.read_id, 'file_id': reads.file_id } as location,
        latest_versions.file_id is not null as is_latest_version,
        -- Current reads make up the latest version of each file. Other reads still contribute rows, but no line counts.
        is_latest_version and (not reads.is_unfinished or reads.sequence = versions.last_sequence) as is_current
    from lake_reads as reads
    inner join versions on reads.file_id = versions.file_id
    left join latest_versions on versions.file_id = latest_versions.file_id and versions.path = latest_versions.path
    anti join lake_reads as successors on reads.read_id = successors.supersedes
)

select
    *,
    coalesce(sum(lines) filter (where not is_unfinished) over (
        partition by file_id
        order by start_offset, sequence, is_unfinished
        rows between unbounded preceding and 1 preceding
    ), 0)::bigint as lines_before,
    -- `copy_base + position` is a record's `copy_id`, which is valid within one build only. The highest `copy_id`
    -- breaks ties in the counting rules: a file's latest version, then the file that started first, then the later
    -- line.
    get_positions_per_read() * row_number() over (
        order by
            is_latest_version asc,
            file_started_at desc nulls first,
            path desc,
            machine desc,
            first_sequence asc,
            start_offset asc,
            sequence asc,
            is_unfinished asc
    ) as copy_base
from annotated_reads
