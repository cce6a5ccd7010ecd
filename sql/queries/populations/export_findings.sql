-- Inconsistencies in ad-sdlc exports.
select
    recorded_at as "at",
    session_id as session,
    stage as task,
    project,
    repository,
    machine,
    person,
    team,
    finding,
    detail,
    path,
    line,
    read_id,
    read_ids
from export_findings
