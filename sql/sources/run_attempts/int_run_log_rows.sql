-- One row per row in the `log` of each attempt's selected record. Of rows that several attempts have, those of the
-- earliest attempt count; `context` and `session` rows are kept for every attempt.
-- empty without: lake_run_log_rows
with log_rows as (
    select
        log_rows.* replace (
            try(parse_timestamp(log_rows.occurred_at)) as occurred_at,
            try(parse_timestamp(log_rows.started_at)) as started_at,
            try(parse_timestamp(log_rows.first_seen_at)) as first_seen_at,
            try(parse_timestamp(log_rows.ended_at)) as ended_at,
            try_cast(log_rows.thread_id as ubigint) as thread_id,
            -- Only the record's own rows refer to its contexts.
            if(log_rows.context_id is null, null, digest_key((records.attempt_id, log_rows.context_id))) as context_id,
            if(log_rows.usage_context_id is null, null, digest_key((records.attempt_id, log_rows.usage_context_id)))
                as usage_context_id
        ),
        records.attempt_id,
        records.file_id,
        records.machine,
        records.locations as record_locations,
        -- Below every `copy_id`, which other sources use as keys.
        row_number() over (order by records.started_at, records.attempt_id, log_rows.row_index) as row_key,
        10 as precedence
    from lake_run_log_rows as log_rows
    inner join int_run_records as records on log_rows.read_id = records.read_id and log_rows.position = records.position
)

select
    * exclude (record_locations),
    list_distinct(flatten(list(record_locations) over copies)) as locations
from log_rows
where row_id is not null or shape not in ('request', 'event')
window copies as (partition by shape, coalesce(row_id, context_id::varchar, row_key::varchar))
-- Subagents and gaps can share an id within one attempt.
qualify if(
    shape in ('subagent', 'gap'), attempt_id = arg_min(attempt_id, row_key) over copies, row_key = min(row_key) over copies
)
