-- Attempts. A dimension that the attempt lacks comes from its session, except `outcome`, which is always its own.
select
    attempts.started_at as "at",
    attempts.session_id as session,
    attempts.model_id as model,
    attempts.claude_code_version as version,
    attempts.source,
    attempts.sdk_session_id,
    attempts.stage,
    attempts.agent_type,
    attempts.error_type,
    attempts.retry_index,
    attempts.duration_ms,
    attempts.input_tokens,
    attempts.output_tokens,
    attempts.cache_read_input_tokens,
    attempts.cache_creation_input_tokens,
    attempts.total_tokens,
    attempts.cost_usd,
    attempts.turn_count,
    attempts.tool_use_count,
    attempts.usage_is_partial,
    dimensions.* exclude (session_id) replace (
        coalesce(attempts.project, dimensions.project) as project,
        coalesce(attempts.repository, dimensions.repository) as repository,
        coalesce(attempts.machine, dimensions.machine) as machine,
        coalesce(attempts.person, dimensions.person) as person,
        if(attempts.person is null, dimensions.team, attempts.team) as team,
        coalesce(attempts.agent, dimensions.agent) as agent,
        coalesce(attempts.stage, dimensions.task) as task,
        attempts.outcome as outcome
    ),
    attempts.read_id,
    attempts.read_ids
from attempts
left join session_dimensions as dimensions on attempts.sdk_session_id = dimensions.session_id
