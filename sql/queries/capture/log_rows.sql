-- One row per row of a shape, after the counting rules, for the `log` of an attempt record. The columns are those of
-- `lake_run_log_rows`, and a flag whose null means false is null then. Requests keep their order.
with owners as (
    select context_id, session_id from all_contexts
),

shape_rows as (
    select
        'session' as shape,
        session_id,
        agent, directory, repository, git_remote, git_branch, entrypoint, surface, claude_code_version,
        is_unattended, is_fork, has_implicit_cache, first_seen_at, started_at, ended_at,
        final_error as error_type,
        first_prompt.input as input_tokens,
        first_prompt.cache_creation as cache_creation_tokens,
        first_prompt.cache_read as cache_read_tokens
    from int_sessions
    union all by name
    select
        'context' as shape,
        * exclude (mirrored_session_id, account, source_type, query_source, read_id, file_id)
    from all_contexts
    union all by name
    select
        'request' as shape,
        owners.session_id,
        requests.request_id as row_id,
        requests.requested_at as occurred_at,
        requests.* exclude (request_id, requested_at, locations)
        replace (nullif(requests.usage_context_id, requests.context_id) as usage_context_id)
    from int_requests as requests
    inner join owners on requests.context_id = owners.context_id
    union all by name
    select
        'iteration' as shape,
        owners.session_id,
        concat_ws(':', requests.request_id, iterations.iteration) as row_id,
        requests.requested_at as occurred_at,
        requests.request_id,
        requests.is_inherited,
        iterations.*
    from all_iterations as iterations
    inner join int_requests as requests on iterations.request_key = requests.request_key
    inner join owners on requests.context_id = owners.context_id
    union all by name
    select
        'tool_call' as shape,
        owners.session_id,
        concat_ws(':', coalesce(calls.request_id, owners.session_id), calls.tool_use_id) as row_id,
        calls.called_at as occurred_at,
        requests.is_inherited,
        calls.* exclude (call_key, called_at, mcp_server, read_id, file_id, locations)
    from int_tool_calls as calls
    inner join owners on calls.context_id = owners.context_id
    left join int_requests as requests on calls.request_key = requests.request_key
    union all by name
    select
        'subagent' as shape,
        session_id,
        concat_ws(':', tool_use_id, agent_id) as row_id,
        launched_at as occurred_at,
        context_id, tool_use_id, agent_id, subagent_type, has_record
    from subagents
    union all by name
    select
        'event' as shape,
        event_id as row_id,
        type as kind,
        * exclude (event_id, type, read_id, file_id, read_ids, file_ids)
    from events
    union all by name
    select
        'pull_request' as shape,
        session_id,
        hash(linked_at, pull_request)::varchar as row_id,
        linked_at as occurred_at,
        pull_request
    from all_pull_requests
    union all by name
    select
        'gap' as shape,
        session_id,
        hash(session_id, kind, occurred_at, context_id, record_type, field)::varchar as row_id,
        agent, kind, occurred_at, context_id, record_type, is_table, field,
        version as claude_code_version,
        array_to_string(figures, ' ') as figures
    from session_gaps
    where kind not in ('missing_subagent', 'merged_responses')  -- These follow from the other rows.
)

select
    * exclude (request_key) replace (
        context_id::varchar as context_id,
        usage_context_id::varchar as usage_context_id,
        thread_id::varchar as thread_id,
        nullif(is_message_key, false) as is_message_key,
        nullif(is_inherited, false) as is_inherited,
        nullif(is_free, false) as is_free,
        nullif(is_subscription, false) as is_subscription,
        nullif(may_be_several, false) as may_be_several
    )
from shape_rows
order by shape <> 'session', shape <> 'context', occurred_at, request_key, shape, row_id
