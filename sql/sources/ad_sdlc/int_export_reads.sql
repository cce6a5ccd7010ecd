-- One row per read of an export, with its project, repository and person.
with exports as (  -- noqa: ST03
    select
        *,
        [location] as locations,
        nullif(regexp_extract(path, '^(.+)[/\\]\.ad-sdlc[/\\]', 1), '') as directory
    from int_reads
    where kind = 'export'
),

attributed_exports as (  -- noqa: ST03
    select * from resolve_people('exports', 'int_attributed_files', 'int_reads')
)

select * exclude (locations) from resolve_directories('attributed_exports', 'int_checkouts')
