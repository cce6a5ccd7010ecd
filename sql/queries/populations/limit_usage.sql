-- The usage in each window of a plan's limit. `at` is the window's end, so a report's time window never splits one.
with usage as materialized (
    select *, resets_at as "at" from limit_usage
)

select
    usage.* exclude (session_id, context_id, agent, person, team, machine),
    usage.machine as window_machine,
    dimensions.* exclude (context_id)
from usage
inner join context_dimensions as dimensions on usage.context_id = dimensions.context_id
union all by name
select
    usage.* exclude (context_id) rename (session_id as session),
    usage.machine as window_machine,
    dimensions.* exclude (session_id, agent, person, team, machine)
from usage
left join session_dimensions as dimensions on usage.session_id = dimensions.session_id
where usage.context_id is null
