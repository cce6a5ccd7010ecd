-- One row per attempt to run a task or stage.
select
    null::varchar as source,  -- `export`, `stream`, or `run` for `runtally run`.
    null::boolean as is_fallback,  -- The row is kept only if no other attempt references its session.
    null::varchar as session_id,  -- The ad-sdlc session; otherwise the agent's session, or the attempt's own id.
    null::varchar as run_id,  -- The run; null for a stream.
    null::varchar as stage,  -- The pipeline stage, or the task of `runtally run`.
    null::bigint as retry_index,  -- 0 for a first try.
    null::varchar as agent,  -- The agent program, if the attempt's record identifies it.
    null::varchar as agent_type,  -- The agent type.
    null::varchar as attempt_id,  -- The attempt's own id.
    null::varchar as sdk_session_id,  -- The agent's session, as in `sessions`.
    null::varchar[] as session_ids,  -- All of the agent's sessions, if the attempt had several.
    null::boolean as sdk_resume,  -- A saved SDK session was continued, so tokens may include earlier spend.
    null::timestamp as recorded_at,  -- When the record was written, in UTC.
    null::timestamp as started_at,  -- When it started, in UTC. Most streams have no timestamps.
    null::timestamp as ended_at,  -- When it ended, in UTC.
    null::timestamp as due_to_end_at,  -- When its timeout would have expired.
    null::bigint as duration_ms,  -- The duration.
    null::varchar as outcome,  -- `succeeded`, `failed`, `timed_out` or `cancelled`; null if no end was recorded.
    null::bigint as exit_code,  -- The command's exit code, under `runtally run`.
    null::varchar as error_type,  -- An error's code, HTTP status or class name.
    null::bigint as permission_denials,  -- Tool calls that were denied, as a stream's results list them.
    null::varchar as execution,  -- `sdk`, `recovered` or `unobserved`.
    null::bigint as input_tokens,  -- Uncached input.
    null::bigint as output_tokens,  -- Output.
    null::bigint as cache_read_input_tokens,  -- Read from the cache.
    null::bigint as cache_creation_input_tokens,  -- Written to the cache.
    null::double as cost_usd,  -- The agent's own estimate, if its stream reports one.
    null::usage_totals as running_total,  -- The total that a stream reported, if its inherited part was subtracted.
    null::varchar as usage_source,  -- `result`, `partial`, `log`, `recovered` or `none`.
    null::boolean as usage_is_partial,  -- Usage is a lower bound.
    null::bigint as turn_count,  -- SDK turns.
    null::bigint as tool_use_count,  -- Distinct tool-use blocks.
    null::map (varchar, bigint) as tool_uses,  -- Tool use counts by tool name.
    null::varchar as model_id,  -- The main model.
    null::varchar[] as models,  -- All models.
    null::varchar as sdk_version,  -- The Agent SDK's version.
    null::varchar as claude_code_version,  -- Claude Code's version.
    null::json as manifest,  -- The stage's manifest.
    null::varchar[] as request_ids,  -- The requests that it made, if its record carries its log.
    null::boolean as is_resumed_log,  -- That log had requests before it.
    null::varchar as directory,
    null::varchar as machine,  -- The machine that loaded it.
    null::bigint as read_id,  -- The read that it came from; see `reads`.
    null::bigint as file_id,  -- Version of the file that it came from; see `files`.
    null::struct(read_id bigint, file_id bigint)[] as locations
