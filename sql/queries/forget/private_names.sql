-- The names that reports show for the sessions in $session_ids, and for the attempts of $read_ids or in $projects.
-- A name that other sessions or attempts have too is left out.
with members as (
    select session_id, null::bigint as read_id, project, repository, task, git_branch from sessions
    union all by name
    select session_id, project, git_branch from contexts
    union all by name
    select coalesce(sdk_session_id, session_id) as session_id, read_id, project, repository, stage as task from attempts
),

names as (
    select
        unnest([project, repository, task, git_branch]) as name,
        unnest([true, false, false, false]) as is_project,
        session_id in (select unnest($session_ids::varchar[]))
        or read_id in (select unnest($read_ids::bigint[]))
        or project in (select unnest($projects::varchar[])) as is_removed
    from members
)

select name, bool_or(is_project) as is_project from names
where trim(name) <> ''
group by name
having bool_and(is_removed is true)
