-- One row per session that has a main-thread request and is not a fork, with the prompt size of the first such request.
with first_requests as (
    select
        contexts.agent,
        contexts.session_id,
        arg_min(usage.request_key, (usage.requested_at, usage.request_key)) as request_key
    from int_priced_usage as usage
    inner join all_contexts as contexts on usage.context_id = contexts.context_id
    semi join int_sessions as sessions
        on contexts.agent = sessions.agent and contexts.session_id = sessions.session_id and sessions.first_request_key is null
    where usage.iteration = 0 and not contexts.is_sidechain and contexts.subagent_type is distinct from 'auxiliary'
    group by contexts.agent, contexts.session_id
),

prompts as (
    select
        sessions.agent,
        sessions.session_id,
        sessions.has_implicit_cache,
        contexts.model,
        contexts.claude_code_version,
        usage.prompt_tokens,
        usage.input_usd + usage.cache_write_usd + usage.cache_read_usd + 0 * usage.cost_usd as prompt_usd,
        coalesce(
            case when usage.prompt_tokens is not null then sessions.first_prompt end,
            { 'input': usage.input_tokens, 'cache_creation': usage.cache_creation_tokens, 'cache_read': usage.cache_read_tokens }
        ) as prompt
    from int_sessions as sessions
    left join first_requests on sessions.agent = first_requests.agent and sessions.session_id = first_requests.session_id
    inner join int_priced_usage as usage
        on coalesce(sessions.first_request_key, first_requests.request_key) = usage.request_key and usage.iteration = 0
    inner join all_contexts as contexts on usage.context_id = contexts.context_id
    where sessions.is_fork is not true
)

select
    agent,
    session_id,
    claude_code_version,
    model as cold_start_model,  -- The model of its first request.
    prompt.cache_creation as cold_start_tokens,  -- Cache writes of its first request; null if that request was inherited.
    sum_prompt_tokens(
        if(has_implicit_cache, prompt.input, null), prompt.cache_creation, prompt.cache_read
    ) as cold_start_context_total,  -- The comparable figure: first cache writes and reads; for other agents, the prompt.
    sum_prompt_tokens(
        prompt.input, prompt.cache_creation, prompt.cache_read
    ) as cold_start_prompt_tokens,  -- Those plus uncached input, so also valid with caching off.
    prompt_usd * cold_start_prompt_tokens / nullif(prompt_tokens, 0) as cold_start_usd  -- The cost of that prompt.
from prompts
