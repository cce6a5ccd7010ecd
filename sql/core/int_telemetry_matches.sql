-- One row per request of Claude Code's telemetry that a log has too, with the ids of the log's copy.
-- key: request_key
with copies as materialized (
    select
        requests.request_key,
        requests.request_id,
        requests.precedence,
        requests.is_message_key,
        requests.context_id,
        requests.requested_at,
        contexts.session_id,
        contexts.source_type is not distinct from 'telemetry' as is_event,
        -- The output count is left out, because a log can cut it short. An event has the model's name as it was
        -- requested, which can have a provider's prefix and version.
        digest_key((
            contexts.session_id,
            regexp_replace(regexp_replace(contexts.model, '^.*claude-', 'claude-'), '(-\d{8}|-v\d|@|\[).*', ''),
            coalesce(requests.input_tokens, 0),
            coalesce(requests.cache_creation_tokens, 0),
            coalesce(requests.cache_read_tokens, 0)
        )) as usage_key
    from all_requests as requests
    inner join all_contexts as contexts on requests.context_id = contexts.context_id
    where contexts.agent = 'claude_code'
),

events as (
    select * from copies
    where is_event
),

logged_requests as (
    select distinct on (request_id) * from copies
    where not is_event
    order by request_id asc, precedence asc nulls first, request_key asc
),

-- The others are paired one to one in order of time, if either side lacks an id.
unmatched_copies as (
    select *, row_number() over (partition by is_event, usage_key order by requested_at, request_id) as occurrence
    from (
        select events.* from events anti join logged_requests using (request_id)
        union all
        select logged_requests.* from logged_requests anti join events using (request_id)
    )
)

select events.request_key, logged_requests.request_id, logged_requests.session_id, logged_requests.context_id
from events
inner join logged_requests on events.request_id = logged_requests.request_id
union all
select unmatched_events.request_key, partners.request_id, partners.session_id, partners.context_id
from unmatched_copies as unmatched_events
inner join unmatched_copies as partners
    on unmatched_events.usage_key = partners.usage_key and unmatched_events.occurrence = partners.occurrence
where unmatched_events.is_event and not partners.is_event and (unmatched_events.is_message_key or partners.is_message_key)
