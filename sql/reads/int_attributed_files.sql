-- One row per file that an `[[attribution]]` rule matches: by a lake that it was merged from, or else by a path that it had.
-- key: file_id
-- empty without: attribution_rules
with file_paths as (
    select file_id, path, sequence from lake_reads
    where is_merged is not true
    union
    select
        reads.file_id,
        unnest([lake.path for lake in origins.lakes if lake.is_its_own = origins.lakes[1].is_its_own]) as path,  -- noqa: RF01
        0 as sequence
    from lake_reads as reads
    inner join int_read_lakes as origins on reads.read_id = origins.read_id
),

-- Each path and each directory above it.
ancestors as (
    select
        path,
        depth,
        array_to_string(components[:depth], '') as directory
    from (
        select path, regexp_extract_all(path, '[/\\]*[^/\\]+') as components, generate_subscripts(components, 1) as depth
        from (select distinct path from file_paths)
    )
),

named_rules as (
    select *, lower(get_base_name(source)) as name_pattern from attribution_rules
),

-- Comparing the last components first spares most pairs the cost of `matches_directory`.
candidates as materialized (
    select directories.directory, rules.*
    from (select distinct directory, lower(get_base_name(directory)) as name from ancestors) as directories
    inner join named_rules as rules on directories.name = rules.name_pattern or directories.name glob rules.name_pattern
),

-- A rule counts at the outermost directory that it matches, so that `*` does not outrank the rules that name a directory.
matches as (
    select ancestors.*, rules.priority, rules.person, rules.machine
    from ancestors
    inner join candidates as rules on ancestors.directory = rules.directory
    where matches_directory(rules.directory, rules.source)
    qualify ancestors.depth = min(ancestors.depth) over (partition by ancestors.path, rules.priority)
),

-- A file's latest path wins, then the innermost directory, then the first rule.
ranked_matches as (
    select file_paths.file_id, matches.*, (-file_paths.sequence, -matches.depth, matches.priority, matches.path) as rank
    from file_paths
    inner join matches on file_paths.path = matches.path
)

select
    file_id,
    arg_min(person, rank) as person,
    arg_min(machine, rank) as machine,
    arg_min(directory, rank) as directory,
    arg_min(priority, rank) as priority
from ranked_matches
group by file_id
