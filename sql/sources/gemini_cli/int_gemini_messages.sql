-- One row per reply, deduplicated across rewrites, rewinds and copies.
-- key: message_id
with copies as (
    select
        messages.* exclude (session_id, position),
        chats.* exclude (read_id, copy_base),
        chats.copy_base + messages.position as copy_id
    from lake_gemini_messages as messages
    inner join int_gemini_chats as chats on messages.read_id = chats.read_id
),

revised_copies as (
    select copies.copy_id from copies
    inner join int_read_revisions as revisions on copies.read_id = revisions.read_id
    qualify revisions.revision < max(revisions.revision) over (
        partition by revisions.path_id, copies.message_id, copies.has_tokens
    )
),

messages as (
    select
        message_id,
        arg_min(copies, (owner_rank, model is null, -copy_id)) as owner,
        arg_max(copies, (has_tokens, coalesce(output, 0), coalesce(input, 0), copy_id))
        filter (where copy_id not in (select revised_copies.copy_id from revised_copies)) as usage_copy,
        bool_or(has_tokens) or (bool_or(has_reply) and count(model) > 0) as is_request,
        min(model) as model,
        list_distinct(list(session_id)) as session_ids,
        list_distinct(list(location)) as locations
    from copies
    group by message_id
)

select
    message_id,
    is_request,
    (digest_key(('gemini_cli', message_id)) >> 1)::bigint as request_key,
    'gemini_cli:' || message_id as request_id,
    owner.timestamp as requested_at,
    coalesce(owner.timestamp < owner.started_at, false) as is_inherited,
    coalesce(usage_copy.model, model) as answering_model,
    digest_key(('gemini_cli', owner.read_id, answering_model)) as context_id,
    owner.session_id,
    owner.agent_id,
    owner.read_id,
    owner.file_id,
    session_ids,
    usage_copy.copy_id,
    case
        when greatest(usage_copy.input, usage_copy.cached, usage_copy.output, usage_copy.thoughts, usage_copy.tool) > 0
            then usage_copy
    end as usage,
    case when len(locations) > 1 then locations end as locations
from messages
