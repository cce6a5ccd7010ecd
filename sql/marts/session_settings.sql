-- One row per session and kind of thread (the main one, or a type of subagent), with the settings that its log reveals.
-- schema: internal
with context_totals as (
    select
        context_id,
        count(*) as request_count,
        max(context_tokens) as peak_tokens,
        sum(cache_creation_tokens) as written_tokens,
        sum(cache_creation_1h_tokens) as written_1h_tokens
    from request_facts
    group by context_id
),

model_totals as (
    select
        owners.agent,
        owners.session_id,
        case when owners.is_sidechain then coalesce(owners.subagent_type, 'unknown') end as subagent_type,
        owners.model,
        min(owners.file_id) as file_id,
        sum(totals.request_count) as request_count,
        max(totals.peak_tokens) as peak_tokens,
        sum(totals.written_tokens) as written_tokens,
        sum(totals.written_1h_tokens) as written_1h_tokens
    from context_totals as totals
    inner join all_contexts as owners on totals.context_id = owners.context_id
    where owners.subagent_type is distinct from 'auxiliary'
    group by all
),

-- A subagent's compaction is among its session's events too, and can be at a lower size.
compactions as (
    select agent, session_id, max(tokens_before) as compaction_tokens from events
    where type = 'compaction' and compaction_trigger is distinct from 'manual'
    group by agent, session_id
)

select
    agent,
    session_id,
    subagent_type,  -- Null for the main thread.
    arg_min(model, (-request_count, model)) as model,  -- The model of most requests.
    case
        when 2 * sum(written_1h_tokens) > sum(written_tokens) then '1 hour'
        when sum(written_tokens) > 0 then '5 minutes'
    end as cache_lifetime,  -- That of most cache writes.
    max(peak_tokens) as peak_tokens,  -- The largest context.
    any_value(compaction_tokens) as compaction_tokens,  -- The largest context that the session compacted by itself.
    min(file_id) as file_id
from model_totals
left join compactions using (agent, session_id)
group by agent, session_id, subagent_type
