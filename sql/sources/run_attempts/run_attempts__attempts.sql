-- The attempts of `runtally run`.
with logs as (
    select
        attempt_id,
        list(row_id) filter (where shape = 'request') as request_ids,
        bool_or(is_resumed) as is_resumed
    from int_run_log_rows
    group by attempt_id
),

reported_attempts as (  -- noqa: ST03
    select
        records.* exclude (position, task, folder, timeout_ms, usage_source, usage_is_partial, running_total),
        'run' as source,
        records.task as stage,
        records.folder as directory,
        records.session_ids[1] as sdk_session_id,
        coalesce(records.session_ids[1], records.attempt_id) as session_id,
        coalesce(records.ended_at, records.started_at) as recorded_at,
        records.started_at + to_milliseconds(records.timeout_ms) as due_to_end_at,
        if(records.usage_source is null, 'unobserved', 'sdk') as execution,
        coalesce(records.usage_source, 'none') as usage_source,
        coalesce(records.usage_is_partial, false) as usage_is_partial,
        list_filter([records.model_id], lambda model: model is not null) as models,
        records.running_total::json::usage_totals as running_total,
        records.restarts_total is not true and len(records.session_ids) = 1 as may_continue,
        if(records.has_log, coalesce(logs.request_ids, []), null) as request_ids,
        logs.is_resumed as is_resumed_log
    from int_run_records as records
    left join logs on records.attempt_id = logs.attempt_id
)

select * from subtract_running_totals('reported_attempts')
