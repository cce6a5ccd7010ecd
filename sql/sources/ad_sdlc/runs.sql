-- One row per ad-sdlc run, including a run that was killed or is still running and so has no pipeline record.
-- key: session_id, run_id
with run_totals as (
    select
        session_id,
        run_id,
        min(coalesce(started_at, recorded_at)) as first_seen_at,
        min(project) as project,
        min(repository) as repository,
        min(machine) as machine,
        min(person) as person,
        flatten(list(locations)) as locations
    from int_export_records
    group by session_id, run_id
),

attempt_totals as (
    select
        session_id,
        run_id,
        try_cast(sum(tokens) as bigint) as attempt_tokens,  -- The format allows counts whose sum overflows.
        bool_or(usage_source = 'partial' or tokens is null) as attempt_tokens_are_partial
    from (
        select *, sum_tokens(input_tokens, cache_creation_input_tokens, cache_read_input_tokens, output_tokens) as tokens
        from int_export_attempts
    )
    group by session_id, run_id
)

select
    run_totals.session_id,  -- The ad-sdlc session.
    run_totals.run_id,  -- The run. Resuming keeps the session and opens a new run.
    pipelines.run_id is not null as is_recorded,  -- It has a pipeline record. If false, that record's columns are null.
    pipelines.recorded_at,  -- When the record was written, in UTC.
    pipelines.mode,  -- `greenfield`, `enhancement` or `import`.
    pipelines.status,  -- The final status.
    pipelines.exit_code,  -- The command's exit code.
    coalesce(pipelines.started_at, run_totals.first_seen_at) as started_at,  -- Its start, else its first record's, in UTC.
    pipelines.ended_at,  -- When it ended, in UTC.
    pipelines.duration_ms,  -- The duration.
    (pipelines.resume ->> 'resumed')::boolean as resumed,  -- It continued an earlier run.
    pipelines.resume ->> 'source' as resume_source,  -- What it was resumed from.
    pipelines.resume ->> 'priorStatus' as prior_status,  -- How that run had ended.
    pipelines.stages::json as stages,  -- Its stages by status, as reported.
    pipelines.attempts::json as attempts,  -- Its attempts by outcome, as reported.
    pipelines.input_tokens,  -- Uncached input, as reported.
    pipelines.output_tokens,  -- Output, as reported.
    pipelines.cache_read_input_tokens,  -- Cache reads, as reported.
    pipelines.cache_creation_input_tokens,  -- Cache writes, as reported.
    pipelines.usage_source,  -- The source of the reported usage.
    pipelines.turn_count,  -- SDK turns, as reported.
    pipelines.tool_use_count,  -- Tool uses, as reported.
    pipelines.tool_uses::json::map (varchar, bigint) as tool_uses,  -- Tool use counts by tool name.
    attempt_totals.attempt_tokens,  -- All tokens of its attempt records, which a killed run has too.
    attempt_totals.attempt_tokens_are_partial,  -- Some attempt's usage is a lower bound or unknown.
    pipelines.models::json::varchar[] as models,  -- All models.
    pipelines.sdk_version,  -- The Agent SDK's version.
    pipelines.package_version,  -- ad-sdlc's version.
    pipelines.verification::json as verification,  -- Its verification summary.
    pipelines.verification ->> 'status' as verification_status,  -- That summary's verdict.
    pipelines.approval::json as approval,  -- Its approval summary.
    (pipelines.approval ->> 'requested')::bigint as approvals_requested,  -- Decisions that no policy resolved.
    (pipelines.approval ->> '$.counts.rejected')::bigint as approvals_rejected,  -- Decisions that were rejections.
    pipelines.error_type,  -- An unexpected error's class name.
    run_totals.project,  -- The directory that contains `.ad-sdlc`.
    run_totals.machine,  -- The machine that loaded it.
    run_totals.repository,
    run_totals.person,
    get_team(run_totals.person) as team,  -- The team in which the config lists `person`.
    list_min(get_read_ids(run_totals.locations)) as read_id,
    get_read_ids(run_totals.locations) as read_ids,  -- All reads that contain one of its records.
    list_min(get_file_ids(run_totals.locations)) as file_id,  -- Version of the file that it came from; see `files`.
    get_file_ids(run_totals.locations) as file_ids  -- All files that contain one of its records.
from run_totals
left join int_export_pipelines as pipelines
    on run_totals.session_id = pipelines.session_id and run_totals.run_id = pipelines.run_id
left join attempt_totals on run_totals.session_id = attempt_totals.session_id and run_totals.run_id = attempt_totals.run_id
