-- The combinations of dimensions that each of $origin_ids had in its last $day_count days of activity, from `activity`.
select distinct
    origin_id, machine, person, team, project, repository, branch, task, outcome, agent, surface, entrypoint, model,
    subagent_type, source_type, query_source
from members
where list_contains($origin_ids, origin_id)
qualify last_at > max(last_at) over (partition by origin_id) - to_days($day_count)
