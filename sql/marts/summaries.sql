-- One row per run whose spend is known only from a summary: an attempt, a stream or a run record, of a session that has
-- no log. Each session counts from one source. These rows and `requests` add up to the total cost.
-- key: context_id
-- empty without: int_selected_summaries
with shared_sessions as (
    -- An attempt with several sessions counts for what their logs and summaries do not explain.
    select context_id as attempt_key, unnest(session_ids) as session_id from int_selected_summaries
    where len(session_ids) > 1
),

known_usage as (
    select all_contexts.session_id, request_facts.* from request_facts
    inner join all_contexts on request_facts.context_id = all_contexts.context_id
    union all by name
    select * from int_selected_summaries
    where len(session_ids) = 1
),

explained_usage as (
    select
        shared_sessions.attempt_key,
        sum(columns('^((input|output|cache_creation|cache_read)_tokens|cost_usd)$'))
    from shared_sessions
    inner join known_usage on shared_sessions.session_id = known_usage.session_id
    group by shared_sessions.attempt_key
),

own_usage as (
    select
        usage.* replace (
            clamp_to_zero(usage.input_tokens - coalesce(explained.input_tokens, 0))::bigint as input_tokens,
            clamp_to_zero(usage.output_tokens - coalesce(explained.output_tokens, 0))::bigint as output_tokens,
            clamp_to_zero(usage.cache_creation_tokens - coalesce(explained.cache_creation_tokens, 0))::bigint
                as cache_creation_tokens,
            clamp_to_zero(usage.cache_read_tokens - coalesce(explained.cache_read_tokens, 0))::bigint as cache_read_tokens,
            clamp_to_zero(usage.cost_usd - coalesce(explained.cost_usd, 0)) as cost_usd,
            usage.usage_is_partial is true or explained.attempt_key is not null as usage_is_partial
        )
    from int_selected_summaries as usage
    left join explained_usage as explained on usage.context_id = explained.attempt_key
    where
        len(usage.session_ids) <= 1 or usage.context_id in (
            select shared_sessions.attempt_key from shared_sessions
            anti join all_sessions on shared_sessions.session_id = all_sessions.session_id
        )
)

select
    usage.session_id,  -- Its session; the attempt's id if it has none or several.
    usage.source,  -- `run`, `stream`, `export` or `run_record`.
    coalesce(usage.agent, sessions.agent) as agent,
    coalesce(usage.task, sessions.task) as task,
    coalesce(sessions.outcome, usage.outcome) as outcome,  -- As it was supplied or recorded.
    coalesce(usage.project, sessions.project) as project,
    coalesce(usage.repository, sessions.repository) as repository,
    coalesce(usage.git_remote, sessions.git_remote) as git_remote,
    coalesce(sessions.surface, usage.surface) as surface,
    sessions.entrypoint,
    usage.machine,
    usage.person,  -- The config's name for the input or the machine.
    get_team(usage.person) as team,  -- The team in which the config lists `person`.
    usage.model,  -- The main model.
    usage.claude_code_version,
    usage.known_start as started_at,  -- When it started, in UTC. Null if it has no timestamp.
    if(usage.known_start is null, usage.modified_at, null) as file_modified_at,  -- Set only if it has no timestamp.
    usage.input_tokens,  -- Uncached input.
    usage.output_tokens,  -- Output.
    usage.cache_creation_tokens,  -- Written to the cache.
    usage.cache_read_tokens,  -- Read from the cache.
    try(
        sum_tokens(usage.input_tokens, usage.cache_creation_tokens, usage.cache_read_tokens, usage.output_tokens)
    ) as total_tokens,  -- The sum of the four token counts.
    round(usage.cost_usd, 10) as cost_usd,  -- The agent's own figure, or else its tokens at its model's price.
    round(usage.cost_usd, 10) * (1 - get_discount_rate(get_billing_provider(null::varchar, usage.model)))
        as discounted_cost_usd,  -- After the discount of its model's provider; null if the config has no discounts.
    usage.usage_is_partial,  -- Its tokens are a lower bound.
    usage.usage_is_partial or (usage.reported_usd is null and usage.total_tokens is distinct from 0)
        as cost_is_partial,  -- Its cost is a lower bound: its usage is partial, or was priced from tokens.
    usage.context_id,  -- Its row in `contexts`.
    list_min(usage.read_ids) as read_id,  -- One of its reads; see `reads`.
    usage.file_id,  -- Version of the file that it came from; see `files`.
    usage.read_ids  -- All reads that describe it.
from own_usage as usage
left join int_sessions as sessions on usage.session_id = sessions.session_id
