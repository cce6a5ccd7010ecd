-- Pairs of an attempt and a tool that it used.
select
    tools.started_at as "at",
    tools.session_id as session,
    tools.tool_name as tool,
    coalesce(tools.stage, 'unknown') || ' / ' || tools.tool_name as stage_tool,
    tools.sdk_session_id,
    tools.stage,
    tools.agent_type,
    tools.calls,
    tools.usage_is_partial,
    dimensions.* exclude (session_id) replace (
        coalesce(tools.project, dimensions.project) as project,
        coalesce(tools.repository, dimensions.repository) as repository,
        coalesce(tools.machine, dimensions.machine) as machine,
        coalesce(tools.person, dimensions.person) as person,
        if(tools.person is null, dimensions.team, tools.team) as team,
        coalesce(tools.stage, dimensions.task) as task,
        tools.outcome as outcome
    ),
    tools.read_id,
    tools.read_ids
from attempt_tools as tools
left join session_dimensions as dimensions on tools.sdk_session_id = dimensions.session_id
