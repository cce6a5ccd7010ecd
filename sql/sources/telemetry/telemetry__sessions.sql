-- The sessions that telemetry reports. A process that only started, as one that then resumes another session, has none.
with sessions as (
    select
        agent,
        session_id,
        min(timestamp) as started_at,
        max(timestamp) as ended_at,
        max(timestamp) filter (where type = 'api_request' and thread_kind in ('main', 'unknown')) as last_request_at,
        arg_min(columns('^(service|entrypoint|version|machine|is_interactive)$'), (timestamp, event_key)),
        bool_or(query_source = 'sdk') as uses_sdk,
        list_concat(list(distinct location), list_distinct(flatten(list(locations) filter (where locations is not null))))
            as locations
    from int_telemetry_events
    group by agent, session_id
),

last_errors as (
    select
        session_id,
        max(occurred_at) as failed_at,
        arg_max(coalesce(error_type, 'unknown'), (occurred_at, event_id)) as error_type
    from telemetry__events
    where type = 'api_error' and thread_kind = 'main'
    group by session_id
)

select
    sessions.agent,
    sessions.session_id,
    get_telemetry_precedence() as precedence,
    coalesce(sessions.entrypoint, if(sessions.service = 'codex_exec', 'exec', null)) as session_entrypoint,
    session_entrypoint as entrypoint,
    concat_ws('/', if(sessions.service = 'cowork', 'cowork', sessions.agent), session_entrypoint) as surface,
    sessions.version as claude_code_version,
    sessions.machine,
    -- The desktop apps use the SDK too, under their own service names.
    coalesce(
        regexp_matches(session_entrypoint, '^sdk|trigger|action|^exec$'),
        not sessions.is_interactive,
        sessions.uses_sdk and sessions.service = 'claude-code'
    ) as is_unattended,
    sessions.started_at as first_seen_at,
    sessions.started_at,
    sessions.ended_at,
    sessions.agent <> 'claude_code' as has_implicit_cache,
    case when coalesce(last_errors.failed_at >= sessions.last_request_at, true) then last_errors.error_type end as final_error,
    sessions.locations
from sessions
left join last_errors on sessions.session_id = last_errors.session_id
