-- One row per run, as used by schedules, findings and regressions: an attempt of `runtally run` with its sessions,
-- another attempt that has no session, or any other session that has activity or an outcome.
with attempt_sessions as (
    select
        *,
        count(*) over (partition by session_id) = 1 as is_only_attempt
    from (
        select attempt_id, unnest(session_ids) as session_id from attempts
        where source = 'run'
    )
),

session_totals as (
    select
        attempt_sessions.attempt_id,
        arg_max(sessions, (sessions.cost_usd is not null, sessions.cost_usd, sessions.session_id)) as main_session,
        bool_and(attempt_sessions.is_only_attempt) as owns_sessions,
        sum(columns('^(turns|total_tokens|output_tokens|tool_errors|denied_calls|unpriced_turns)$'))::bigint,
        sum(columns('_usd$')),
        bool_or(sessions.output_is_partial) as output_is_partial,
        bool_or(sessions.cost_is_partial) as cost_is_partial
    from attempt_sessions
    inner join sessions on attempt_sessions.session_id = sessions.session_id
    group by attempt_sessions.attempt_id
),

-- A session that was resumed can be split only by the requests that its attempts' records list.
attempt_requests as (
    select attempts.attempt_id, attempts.usage_is_partial, unnest(attempts.request_ids) as request_id
    from all_attempts as attempts
    inner join session_totals on attempts.attempt_id = session_totals.attempt_id
    where attempts.is_resumed_log or not session_totals.owns_sessions
),

call_counts as (
    select
        request_id,
        count(*) filter (where has_failed) as tool_errors,
        count(*) filter (where outcome = 'denied') as denied_calls
    from tool_call_facts
    semi join attempt_requests using (request_id)
    group by request_id
),

request_totals as (
    select
        attempt_requests.attempt_id,
        count(*) as turns,
        count(*) - count(requests.cost_usd) as unpriced_turns,
        sum(requests.total_tokens)::bigint as total_tokens,
        sum(requests.output_tokens)::bigint as output_tokens,
        coalesce(sum(call_counts.tool_errors), 0)::bigint as tool_errors,
        coalesce(sum(call_counts.denied_calls), 0)::bigint as denied_calls,
        round(sum(columns('^(cost|output|start|replies|tool_results|prompts|cache_misses)_usd$')), 8),
        bool_or(attempt_requests.usage_is_partial or requests.output_is_partial) as output_is_partial,
        bool_or(attempt_requests.usage_is_partial or requests.output_is_partial or requests.cost_usd is null) as cost_is_partial
    from attempt_requests
    inner join request_facts as requests on attempt_requests.request_id = requests.request_id
    left join call_counts on attempt_requests.request_id = call_counts.request_id
    group by attempt_requests.attempt_id
),

-- The figures of each attempt whose share of its sessions is known.
totals as (
    select * from request_totals
    union all by name
    select * exclude (main_session, owns_sessions) from session_totals
    where
        owns_sessions and attempt_id not in (
            select all_attempts.attempt_id from all_attempts
            where all_attempts.is_resumed_log
        )
),

summary_costs as (
    select context_id, cost_usd as summary_cost, cost_is_partial from summaries
),

