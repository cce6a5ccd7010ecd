-- One row per session. Its figures come from its log, or from its run record when there is no log.
-- key: agent, session_id
with call_counts as (
    select
        owners.agent,
        owners.session_id,
        count(*) as tool_calls,
        count(calls.is_error) as tool_results,
        count(*) filter (where calls.has_failed) as tool_errors,
        count(*) filter (where calls.outcome = 'denied') as denied_calls,
        max(calls.called_at) filter (where not owners.is_sidechain and not calls.has_result) as unanswered_at,
        max(calls.called_at) filter (where not owners.is_sidechain and calls.outcome = 'denied') as denied_at,
        max(calls.called_at) filter (where not owners.is_sidechain and calls.has_failed is not null) as executed_at
    from tool_call_facts as calls
    inner join contexts as owners on calls.context_id = owners.context_id
    group by owners.agent, owners.session_id
),

subagent_counts as (
    select
        agent,
        session_id,
        count(*) as subagents_launched,
        count(*) filter (where not has_record) as subagents_missing
    from subagents
    group by agent, session_id
),

-- No interval within a quarter hour exceeds `get_max_idle_ms()`, so rollup rows are precise enough.
periods as (
    select
        owners.agent,
        owners.session_id,
        min(rollups.first_at) as first_at,
        max(rollups.last_at) as last_at
    from spend as rollups
    inner join contexts as owners on rollups.context_id = owners.context_id
    where rollups.period_start is not null
    group by owners.agent, owners.session_id, rollups.period_start
),

intervals as (
    select
        periods.agent,
        periods.session_id,
        get_elapsed_ms(periods.first_at, periods.last_at) as within_ms,
        get_elapsed_ms(coalesce(lag(periods.last_at) over session, sessions.started_at), periods.first_at) as before_ms,
        case when lead(periods.first_at) over session is null then get_elapsed_ms(periods.last_at, sessions.ended_at) end
            as after_ms
    from periods
    inner join int_sessions as sessions on periods.agent = sessions.agent and periods.session_id = sessions.session_id
    where periods.last_at >= sessions.started_at
    window session as (partition by periods.agent, periods.session_id order by periods.first_at)
),

active_times as (
    select
        agent,
        session_id,
        sum(
            within_ms + if(before_ms <= get_max_idle_ms(), before_ms, 0) + if(after_ms <= get_max_idle_ms(), after_ms, 0)
        )::bigint as active_ms
    from intervals
    group by agent, session_id
),

gaps as (
    select
        agent,
        session_id,
        bool_or(figures is null or list_contains(figures, 'requests')) as has_missing_requests,
        bool_or(figures is null or list_contains(figures, 'tool_calls')) as has_missing_tool_calls,
        flatten(list(figures) filter (where list_has_any(figures, ['tokens', 'cost']) is not false)) as figures
    from session_gaps
    group by agent, session_id
),

logged_sessions as (
    select
        sessions.*,
        usage.* exclude (agent, session_id, turns, total_tokens),
        coalesce(usage.turns, 0) as turns,
        coalesce(call_counts.tool_calls, 0) as tool_calls,
        coalesce(call_counts.tool_results, 0) as tool_results,
        coalesce(call_counts.tool_errors, 0) as tool_errors,
        coalesce(call_counts.denied_calls, 0) as denied_calls,
        coalesce(subagent_counts.subagents_launched, 0) as subagents_launched,
        coalesce(subagent_counts.subagents_missing, 0) as subagents_missing,
        case
            when sessions.final_error is not null then 'api_error'
            when call_counts.unanswered_at >= usage.last_turn_at then 'unanswered_call'
            when call_counts.denied_at >= coalesce(call_counts.executed_at, call_counts.denied_at) then 'denied_call'
        end as ending,
        cold_starts.* exclude (agent, session_id, claude_code_version),
        cold_starts.claude_code_version as first_version,
        active_times.active_ms,
        gaps.has_missing_requests is true as turns_are_partial,
        gaps.has_missing_tool_calls is true as tool_calls_are_partial,
        turns_are_partial or coalesce(usage.unmeasured_turns, 0) > 0 as all_figures_are_partial,
        all_figures_are_partial or gaps.figures is not null as tokens_are_partial,
        case
            when not all_figures_are_partial and gaps.figures is not null
                then list_filter(get_gap_figures(), lambda figure: list_contains(gaps.figures, figure))
        end as only_short_in,
        usage.partial_turns > 0 as output_is_partial,
        (usage.partial_turns + usage.unmeasured_turns + coalesce(subagent_counts.subagents_missing, 0))
        / nullif(usage.turns + coalesce(subagent_counts.subagents_missing, 0), 0) as lower_bound_share
    from int_sessions as sessions
    left join session_usage as usage on sessions.agent = usage.agent and sessions.session_id = usage.session_id
    left join call_counts on sessions.agent = call_counts.agent and sessions.session_id = call_counts.session_id
    left join subagent_counts on sessions.agent = subagent_counts.agent and sessions.session_id = subagent_counts.session_id
    left join gaps on sessions.agent = gaps.agent and sessions.session_id = gaps.session_id
    left join active_times on sessions.agent = active_times.agent and sessions.session_id = active_times.session_id
    left join int_cold_starts as cold_starts
        on sessions.agent = cold_starts.agent and sessions.session_id = cold_starts.session_id
    where sessions.source = 'transcript'
),

