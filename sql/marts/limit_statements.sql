-- One row per window of a plan's limit as one read states it, and context whose requests that read charges to it. A
-- window spans many files, so query `limit_windows` or `limit_usage` instead.
-- empty without: all_limit_snapshots
with snapshots as (
    select *, hash(read_id, digest_key(session_id), limit_id, plan, window_minutes, resets_at) as statement_id
    from all_limit_snapshots
),

statements as (
    select
        statement_id, agent, session_id, limit_id, plan, window_minutes, resets_at, is_per_request, model_pattern,
        read_id, file_id,
        max(used_percent) as used_percent,
        min(used_percent) filter (where is_per_request) as first_used_percent,
        min(observed_at) filter (where used_percent >= 100) as exhausted_at,
        min(observed_at) as first_observed_at,
        max(observed_at) as last_observed_at
    from snapshots
    group by all
),

ranges as (
    select distinct on (file_id, observed_at, limit_id, window_minutes)
        statement_id,
        file_id,
        observed_at,
        resets_at - to_minutes(window_minutes + get_reset_tolerance_minutes()) as range_start,
        resets_at + to_minutes(get_reset_tolerance_minutes()) as range_end
    from snapshots
    where is_per_request
    order by file_id, observed_at, limit_id, window_minutes, resets_at, plan, read_id
),

observations as (
    select file_id, observed_at, max(range_start) as range_start from ranges
    group by file_id, observed_at
),

-- A request belongs to the next snapshot of its file, unless a window of that snapshot started after it.
observed_requests as (
    select
        requests.*,
        if(
            requests.requested_at >= later.range_start, later.observed_at, coalesce(earlier.observed_at, later.observed_at)
        ) as observed_at
    from (
        select * from request_facts
        where file_id in (select ranges.file_id from ranges)
    ) as requests
    asof left join observations as later on requests.file_id = later.file_id and requests.requested_at <= later.observed_at
    asof left join observations as earlier
        on requests.file_id = earlier.file_id and requests.requested_at > earlier.observed_at
),

usage as (
    select
        ranges.statement_id,
        requests.context_id,
        list_sort(list_distinct(flatten(list(coalesce(requests.read_ids, [requests.read_id]))))) as read_ids,
        count(*) as request_count,
        sum(requests.total_tokens)::bigint as total_tokens,
        sum(requests.cost_usd) as cost_usd,
        bool_or(requests.output_is_partial or requests.cost_usd is null) as cost_is_partial
    from observed_requests as requests
    inner join ranges on requests.file_id = ranges.file_id and requests.observed_at = ranges.observed_at
    where requests.requested_at between ranges.range_start and ranges.range_end
    group by ranges.statement_id, requests.context_id
),

owners as (
    select distinct on (session_id) session_id, machine, person, team
    from (
        select session_id, machine, person, team, 1 as precedence from int_sessions
        union all
        select session_id, machine, person, team, 2 as precedence from summaries
        union all
        select sdk_session_id, machine, person, team, 3 as precedence from attempts
    )
    order by session_id, precedence, machine, person
)

select
    statements.* exclude (
        statement_id, used_percent, first_used_percent, exhausted_at, first_observed_at, last_observed_at
    ),
    owners.* exclude (session_id),
    statements.used_percent,  -- The highest share of the limit that is stated, from 0 to 100.
    statements.first_used_percent,  -- The lowest, if every request states one: roughly what was used before these logs.
    statements.exhausted_at,  -- When 100% was first stated, in UTC.
    statements.first_observed_at,  -- When the window was first stated, in UTC. Null if no statement has a timestamp.
    statements.last_observed_at,  -- When it was last stated.
    usage.context_id,  -- The context of the requests; null if there are none.
    usage.request_count,  -- The requests that count against the window.
    usage.total_tokens,  -- Their tokens.
    usage.cost_usd,  -- Their cost at list prices; null if none has a price.
    usage.cost_is_partial,  -- `cost_usd` is a lower bound.
    usage.read_ids  -- All reads that contain a copy of the requests.
from statements
left join usage on statements.statement_id = usage.statement_id
left join owners on statements.session_id = owners.session_id
