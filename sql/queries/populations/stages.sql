-- Stages of ad-sdlc runs, except those that were restored from a checkpoint.
select
    recorded_at as "at",
    session_id as session,
    stage as task,
    project,
    repository,
    machine,
    person,
    team,
    stage,
    agent_type,
    error_type,
    status,
    duration_ms,
    read_id,
    read_ids
from stages
where not restored
