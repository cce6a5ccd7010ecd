-- One row per context: the attributes that a sequence of requests shares, or those of a summary. `requests` and
-- `tool_calls` take their text columns from here.
-- key: context_id
with details as (
    -- A log's context takes a value from telemetry only if all of its requests have the same one.
    select
        log_context_id,
        if(min(query_source) = max(query_source), min(query_source), null) as query_source,
        if(min(effort) = max(effort), min(effort), null) as effort,
        bool_and(is_subscription is true) as is_subscription
    from all_request_details
    group by log_context_id
),

-- A session belongs to its first account by name. After another login, its requests are that account's.
other_accounts as (
    select context_id, coalesce(get_configured_name('named_people', lower(account)), lower(account)) as person
    from all_contexts
    where contains(account, '@')
    qualify lower(account) <> min(lower(account)) over (partition by agent, session_id)
),

attributed_contexts as (
    select
        contexts.* exclude (mirrored_session_id) replace (
            coalesce(contexts.source_type, 'log') as source_type,
            coalesce(contexts.query_source, details.query_source) as query_source,
            coalesce(contexts.effort, details.effort) as effort,
            coalesce(contexts.is_subscription, details.is_subscription) as is_subscription
        ),
        sessions.project,
        sessions.repository,
        sessions.git_remote,
        sessions.task,
        sessions.outcome as session_outcome,  -- The outcome that was supplied for the session.
        sessions.surface,
        sessions.machine,
        coalesce(other_accounts.person, sessions.person) as person,
        if(other_accounts.person is null, sessions.team, get_team(other_accounts.person)) as team
    from all_contexts as contexts
    left join int_sessions as sessions on contexts.agent = sessions.agent and contexts.session_id = sessions.session_id
    left join other_accounts on contexts.context_id = other_accounts.context_id
    left join details on contexts.context_id = details.log_context_id
    union all by name
    select
        context_id, agent, session_id, model, claude_code_version, entrypoint, project, repository, git_remote, task,
        outcome as session_outcome, surface, machine, person, team, read_id, file_id, 'summary' as source_type
    from summaries
)

select
    * exclude (platform, is_subscription),
    coalesce(platform, get_billing_provider(provider, model)) as billing_provider,  -- Who charges, such as `anthropic` or `aws`.
    get_discount_rate(billing_provider) as discount_rate,  -- The config's discount for it. Null if the config has none at all.
    is_subscription is true or is_on_seat(billing_provider, [person, team, machine, agent])
        as is_subscription  -- A plan paid for it, according to the log or to the config's `seats`.
from attributed_contexts
