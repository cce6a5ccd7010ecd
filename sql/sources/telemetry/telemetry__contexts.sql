-- The contexts of the requests, errors and compactions, of calls without a request, and of a session that has only prompts.
with used_contexts as (
    select context_id from int_telemetry_events
    where type not in ('user_prompt', 'tool_result', 'tool_decision')
    union all
    select context_id from int_telemetry_calls
    where request_key is null
    union all
    select min(context_id) as context_id from int_telemetry_events
    group by session_id
    having bool_and(type = 'user_prompt')
)

select distinct on (context_id)
    context_id,
    agent,
    session_id,
    -- Parallel subagents without an id, and sessions without one, are interleaved. A side request has its own prompt.
    case
        when starts_with(session_id, 'unknown-') then null
        when thread_kind in ('main', 'subagent') then get_thread_id(agent, session_id, thread_kind = 'subagent', agent_id)
    end as thread_id,
    thread_kind = 'subagent' as is_sidechain,
    agent_id,
    if(
        thread_kind = 'subagent',
        coalesce(agent_name, nullif(regexp_extract(query_source, '^agent:(?:builtin:)?(.+)', 1), '')),
        nullif(thread_kind, 'unknown')
    ) as subagent_type,
    regexp_replace(model, '\[\w+\]$', '') as model,  -- A suffix such as `[1m]` selects a context window.
    case agent when 'gemini_cli' then 'google' when 'codex' then 'openai' end as provider,
    case
        when regexp_matches(int_telemetry_events.provider, '(?i)bedrock|vertex|foundry')
            then get_billing_provider(int_telemetry_events.provider, null)
    end as platform,
    lower(auth_mode) in ('chatgpt', 'oauth-personal')
    or regexp_matches(plan, '(?i)^(claude.)?(pro|max|team|enterprise)') as is_subscription,
    -- These agents' events share no request id with their logs, so a session that has a log uses only that.
    case when agent <> 'claude_code' then session_id end as mirrored_session_id,
    if(speed = 'normal', 'standard', coalesce(speed, get_codex_speed(service_tier))) as speed,
    service_tier,
    skill,
    effort,
    'telemetry' as source_type,
    query_source,
    version as claude_code_version,
    coalesce(entrypoint, if(service = 'codex_exec', 'exec', null)) as entrypoint,
    account,
    read_id,
    file_id
from int_telemetry_events
semi join used_contexts using (context_id)
