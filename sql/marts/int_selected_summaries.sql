-- The summaries of sessions without a log, with their cost. Of the sources that describe one session, one is selected.
-- empty without: int_summary_candidates
with file_times as (
    select
        file_id,
        max(file_modified_at) as modified_at
    from lake_reads
    group by file_id
),

unlogged_usage as (  -- noqa: ST03
    -- A summary lacks the size of each prompt, the speed and the cache lifetime, so the lowest rates apply.
    select
        * exclude (cost_usd) replace (
            coalesce(model, min(model) over session) as model,
            coalesce(input_tokens, if(output_tokens is not null, 0, null)) as input_tokens
        ),
        try(sum_tokens(input_tokens, cache_creation_tokens, cache_read_tokens, output_tokens)) as total_tokens,
        if(cost_usd > 0 or total_tokens = 0, cost_usd, null) as reported_usd,
        coalesce(started_at, min(started_at) over session) as known_start,
        coalesce(known_start, modified_at) as requested_at,
        null::varchar as provider,
        'standard' as speed,
        1 as price_factor,
        0 as context_tokens,
        0 as cache_creation_1h_tokens,
        0 as web_searches
    from int_summary_candidates
    left join file_times using (file_id)
    where session_id not in (select all_sessions.session_id from all_sessions)
    window session as (partition by session_id)
),

priced_usage as (
    select
        * replace (coalesce(reported_usd, if(total_tokens = 0, 0, cost_usd)) as cost_usd),
        sum(total_tokens) over by_source as source_tokens,
        sum(coalesce(reported_usd, cost_usd)) over by_source as source_usd,
        count(reported_usd) over by_source > 0 as source_has_cost
    from price_usage('unlogged_usage', 'prices')
    window by_source as (partition by session_id, source_rank)
),

-- The agent's own figure is preferred, unless another source shows that it covers only a part of the session.
ranked_usage as (
    select
        *,
        coalesce(
            source_tokens > 1.1 * max(source_tokens) filter (where source_has_cost) over session
            and source_usd > max(source_usd) filter (where source_has_cost) over session, false
        ) as exceeds_own_figure
    from priced_usage
    window session as (partition by session_id)
)

select
    * replace (
        coalesce(agent, min(agent) over session) as agent,
        coalesce(task, arg_min(task, source_rank) over session) as task,
        coalesce(project, min(project) over session) as project,
        coalesce(repository, min(repository) over session) as repository,
        coalesce(git_remote, min(git_remote) over session) as git_remote,
        coalesce(machine, min(machine) over session) as machine,
        coalesce(person, min(person) over session) as person,
        if(len(session_ids) = 1, list_sort(list_distinct(flatten(list(read_ids) over session))), read_ids) as read_ids
    )
from ranked_usage
window session as (partition by session_id)
qualify len(session_ids) <> 1 or rank() over (
    session order by exceeds_own_figure desc, source_has_cost desc, source_tokens desc nulls last, source_rank asc
) = 1
