-- One row per loaded byte range of a file, including earlier versions and former paths. Reports derive their scope from it.
-- key: read_id
with located_reads as (  -- noqa: ST03
    select *, [{ 'read_id': read_id, 'file_id': file_id }] as locations from lake_reads
)

select
    reads.read_id,  -- The read, as in the lake.
    reads.file_id,  -- One version of a file: kept as it grows or moves, new when it is rewritten.
    reads.path,  -- Where the file was at the time.
    reads.machine,  -- The machine that loaded it, as the config names it.
    reads.person,  -- The config's name for the input or the machine.
    get_team(reads.person) as team,  -- The team in which the config lists `person`.
    attributed.directory as attributed_directory,  -- The directory or lake that `[[attribution]]` matched.
    origins.lakes,  -- The lakes that it was merged from, and whether each one loaded it itself.
    reads.store_id,  -- The store that loaded it.
    reads.sequence,  -- The commit of that store which added it.
    reads.loaded_at,  -- The timestamp, in UTC.
    reads.lines,  -- Lines read.
    coalesce(active_reads.is_current, false) as is_current,  -- Part of the latest version of the file.
    reads.is_merged,  -- It came from another lake.
    reads.extractor_version,  -- The version of the extractor that read it.
    reads.lacks,  -- Why rows are missing, if any are: `damaged`, `forgotten` or `wanted_back`.
    reads.kind,  -- The file's format.
    reads.first_timestamp,  -- Its first timestamp.
    reads.start_offset,  -- Its start offset in the file.
    reads.end_offset,  -- Its end offset.
    reads.file_size,  -- The file's size at the time.
    reads.ignored_lines,  -- Lines with nothing to count.
    reads.is_unfinished,  -- It is a last line or record that may still change.
    reads.is_cut,  -- The file was not read beyond it.
    reads.supersedes  -- The read that it replaced.
from resolve_people('located_reads', 'int_attributed_files', 'lake_reads') as reads
left join int_attributed_files as attributed on reads.file_id = attributed.file_id
left join int_read_lakes as origins on reads.read_id = origins.read_id
left join int_reads as active_reads on reads.read_id = active_reads.read_id
