-- Usage that is known to be in no request. A missing subagent has the branch on which it was launched. Schema drift has
-- the dimensions of its context, which for a stream is all that it has.
select
    gaps.occurred_at as "at",
    gaps.session_id as session,
    gaps.kind,
    gaps.figures,
    gaps.record_type,
    gaps.is_table,
    gaps.field,
    gaps.version,
    if(gaps.kind in ('schema_drift', 'unlogged_tier', 'unknown_cache_lifetime'), contexts.model, null) as model,
    if(gaps.kind = 'missing_subagent', gaps.subagent_type, coalesce(contexts.subagent_type, 'main')) as subagent_type,
    dimensions.* exclude (session_id) replace (
        coalesce(contexts.git_branch, dimensions.branch) as branch,
        coalesce(dimensions.agent, gaps.agent) as agent,
        coalesce(dimensions.project, contexts.project) as project,
        coalesce(dimensions.repository, contexts.repository) as repository,
        coalesce(dimensions.machine, contexts.machine) as machine,
        coalesce(dimensions.person, contexts.person) as person,
        if(dimensions.person is null, contexts.team, dimensions.team) as team,
        coalesce(dimensions.task, contexts.task) as task
    ),
    gaps.read_id,
    gaps.read_ids
from session_gaps as gaps
left join contexts on gaps.context_id = contexts.context_id
left join session_dimensions as dimensions on gaps.session_id = dimensions.session_id
