-- One row per line of a log and window of a plan's limit that it states. A snapshot is a gauge, so copies do no harm.
select
    null::varchar as agent,  -- The agent's program, such as `claude_code` or `codex`.
    null::varchar as session_id,  -- The session whose log has it.
    null::varchar as limit_id,  -- The limit, as the log names it. A model can have a limit of its own.
    null::varchar as plan,  -- The plan, if the log names it.
    null::bigint as window_minutes,  -- The window's length.
    null::timestamp as resets_at,  -- The window's end, in UTC.
    null::double as used_percent,  -- Null if the log states the window only.
    null::timestamp as observed_at,  -- In UTC. Required with `is_per_request`.
    null::boolean as is_per_request,  -- The log states its limits with every request, so only its own requests count.
    null::varchar as model_pattern,  -- Without `is_per_request`: the account's requests count if their model has this text.
    null::bigint as read_id,  -- The read that it came from; see `reads`.
    null::bigint as file_id  -- Version of the file that it came from; see `files`.
