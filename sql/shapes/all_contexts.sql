-- One row per context: the attributes (session, thread, model and so on) that a sequence of requests shares.
select
    null::ubigint as context_id,  -- The context's id.
    null::varchar as agent,  -- The agent's program, such as `claude_code` or `codex`.
    null::varchar as session_id,  -- The session. Subagents count with their parent.
    null::ubigint as thread_id,  -- The main thread, or one subagent. Null if the thread cannot be identified.
    null::boolean as is_sidechain,  -- In a subagent.
    null::varchar as agent_id,  -- The subagent's id.
    null::varchar as subagent_type,  -- The subagent's type, `main`, or `auxiliary` for a side request such as a title.
    null::varchar as model,  -- The model that answered.
    null::varchar as provider,  -- The API provider, if the log reports it.
    null::varchar as platform,  -- The cloud that served it, if only its ids show that: `aws` or `google`.
    null::boolean as is_subscription,  -- The log shows that a plan paid for it, and no API key.
    null::varchar as mirrored_session_id,  -- The session whose log has the same requests; see `int_duplicate_contexts`.
    null::varchar as speed,  -- `standard`, or the requested mode with a higher or lower price, such as `fast`.
    null::varchar as service_tier,  -- The tier, as the log names it.
    null::double as price_factor,  -- A multiplier on the price of every token type.
    null::varchar as skill,  -- The skill that was active. Not a cost split.
    null::varchar as effort,  -- The effort level.
    null::varchar as source_type,  -- `log`; `telemetry` for requests that are in no log; `summary` for a summary.
    null::varchar as query_source,  -- What the agent made the request for, as its telemetry names it.
    null::varchar as claude_code_version,  -- The version of the agent's program.
    null::varchar as entrypoint,  -- How the agent was started.
    null::varchar as account,  -- The user that telemetry names: an email address, else an installation's id.
    null::varchar as git_branch,  -- The branch at the time.
    null::bigint as read_id,  -- The read that it came from; see `reads`.
    null::bigint as file_id  -- Version of the file that it came from; see `files`.
