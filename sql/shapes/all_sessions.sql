-- One row per session and source that has its requests; `int_sessions` deduplicates across sources.
select
    null::varchar as agent,  -- The agent's program, such as `claude_code` or `codex`.
    null::varchar as session_id,  -- The session. Subagents count with their parent.
    null::integer as precedence,  -- Among rows of one session, the lowest wins. Null, for a log, is the lowest.
    null::varchar as directory,  -- The directory that it started in.
    null::varchar as git_branch,  -- The branch that it started on.
    null::varchar as entrypoint,  -- How the agent was started.
    null::varchar as surface,  -- The product and entrypoint, such as `claude_code/cli`.
    null::varchar as claude_code_version,  -- The version of the agent's program that it started with.
    null::varchar as machine,  -- The machine that loaded it.
    null::boolean as is_unattended,  -- A script or a schedule started it.
    null::timestamp as first_seen_at,  -- Its earliest timestamp, a fork's inherited history included.
    null::timestamp as started_at,  -- When it started, in UTC.
    null::timestamp as ended_at,  -- Its latest timestamp, in UTC.
    null::boolean as is_fork,  -- It continues history that it inherited.
    null::bigint as first_request_key,  -- Null for the earliest on its main thread.
    null::struct(input bigint, cache_creation bigint, cache_read bigint) as first_prompt,  -- If that request sums several.
    null::boolean as has_implicit_cache,  -- Its provider reports cache writes as uncached input.
    null::varchar as final_error,  -- The API error that ended its last turn, as a code.
    null::struct(read_id bigint, file_id bigint)[] as locations
