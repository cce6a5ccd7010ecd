-- One row per session that owns a request, with the totals of its requests.
-- schema: internal
-- materialized: view
with model_totals as (
    select
        owners.agent,
        owners.session_id,
        owners.model,
        owners.is_sidechain or owners.subagent_type is not distinct from 'auxiliary' as is_outside_main_thread,
        coalesce(sum(rollups.member_count) filter (where not rollups.is_advisor), 0) as turns,
        sum(rollups.member_count) filter (where not rollups.is_advisor and rollups.output_is_partial) as partial_turns,
        sum(rollups.member_count) filter (where not rollups.is_advisor and rollups.output_tokens is null) as unmeasured_turns,
        sum(rollups.member_count) filter (where not rollups.is_advisor and rollups.cost_usd is null) as unpriced_turns,
        sum(rollups.member_count) filter (where not rollups.is_advisor and rollups.thinking_tokens is null)
            as turns_without_thinking,
        sum(columns('^(input|output|cache_creation|cache_read|thinking|total)_tokens$')),
        sum(columns('^(cost|output|start|replies|tool_results|prompts|cache_misses|other)_usd$')),
        bool_or(rollups.may_be_several) as may_be_several,
        max(rollups.last_at) filter (where not is_outside_main_thread) as last_turn_at
    from spend as rollups
    inner join contexts as owners on rollups.context_id = owners.context_id
    where not rollups.is_summary
    group by all
)

select
    agent,
    session_id,
    arg_min(model, (is_outside_main_thread, -turns, model)) as model,  -- The model of most main-thread turns.
    coalesce(sum(columns('turns')), 0)::bigint,
    sum(columns('_tokens$'))::bigint,
    sum(columns('_usd$')),
    bool_or(may_be_several) as may_be_several,
    max(last_turn_at) as last_turn_at
from model_totals
group by agent, session_id
