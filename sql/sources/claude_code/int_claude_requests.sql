-- One row per API request. Claude Code's requests are deduplicated here, across all files and sessions.
with revised_copies as (
    select copies.copy_id as revised_copy_id
    from int_claude_copies as copies
    inner join int_read_revisions as revisions on copies.read_id = revisions.read_id
    qualify revisions.revision < max(revisions.revision) over (
        partition by revisions.path_id, copies.request_id, copies.written_at, copies.stop_reason, copies.has_usage
    )
),

selections as (
    select
        request_id,
        -- All usage comes from one copy: most output tokens, then one with a `stop_reason`, then the larger prompt.
        max({
            'output': case when has_usage then coalesce(output_tokens, 0) else -1 end,
            'is_finished': stop_reason is not null,
            'prompt': prompt_tokens,
            'copy_id': copy_id
        }) filter (where copy_id not in (select revised_copies.revised_copy_id from revised_copies)) as usage_copy,
        arg_min(context_id, (owner_rank, stop_reason is null, copy_id)) as context_id,
        min(written_at) as first_written_at,
        bool_and(is_message_key) as is_message_key,
        bool_or(has_usage and stop_reason is not null) as is_finished,
        min(read_id) <> max(read_id) or min(session_hash) <> max(session_hash) as is_shared
    from int_claude_copies
    group by request_id
),

-- Few requests are in several reads or sessions, so the copies are joined again only for those.
shared_requests as (
    select
        selections.request_id,
        list_distinct(list({ 'read_id': copies.read_id, 'file_id': copies.file_id })) as locations,
        min(copies.written_at) filter (where copies.session_hash = owners.session_hash) as requested_at
    from int_claude_copies as copies
    inner join selections on copies.request_id = selections.request_id and selections.is_shared
    inner join int_claude_contexts as owners on selections.context_id = owners.context_id
    group by selections.request_id
)

select
    responses.copy_id as request_key,
    selections.request_id,
    selections.is_message_key,
    selections.context_id,
    responses.context_id as usage_context_id,
    shared_requests.locations,
    case when selections.is_shared then shared_requests.requested_at else selections.first_written_at end as requested_at,
    case responses.message_id[:9] when 'msg_bdrk_' then 'aws' when 'msg_vrtx_' then 'google' end as platform,
    responses.stop_reason,
    responses.has_usage,
    responses.prompt_tokens,
    responses.has_usage and not selections.is_finished as output_is_partial,
    case when responses.has_usage then responses.input_tokens end as input_tokens,
    case when responses.has_usage then responses.output_tokens end as output_tokens,
    case when responses.has_usage then responses.cache_creation_tokens end as cache_creation_tokens,
    case when responses.has_usage then responses.cache_read_tokens end as cache_read_tokens,
    case when responses.has_usage then responses.cache_creation_1h_tokens end as cache_creation_1h_tokens,
    case when responses.has_usage then responses.thinking_tokens end as thinking_tokens,
    case when responses.has_usage then responses.web_searches end as web_searches
from selections
inner join int_claude_responses as responses on selections.usage_copy.copy_id = responses.copy_id
left join shared_requests on selections.request_id = shared_requests.request_id
