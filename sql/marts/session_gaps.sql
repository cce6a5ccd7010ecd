-- One row per gap: usage that a session is known to have, but that is in no request. `figures` lists the affected
-- figures; if it is null, they follow from `kind`.
-- schema: internal
with incomplete_files as (
    select file_id from int_reads
    where (is_cut and is_current) or lacks = 'damaged'
),

excess_usage as (
    select
        usage.agent,
        usage.session_id,
        list_filter([
            if(agent_totals.input_tokens > usage.input_tokens, 'input', null),
            if(agent_totals.output_tokens > usage.output_tokens, 'output', null),
            if(agent_totals.cache_creation_tokens > usage.cache_creation_tokens, 'cache_creation', null),
            if(agent_totals.cache_read_tokens > usage.cache_read_tokens, 'cache_read', null)
        ], lambda token_type: token_type is not null) as token_types,
        -- The agent's prices differ slightly from the list's, so cost is compared only if its total has no token counts.
        agent_totals.output_tokens is null and agent_totals.cost_usd > 1.01 * usage.cost_usd + 0.01 as has_excess_cost
    from session_usage as usage
    inner join all_summaries as agent_totals on usage.session_id = agent_totals.session_id and agent_totals.is_agent_total
),

gaps as (
    select agent, session_id, 'missing_subagent' as kind, launched_at as occurred_at, subagent_type, context_id
    from subagents
    where not has_record
    union all by name
    select distinct agent, session_id, 'cut_file' as kind
    from (select agent, session_id, unnest(get_file_ids(locations)) as file_id from int_sessions)
    where file_id in (select incomplete_files.file_id from incomplete_files)
    union all by name
    select agent, session_id, 'merged_responses' as kind from session_usage
    where may_be_several
    union all by name
    select
        agent, session_id, 'unlogged_spend' as kind,
        list_concat(token_types, if(len(token_types) > 0, ['tokens'], []), ['cost']) as figures
    from excess_usage
    where len(token_types) > 0 or has_excess_cost
    union all by name
    select agent, session_id, 'no_log' as kind from int_sessions
    where source <> 'transcript'
    union all by name
    select * replace (coalesce(figures, get_gap_figures()) as figures) from all_gaps
)

select
    gaps.* exclude (precedence, locations)
    replace (
        coalesce(gaps.occurred_at, if(gaps.kind = 'no_log', sessions.started_at, sessions.ended_at)) as occurred_at,
        coalesce(gaps.version, sessions.claude_code_version) as version
    ),
    list_min(get_read_ids(coalesce(sessions.locations, gaps.locations))) as read_id,
    list_min(get_file_ids(coalesce(sessions.locations, gaps.locations))) as file_id,
    get_read_ids(coalesce(sessions.locations, gaps.locations)) as read_ids
from gaps
left join int_sessions as sessions on gaps.agent = sessions.agent and gaps.session_id = sessions.session_id
where
    (sessions.session_id is not null or gaps.locations is not null)
    and (gaps.precedence is null or gaps.precedence = sessions.precedence)
    -- A fork's running total includes its parent's usage.
    and (gaps.kind is distinct from 'unlogged_spend' or sessions.is_fork is not true)
