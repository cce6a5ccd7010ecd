-- One row per stage record of an export.
-- key: session_id, run_id, stage
select
    session_id,  -- The ad-sdlc session.
    run_id,  -- The run.
    stage,  -- The stage's name.
    agent_type,  -- The agent type.
    recorded_at,  -- When the record was written, in UTC.
    status,  -- The final status.
    restored,  -- Carried over from an earlier run, not executed in this one.
    duration_ms,  -- The duration.
    retry_count,  -- Retries, as reported.
    attempts::json as attempts,  -- Its attempts by outcome, as reported.
    input_tokens,  -- Uncached input, as reported. Metrics use the attempts instead.
    output_tokens,  -- Output, as reported.
    cache_read_input_tokens,  -- Cache reads, as reported.
    cache_creation_input_tokens,  -- Cache writes, as reported.
    usage_source,  -- The source of the reported usage.
    turn_count,  -- SDK turns, as reported.
    tool_use_count,  -- Tool uses, as reported.
    tool_uses::json::map (varchar, bigint) as tool_uses,  -- Tool use counts by tool name.
    error_type,  -- An error's code or class name.
    verification::json as verification,  -- Its verification summary.
    approval::json as approval,  -- Its approval decision.
    manifest::json as manifest,  -- Its manifest.
    project,  -- The directory that contains `.ad-sdlc`.
    machine,  -- The machine that loaded it.
    file_id,  -- Version of the file that it came from; see `files`.
    repository,
    person,
    team,
    read_id,
    get_read_ids(locations) as read_ids,  -- All reads that contain a copy.
    get_file_ids(locations) as file_ids  -- All files that contain a copy.
from int_export_stages
