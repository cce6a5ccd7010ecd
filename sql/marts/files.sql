-- One row per source file, deleted ones included, describing its latest version. Each line is in exactly one class.
-- key: file_id
with invalid_counts as (
    select
        read_id,
        count(*) as invalid_lines
    from lake_invalid_lines
    group by read_id
),

used_counts as (
    select
        copy_base,
        sum(used_lines) as used_lines,
        sum(naive_tokens) as naive_tokens
    from all_line_counts
    group by copy_base
),

line_counts as (
    select
        reads.*,
        attributed.machine as rule_machine,
        used_counts.naive_tokens,
        coalesce(invalid_counts.invalid_lines, 0) as invalid_lines,
        coalesce(used_counts.used_lines, 0) as used_lines,
        reads.lines - reads.ignored_lines - coalesce(invalid_counts.invalid_lines, 0) - coalesce(used_counts.used_lines, 0)
            as other_lines
    from int_reads as reads
    left join invalid_counts on reads.read_id = invalid_counts.read_id
    left join int_attributed_files as attributed on reads.file_id = attributed.file_id
    left join used_counts on reads.copy_base = used_counts.copy_base
    where reads.is_current and reads.kind <> 'skipped'
)

select
    any_value(path) as path,  -- Where the file was last seen.
    any_value(coalesce(rule_machine, rename_machine(machine))) as machine,  -- The machine that loaded it.
    any_value(kind) as kind,  -- Its format, such as `transcript`, `export`, `stream` or `run_record`.
    max(file_size) as size_bytes,  -- Its size.
    sum(lines)::bigint as lines,  -- Lines read. In a JSON document or a database, each record counts as a line.
    sum(invalid_lines)::bigint as invalid_lines,  -- Lines listed in `invalid_lines`.
    sum(
        ignored_lines + if(lacks is null, 0, other_lines)
    )::bigint as ignored_lines,  -- Blank lines, records of a type with nothing to count, and forgotten records.
    sum(if(lacks is null, other_lines, 0))::bigint as duplicate_lines,  -- Lines that repeat another, here or elsewhere.
    sum(used_lines)::bigint as used_lines,  -- Lines that supplied values.
    sum(naive_tokens)::bigint as naive_tokens,  -- The sum of the usage of every line, without deduplication.
    bool_or(is_cut) as is_cut,  -- It was not read to its end.
    file_id  -- This version of the file, as in the other tables.
from line_counts
group by file_id
