-- One row per gap that a source or the loader declares: usage that a session is known to have, but that is in no request.
-- The affected figures become lower bounds. `agent` and `session_id` must match a row of `all_sessions`, unless
-- `locations` is set.
select
    null::varchar as agent,
    null::varchar as session_id,
    null::integer as precedence,  -- If set, the gap counts only if its session's selected row has the same value.
    null::varchar as kind,  -- The cause, such as `compaction`.
    null::timestamp as occurred_at,  -- In UTC. Null means the session's `ended_at`.
    null::ubigint as context_id,  -- Optional. Attributes the gap to that context's branch.
    null::varchar[] as figures,  -- Figures of `runtally.metrics.gaps`. Null means all of `get_gap_figures()`.
    null::struct(read_id bigint, file_id bigint)[] as locations,
    -- The remaining columns describe schema drift, as in the lake's `schema_drift`.
    null::varchar as version,
    null::varchar as record_type,
    null::boolean as is_table,
    null::varchar as field
