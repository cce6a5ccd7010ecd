-- One row per session, with its project, person, task and outcome. A session without a log comes from its fallback summary.
-- key: agent, session_id
with duplicates as (
    select
        contexts.agent,
        contexts.session_id,
        bool_and(duplicates.is_selected is false) as is_mirror,
        list_distinct(flatten(list(duplicates.locations))) as locations
    from all_contexts as contexts
    semi join int_duplicate_contexts using (agent, session_id)
    left join int_duplicate_contexts as duplicates on contexts.context_id = duplicates.context_id
    group by contexts.agent, contexts.session_id
),

-- A resumed session can have another id in its log, which then owns all of the requests that telemetry reports.
renamed_sessions as (
    select session_id from all_request_details
    group by session_id
    having bool_and(coalesce(log_session_id <> session_id, false))
),

session_rows as (  -- noqa: ST03
    select
        sessions.* replace (
            max(sessions.ended_at) over session as ended_at,
            list_concat(flatten(list(sessions.locations) over session), duplicates.locations) as locations
        ),
        'transcript' as source
    from all_sessions as sessions
    left join duplicates on sessions.agent = duplicates.agent and sessions.session_id = duplicates.session_id
    anti join renamed_sessions
        on sessions.session_id = renamed_sessions.session_id and sessions.precedence = get_telemetry_precedence()
    where duplicates.is_mirror is not true
    window session as (partition by sessions.agent, sessions.session_id)
    qualify rank() over (session order by sessions.precedence asc nulls first) = 1
    union all by name
    select
        agent, session_id, source, surface, entrypoint, machine, started_at, ended_at, locations,
        started_at as first_seen_at,
        true as is_unattended
    from all_summaries
    where is_fallback and session_id not in (select all_sessions.session_id from all_sessions)
),

attributed_sessions as (  -- noqa: ST03
    select * from resolve_people('session_rows', 'int_attributed_files', 'int_reads')
),

accounts as (
    select agent, session_id, arg_min(lower(account), (not contains(account, '@'), lower(account))) as account
    from (
        select agent, session_id, account from all_contexts
        union all
        select distinct 'claude_code' as agent, log_session_id, account from all_request_details
    )
    where account is not null
    group by agent, session_id
),

sessions as (
    select
        resolved.* exclude (project, person),
        resolved.project,  -- The session's starting directory, without a worktree's part.
        coalesce(
            get_configured_name('named_people', accounts.account), resolved.person, accounts.account
        ) as person  -- The config's name for its account, input or machine, else the account.
    from resolve_directories('attributed_sessions', 'int_checkouts') as resolved
    left join accounts on resolved.agent = accounts.agent and resolved.session_id = accounts.session_id
),

label_candidates as (
    select * from all_labels
    union all by name
    select
        sessions.session_id,
        50 as precedence,
        arg_min(normalize_label(rules.name), rules.priority) as task
    from sessions
    inner join task_rules as rules
        on
            (
                rules.project is null
                or matches_directory(sessions.project, rules.project)
                or matches_directory(sessions.directory, rules.project)
            )
            and (rules.branch is null or lower(sessions.git_branch) glob lower(rules.branch))
            and (rules.entrypoint is null or lower(sessions.entrypoint) glob lower(rules.entrypoint))
    group by sessions.session_id
),

labels as (
    select
        session_id,
        arg_min(task, (precedence, task)) as task,  -- From `runtally run`, a run record, an export's stage or your rules.
        arg_min(outcome, (precedence, outcome)) as outcome,
        arg_min(repository, (precedence, repository)) as repository,
        arg_min(git_remote, (precedence, git_remote)) as git_remote
    from label_candidates
    group by session_id
)

select
    sessions.* exclude (known_repository, repository, git_remote)
    replace (list_distinct(list_concat(sessions.locations, summaries.locations)) as locations),
    coalesce(
        sessions.known_repository, labels.repository, sessions.repository
    ) as repository,  -- The config's name, else the last part of the remote, the checkout's top directory or `project`.
    coalesce(sessions.git_remote, labels.git_remote) as git_remote,  -- The remote, as `owner/name`.
    get_team(sessions.person) as team,  -- The team in which the config lists `person`.
    labels.task,
    labels.outcome
from sessions
left join labels on sessions.session_id = labels.session_id
left join all_summaries as summaries on sessions.session_id = summaries.session_id and summaries.is_fallback
