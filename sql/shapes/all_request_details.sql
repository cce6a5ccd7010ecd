-- One row per request that telemetry reports. `int_requests` completes the selected copy of the request from it.
select
    null::bigint as request_key,  -- Telemetry's own row in `all_requests`.
    null::varchar as request_id,  -- That row's id or, if it was paired with a log's request by its usage, the log's.
    null::varchar as session_id,
    null::varchar as log_session_id,  -- The session of the log's copy, if there is one.
    null::ubigint as log_context_id,
    null::bigint as input_tokens,
    null::bigint as output_tokens,  -- The final count, which a log may lack.
    null::bigint as cache_creation_tokens,
    null::bigint as cache_read_tokens,
    null::bigint as cache_creation_1h_tokens,  -- As reported, or as inferred from `logged_cost_usd`.
    null::double as logged_cost_usd,
    null::varchar as query_source,
    null::varchar as effort,
    null::boolean as is_subscription,
    null::varchar as account
