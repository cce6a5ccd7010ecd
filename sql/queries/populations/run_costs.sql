-- The rows of `task_runs`, with their cost and with each dimension that describes a whole run. `compare` reads them.
select
    runs.started_at as "at",
    coalesce(runs.session_id, attempts.session_id, runs.run_id) as session,
    runs.retry_group,
    runs.retry_index,
    runs.claude_code_version as version,
    sessions.git_branch as branch,
    sessions.entrypoint,
    runs.project,
    runs.repository,
    runs.machine,
    runs.person,
    runs.team,
    runs.agent,
    runs.task,
    runs.outcome,
    runs.surface,
    runs.model,
    runs.has_failed,
    runs.cost_usd,
    runs.cost_is_partial,
    runs.unpriced_turns,
    runs.lower_bound_share,
    (
        select max(reconciliation.cost_usd) from reconciliation
        where reconciliation.session_id = runs.session_id and reconciliation.source = 'cost_state'
    ) as agent_total_usd,
    runs.read_id,
    runs.read_ids
from task_runs as runs
left join attempts on runs.source = 'run' and attempts.source = 'run' and runs.run_id = attempts.attempt_id
left join sessions on runs.session_id = sessions.session_id and runs.agent is not distinct from sessions.agent
