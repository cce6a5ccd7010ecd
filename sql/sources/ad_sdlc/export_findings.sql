-- One row per inconsistency in an export. None of them causes a line to be rejected.
with totals as (
    select
        session_id,
        run_id,
        stage,
        count(*) as attempt_count,
        sum(columns('_tokens$|^turn_count$|^tool_use_count$'))
    from int_export_attempts
    group by grouping sets ((session_id, run_id, stage), (session_id, run_id))
),

comparisons as (
    select
        records.*,
        nullif(concat_ws(
            ', ',
            if((records.attempts ->> 'total')::bigint <> coalesce(totals.attempt_count, 0), 'attempts.total', null),
            if(records.input_tokens is distinct from totals.input_tokens, 'inputTokens', null),
            if(records.output_tokens is distinct from totals.output_tokens, 'outputTokens', null),
            if(records.cache_read_input_tokens is distinct from totals.cache_read_input_tokens, 'cacheReadInputTokens', null),
            if(
                records.cache_creation_input_tokens is distinct from totals.cache_creation_input_tokens,
                'cacheCreationInputTokens',
                null
            ),
            if(records.turn_count is distinct from totals.turn_count, 'turnCount', null),
            if(records.tool_use_count is distinct from totals.tool_use_count, 'toolUseCount', null)
        ), '') as mismatched_fields
    from int_export_records as records
    left join totals
        on
            records.session_id = totals.session_id and records.run_id = totals.run_id
            and records.stage is not distinct from totals.stage and records.restored is not true
    where records.record <> 'attempt'
),

findings as (
    select
        *,
        'conflicting_duplicate' as finding,
        'another copy of this ' || record || ' record says something else' as detail
    from int_export_records
    where has_conflict
    union all by name
    select
        *,
        if(record = 'stage', 'stage_sum_mismatch', 'run_sum_mismatch') as finding,
        'differs from its attempts in ' || mismatched_fields as detail
    from comparisons
    where mismatched_fields is not null
    union all by name
    select
        *,
        'resumed_attempt' as finding,
        'continues an SDK session, so its tokens may include earlier spend' as detail
    from int_export_attempts
    qualify
        sdk_resume
        or (
            sdk_session_id is not null
            and row_number() over (partition by sdk_session_id order by started_at, retry_index, run_id, stage) > 1
        )
)

select
    finding,  -- `conflicting_duplicate`, `stage_sum_mismatch`, `run_sum_mismatch` or `resumed_attempt`.
    session_id,  -- The ad-sdlc session.
    run_id,  -- The run.
    stage,  -- The stage, unless the record is a pipeline's.
    recorded_at,  -- When the record was written, in UTC.
    detail,  -- A description of the inconsistency.
    path,  -- The record's file.
    line,  -- Its line.
    project,  -- The directory that contains `.ad-sdlc`.
    file_id,  -- Version of the file that it came from; see `files`.
    repository,
    machine,
    person,
    team,
    read_id,
    get_read_ids(locations) as read_ids,  -- All reads that contain a copy.
    get_file_ids(locations) as file_ids  -- All files that contain a copy.
from findings
