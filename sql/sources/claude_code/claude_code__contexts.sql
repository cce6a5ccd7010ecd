-- The contexts of Claude Code's requests.
with platforms as (
    select context_id, min(platform) as platform from int_claude_requests
    where platform is not null
    group by context_id
)

select
    contexts.context_id,
    'claude_code' as agent,
    contexts.session_id,
    get_thread_id('claude_code', contexts.session_id, contexts.is_sidechain, contexts.agent_id) as thread_id,
    contexts.is_sidechain,
    contexts.agent_id,
    if(contexts.is_sidechain, agents.subagent_type, 'main') as subagent_type,
    contexts.model,
    platforms.platform,
    case
        when contexts.speed not in ('', 'standard') or contexts.service_tier in ('', 'standard', 'default', 'auto')
            then nullif(contexts.speed, '')
        else coalesce(contexts.service_tier, nullif(contexts.speed, ''))
    end as speed,
    contexts.service_tier,
    if(contexts.inference_geo = 'us', 1.1, 1)::double as price_factor,
    contexts.skill,
    contexts.effort,
    contexts.version as claude_code_version,
    contexts.entrypoint,
    nullif(contexts.git_branch, '') as git_branch,
    contexts.read_id,
    contexts.file_id
from int_claude_contexts as contexts
left join platforms on contexts.context_id = platforms.context_id
left join int_claude_agents as agents on contexts.session_id = agents.session_id and contexts.agent_id = agents.agent_id
