-- One row per session id, with the dimensions that other populations inherit. They read it as `session_dimensions`.
select
    session_id,
    project,
    repository,
    machine,
    person,
    team,
    agent,
    git_branch as branch,
    task,
    outcome,
    surface
from sessions
anti join shadowed_sessions using (session_id, agent)
