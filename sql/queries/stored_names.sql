-- One row per value of the dimension $dimension that starts with $prefix. It fails if no table has that dimension.
with members as (
    select * rename (session_id as session, git_branch as branch, claude_code_version as version) from contexts
    union all by name
    select * rename (session_id as session, git_branch as branch, claude_code_version as version) from sessions
    union all by name
    select * rename (session_id as session, stage as task, model_id as model) from attempts
    union all by name
    select * rename (session_id as session) from runs
    union all by name
    select other_model as model from internal.spend
),

names as (
    select distinct columns('^' || $dimension || '$')::varchar as name from members
)

select name from names
where starts_with(name, $prefix)
order by name
