-- One row per window of a plan's limit and part of the usage in it, with the columns of `limit_windows` that describe the
-- window. A row without usage is a session that only states the window.
-- materialized: view
with accounts as (
    select
        *,
        -- No log names its account. Old versions of Codex state 299 minutes for 300.
        hash(agent, md5(coalesce(person, machine)), md5(limit_id), round(window_minutes / 5)) as series_id,
        -- The stated reset time varies by seconds, and by minutes before the window's first request has ended.
        (resets_at - lag(resets_at) over (partition by series_id order by resets_at) > interval 5 minute) is not false as is_first
    from limit_statements
),

clusters as (
    select *, max(resets_at) filter (where is_first) over (partition by series_id order by resets_at) as first_reset_at
    from accounts
),

statements as (
    select
        *,
        hash(series_id, first_reset_at, coalesce(plan, max(plan) over (partition by series_id, first_reset_at))) as window_id
    from clusters
),

windows as (
    select
        window_id,  -- Identifies the window within this database.
        any_value(agent) as agent,
        any_value(person) as person,  -- The account's person. Windows are by machine where that is unknown.
        any_value(team) as team,
        case when min(machine) = max(machine) then min(machine) end as machine,  -- Null if several machines state it.
        any_value(limit_id) as limit_id,
        max(plan) as plan,
        max(window_minutes) as window_minutes,
        arg_max(resets_at, (coalesce(last_observed_at, '-infinity'), resets_at)) as resets_at,  -- Its end as last stated, in UTC.
        max(used_percent) as used_percent,
        min(first_used_percent) as first_used_percent,
        min(exhausted_at) as exhausted_at,
        min(first_observed_at) as first_observed_at,
        max(last_observed_at) as last_observed_at,
        any_value(model_pattern) as model_pattern
    from statements
    group by window_id
),

-- The windows that all usage of their account counts against, once for each day. The day keeps the join below linear.
window_days as (
    select
        window_id,
        agent,
        coalesce(person, machine) as account,
        model_pattern,
        resets_at - to_minutes(window_minutes) as starts_at,
        resets_at,
        unnest(generate_series(date_trunc('day', starts_at), resets_at, interval 1 day)) as day
    from windows
    where model_pattern is not null
),

work as (
    select
        agent, session_id, context_id, model, machine, person, requested_at as occurred_at, 1 as request_count,
        total_tokens, cost_usd, output_is_partial or cost_usd is null as cost_is_partial, read_id, read_ids
    from requests
    union all by name
    select
        summaries.agent, summaries.session_id, summaries.context_id, summaries.model, summaries.machine, summaries.person,
        -- A stream without timestamps falls in the earliest window that it states.
        coalesce(summaries.started_at, (
            select min(limit_statements.resets_at) - interval 1 second from limit_statements
            where limit_statements.session_id = summaries.session_id
        )) as occurred_at,
        summaries.total_tokens, summaries.cost_usd, summaries.cost_is_partial or summaries.cost_usd is null as cost_is_partial,
        summaries.read_id, summaries.read_ids
    from summaries
),

usage as (
    select
        window_id, session_id, context_id, request_count, total_tokens, cost_usd, cost_is_partial, read_id, read_ids
    from statements
    union all
    select
        window_days.window_id,
        work.session_id,
        work.context_id,
        sum(work.request_count)::bigint as request_count,
        sum(work.total_tokens)::bigint as total_tokens,
        sum(work.cost_usd) as cost_usd,
        bool_or(work.cost_is_partial) as cost_is_partial,
        work.read_id,
        work.read_ids
    from work
    inner join window_days
        on
            work.agent = window_days.agent and coalesce(work.person, work.machine) = window_days.account
            and date_trunc('day', work.occurred_at) = window_days.day
    where
        work.occurred_at >= window_days.starts_at and work.occurred_at < window_days.resets_at
        and contains(coalesce(work.model, ''), window_days.model_pattern)
    group by all
)

select
    windows.* exclude (model_pattern),
    usage.* exclude (window_id)
from windows
inner join usage on windows.window_id = usage.window_id