runs as (
    select
        *,
        session_id as run_id,
        source = 'run_record' and tokens_are_partial as is_cut_short
    from sessions
    where
        session_id not in (select attempt_sessions.session_id from attempt_sessions)
        and (turns is distinct from 0 or coalesce(task, outcome, ending) is not null)
    union all by name
    select
        coalesce(attempts.attempt_id, attempts.sdk_session_id, attempts.run_id) as run_id,
        owned.main_session.session_id,
        attempts.source,
        attempts.stage as task,
        attempts.retry_index,
        digest_key((if(attempts.source = 'run', null, attempts.session_id), attempts.run_id, attempts.stage)) as retry_group,
        if(attempts.outcome = 'succeeded' and owned.owns_sessions, owned.main_session.outcome, attempts.outcome) as outcome,
        attempts.exit_code,
        attempts.due_to_end_at,
        if(owned.owns_sessions, owned.main_session.ending, null) as ending,
        coalesce(if(owned.owns_sessions, owned.main_session.final_error, null), attempts.error_type) as final_error,
        coalesce(owned.main_session.project, attempts.project) as project,
        coalesce(owned.main_session.repository, attempts.repository) as repository,
        attempts.machine,
        coalesce(attempts.person, owned.main_session.person) as person,
        if(attempts.person is null, owned.main_session.team, attempts.team) as team,
        coalesce(owned.main_session.agent, attempts.agent) as agent,
        coalesce(owned.main_session.surface, if(attempts.source = 'export', 'ad-sdlc', null)) as surface,
        coalesce(owned.main_session.model, attempts.model_id) as model,
        coalesce(owned.main_session.claude_code_version, attempts.claude_code_version) as claude_code_version,
        true as is_unattended,
        attempts.started_at,
        attempts.ended_at,
        attempts.duration_ms,
        totals.attempt_id is not null as has_totals,
        if(has_totals, totals.turns, attempts.turn_count) as turns,
        if(has_totals, totals.total_tokens, attempts.total_tokens) as total_tokens,
        if(has_totals, totals.output_tokens, attempts.output_tokens) as output_tokens,
        if(has_totals, totals.cost_usd, coalesce(costs.summary_cost, attempts.cost_usd)) as cost_usd,
        if(has_totals, totals.cost_is_partial, coalesce(costs.cost_is_partial, attempts.usage_is_partial))
            as cost_is_partial,
        if(has_totals, totals.denied_calls, attempts.permission_denials) as denied_calls,
        if(has_totals, totals.output_is_partial, attempts.usage_is_partial) as output_is_partial,
        if(owned.owns_sessions, owned.main_session.lower_bound_share, attempts.usage_is_partial::integer) as lower_bound_share,
        not has_totals and attempts.usage_is_partial as is_cut_short,
        if(owned.owns_sessions, owned.main_session.cold_start_model, null) as cold_start_model,
        if(owned.owns_sessions, owned.main_session.cold_start_context_total, null) as cold_start_context_total,
        totals.* exclude (
            attempt_id, turns, total_tokens, output_tokens, cost_usd, cost_is_partial, denied_calls, output_is_partial
        ),
        attempts.read_id,
        attempts.file_id,
        list_concat(attempts.read_ids, owned.main_session.read_ids) as read_ids
    from attempts
    left join session_totals as owned on attempts.source = 'run' and attempts.attempt_id = owned.attempt_id
    left join totals on attempts.source = 'run' and attempts.attempt_id = totals.attempt_id
    left join summary_costs as costs
        on costs.context_id = digest_key((attempts.session_id, attempts.run_id, attempts.stage, attempts.retry_index))
    where
        attempts.source = 'run'
        or (
            attempts.execution is distinct from 'recovered'
            and not exists (
                select 1 from sessions
                where sessions.session_id = attempts.sdk_session_id
            )
        )
)

select
    run_id,  -- Its session's id, or its attempt's.
    session_id,  -- Its session; of several, the one with the highest cost. Null if it has none.
    source,  -- `transcript`, `run_record`, `run`, `export` or `stream`.
    task,
    coalesce(retry_index, 0) as retry_index,
    coalesce(retry_group, digest_key(run_id)) as retry_group,  -- The same for an attempt and its retries.
    outcome,  -- As it was supplied or recorded.
    coalesce(
        regexp_matches(lower(outcome), '^(fail|error|timed?[ _-]?out|cancel|crash|abort|killed)') or ending = 'api_error', false
    ) as has_failed,  -- By its outcome, or because its last turn ended in an API error.
    exit_code,
    ending,
    final_error,  -- The error that ended it, as a code.
    denied_calls,
    is_unattended or task is not null as is_unattended,
    project,
    repository,
    machine,
    person,
    team,
    agent,  -- The agent's program, such as `claude_code` or `codex`.
    surface,
    model,
    claude_code_version,  -- The version of the agent's program that it started with.
    started_at,
    ended_at,  -- Its latest timestamp, in UTC.
    due_to_end_at,
    duration_ms,
    turns,
    total_tokens,
    output_tokens,
    cost_usd,  -- The list-price estimate of its sessions, or else as in `summaries`.
    cost_is_partial,
    columns('^(output|start|replies|tool_results|prompts|cache_misses)_usd$'),
    tool_errors,
    unpriced_turns,
    output_is_partial,
    lower_bound_share,
    is_cut_short,  -- `turns` and `duration_ms` are lower bounds too.
    cold_start_model,
    cold_start_context_total,
    (
        select loaded_at from lake_reads
        where read_id = runs.read_id
    ) as loaded_at,  -- The fallback time for a run without timestamps.
    runs.read_id,
    runs.file_id,
    runs.read_ids  -- All reads that describe it.
from runs