summary_costs as (
    select
        session_id,
        sum(cost_usd) as cost_usd,
        bool_or(cost_is_partial or cost_usd is null) as cost_is_partial
    from summaries
    group by session_id
),

combined_sessions as (
    select * from logged_sessions
    union all by name
    select
        sessions.*,
        summaries.* exclude (
            session_id, source, agent, surface, entrypoint, machine, started_at, ended_at, locations, cost_usd
        ),
        costs.cost_usd,
        costs.cost_is_partial,
        summaries.model as cold_start_model,
        summaries.tokens_are_partial as turns_are_partial,
        summaries.tokens_are_partial::integer as lower_bound_share
    from int_sessions as sessions
    inner join all_summaries as summaries on sessions.session_id = summaries.session_id and sessions.source = summaries.source
    left join summary_costs as costs on sessions.session_id = costs.session_id
)

select
    session_id,
    agent,
    source,  -- Where the figures come from: `transcript` (the agent's own log or telemetry) or `run_record`.
    task,
    outcome,  -- From `runtally run`, a run record or an export's attempt. Never guessed.
    ending,  -- How its log ends, if abnormally: `api_error`, `unanswered_call` or `denied_call`.
    final_error,
    project,
    repository,
    git_remote,
    git_branch,
    entrypoint,
    surface,
    coalesce(is_unattended, false) as is_unattended,
    machine,
    person,
    team,
    model,
    coalesce(first_version, claude_code_version) as claude_code_version,
    first_seen_at,
    started_at,
    ended_at,
    coalesce(duration_ms, get_elapsed_ms(started_at, ended_at)) as duration_ms,  -- From start to end, idle time included.
    active_ms,  -- `duration_ms` without idle intervals of over 15 minutes between its requests.
    turns,  -- Requests that it owns. If 0, it is excluded from per-session usage metrics.
    tool_calls,  -- Tool calls that it owns.
    tool_results,  -- Tool calls with a result.
    tool_errors,  -- Tool calls that ran and failed.
    denied_calls,  -- Tool calls that a permission rule or mode denied.
    input_tokens,  -- Uncached input.
    output_tokens,  -- Output, thinking included.
    cache_creation_tokens,  -- Written to the cache.
    cache_read_tokens,  -- Read from the cache.
    thinking_tokens,  -- The part of output that was thinking.
    sum_tokens(
        input_tokens, cache_creation_tokens, cache_read_tokens, output_tokens
    ) as total_tokens,  -- The sum of the four token counts.
    round(cost_usd, 8) as cost_usd,  -- List-price estimate of its priced requests. Without a log, the cost of its `summaries`.
    round(columns('^(output|start|replies|tool_results|prompts|cache_misses|other)_usd$'), 8),
    turns_are_partial,  -- Some of its requests are known to be in no file.
    coalesce(tool_calls_are_partial, turns_are_partial) as tool_calls_are_partial,  -- The same, for tool calls.
    tokens_are_partial,  -- `turns_are_partial`, or some usage is missing, or the agent's own total is higher.
    only_short_in,  -- If only some figures are lower bounds, as when the agent's own total is higher, those figures.
    tokens_are_partial or coalesce(output_is_partial, false) as output_is_partial,  -- Tokens or a response are partial.
    coalesce(turns_without_thinking > 0, false) as thinking_is_partial,  -- Some turns did not report thinking.
    coalesce(
        cost_is_partial, tokens_are_partial or output_is_partial or unpriced_turns > 0, false
    ) as cost_is_partial,  -- `cost_usd` is a lower bound.
    unpriced_turns,  -- Requests without a cost.
    lower_bound_share,  -- The share of its turns and subagents whose usage is a lower bound or missing.
    subagents_launched,  -- Subagents that it launched.
    subagents_missing,  -- Launched subagents with no recorded request.
    cold_start_model,
    cold_start_tokens,
    cold_start_context_total,
    cold_start_prompt_tokens,
    cold_start_usd,
    list_min(get_read_ids(locations)) as read_id,  -- One of its reads; see `reads`.
    list_min(get_file_ids(locations)) as file_id,  -- Version of the file that it came from; see `files`.
    get_read_ids(locations) as read_ids,  -- All reads of its logs and run records.
    get_file_ids(locations) as file_ids  -- All of its logs and run records.
from combined_sessions
