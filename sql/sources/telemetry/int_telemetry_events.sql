-- One row per event that can count, with its thread and context. Of several copies, the latest extractor's survives.
with copies as not materialized (
    select * from int_telemetry_copies
    where
        type in ('user_prompt', 'api_request', 'api_error', 'failed_attempt', 'tool_result', 'compaction')
        or (type = 'tool_decision' and decision in ('reject', 'denied', 'abort'))
),

repeated_keys as (
    select event_key from copies
    group by event_key
    having count(*) > 1
),

events as not materialized (
    select copies.* from copies
    anti join repeated_keys using (event_key)
    union all by name
    select
        copies.*,
        list_distinct(list(copies.location) over (partition by event_key)) as locations
    from copies
    semi join repeated_keys using (event_key)
    qualify row_number() over (
        partition by event_key
        order by copies.extractor_version desc, copies.timestamp asc, copies.session_id asc, copies.read_id asc
    ) = 1
),

-- Old versions send no `query_source`. The model with the longest prompt is then taken as the main thread's, unless the
-- session launched a subagent, whose requests cannot be told from it.
sessions as (
    select
        session_id,
        arg_max(model, (coalesce(sum_prompt_tokens(input_tokens, cache_creation_tokens, cache_read_tokens), 0), model))
        filter (where type = 'api_request' and agent_id is null) as main_model,
        bool_or(tool_name in ('Task', 'Agent')) is true and count(agent_id) = 0 as has_unmarked_subagents
    from copies
    group by session_id
),

classified_events as (
    select
        events.* exclude (extractor_version),
        case
            when regexp_matches(events.query_source, '^(repl_main_thread|sdk$|main$)')
                then if(events.agent_id is null, 'main', 'subagent')
            when regexp_matches(events.query_source, '^(agent:|subagent$)') then 'subagent'
            when events.query_source is not null then 'auxiliary'
            when events.agent_id is not null then 'subagent'
            -- Codex warms up its connection with a request that has no output.
            when events.agent = 'codex' then if(events.type = 'api_request' and events.output_tokens = 0, 'auxiliary', 'main')
            when events.type <> 'api_request' then 'main'
            when sessions.has_unmarked_subagents then 'unknown'
            when events.model is not distinct from sessions.main_model then 'main'
            else 'auxiliary'
        end as thread_kind
    from events
    inner join sessions on events.session_id = sessions.session_id
)

select
    *,
    hash(
        'telemetry', read_id, agent, digest_key(session_id), thread_kind, digest_key(agent_id), agent_name, query_source, skill,
        model, speed, service_tier, effort, version, entrypoint, account, provider, auth_mode, plan
    ) as context_id
from classified_events
