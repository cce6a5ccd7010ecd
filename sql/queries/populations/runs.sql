-- Runs of the ad-sdlc pipeline.
select
    started_at as "at",
    session_id as session,
    status as outcome,
    project,
    repository,
    machine,
    person,
    team,
    error_type,
    is_recorded,
    verification_status,
    resumed,
    prior_status,
    approvals_requested,
    approvals_rejected,
    duration_ms,
    attempt_tokens,
    attempt_tokens_are_partial,
    read_id,
    read_ids
from runs
