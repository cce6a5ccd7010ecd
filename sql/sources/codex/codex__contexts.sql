-- The contexts of Codex's requests and calls.
with contexts as (
    select read_id, file_id, thread_id, model, service_tier, effort, is_guardian from codex__requests
    union
    select read_id, file_id, thread_id, model, service_tier, effort, false as is_guardian from int_codex_calls
    union
    select read_id, file_id, thread_id, model, service_tier, effort, false as is_guardian from int_codex_events
    where type = 'launch'
),

-- Only a ChatGPT login has a plan and its limits. A subagent has the login of its session.
subscribed_sessions as (
    select threads.root_id from int_codex_threads as threads
    semi join lake_codex_limits as limits on threads.thread_id = limits.session_id
)

select distinct on (context_id)
    get_codex_context_id(
        contexts.read_id, contexts.model, contexts.service_tier, contexts.effort, contexts.is_guardian
    ) as context_id,
    'codex' as agent,
    threads.root_id as session_id,
    -- A guardian request is not part of the conversation of the thread that logged it.
    case when not contexts.is_guardian then digest_key(('codex', threads.thread_id)) end as thread_id,
    -- In old versions, a review thread has no parent id.
    contexts.is_guardian or threads.thread_id <> threads.root_id or (threads.source = 'subagent') is true as is_sidechain,
    case when is_sidechain and not contexts.is_guardian then threads.thread_id end as agent_id,
    case when contexts.is_guardian then 'guardian' when is_sidechain then threads.subagent_type else 'main' end as subagent_type,
    contexts.model,
    threads.provider,
    threads.root_id in (select subscribed_sessions.root_id from subscribed_sessions) as is_subscription,
    get_codex_speed(contexts.service_tier) as speed,
    contexts.service_tier,
    contexts.effort,
    threads.version as claude_code_version,
    threads.source as entrypoint,
    nullif(threads.git_branch, '') as git_branch,
    contexts.read_id,
    contexts.file_id
from contexts
inner join int_codex_threads as threads on contexts.thread_id = threads.thread_id
