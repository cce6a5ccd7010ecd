-- One row per API error, retry notice, compaction or reported turn duration.
select
    null::varchar as event_id,  -- The record's id.
    null::integer as precedence,  -- Among rows with one `event_id`, the lowest wins. Null, for a log, is the lowest.
    null::varchar as agent,  -- The agent's program, such as `claude_code` or `codex`.
    null::varchar as session_id,  -- The session that owns it.
    null::ubigint as context_id,  -- Required only if that context can have a `mirrored_session_id`.
    null::timestamp as occurred_at,  -- The timestamp, in UTC.
    null::varchar as type,  -- `api_error` (not retried), `api_retry`, `compaction` or `turn_duration`.
    null::varchar as error_type,  -- The error's code or HTTP status, never its message.
    null::varchar as compaction_trigger,  -- `auto` or `manual`.
    null::bigint as tokens_before,  -- Context size before a compaction.
    null::bigint as tokens_after,  -- Context size after it.
    null::double as duration_ms,  -- The turn's duration, as reported by the agent.
    null::varchar as claude_code_version,  -- The version of the agent's program.
    null::varchar as entrypoint,  -- How the agent was started.
    null::bigint as read_id,  -- The read that it came from; see `reads`.
    null::bigint as file_id,  -- Version of the file that it came from; see `files`.
    null::struct(read_id bigint, file_id bigint)[] as locations
