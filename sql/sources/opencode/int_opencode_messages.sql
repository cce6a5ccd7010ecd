-- One row per deduplicated message. Excludes the second row that an upgrade writes, and a fork's copy of a message that
-- exists elsewhere.
-- key: message_id
with messages as (
    select distinct on (messages.message_id)
        messages.* exclude (position),
        reads.file_id,
        reads.copy_base + messages.position as copy_id,
        list_distinct(list(reads.location) over (partition by messages.message_id)) as locations
    from lake_opencode_messages as messages
    inner join int_reads as reads on messages.read_id = reads.read_id
    left join int_read_revisions as revisions on messages.read_id = revisions.read_id
    -- The upgrade converts the user message of a 1.x compaction to a 2.x row.
    anti join lake_opencode_prompts as prompts on messages.message_id = prompts.message_id
    order by
        messages.message_id asc, messages.completed_at is null, messages.is_v2 asc, reads.extractor_version desc,
        coalesce(revisions.revision < max(revisions.revision) over (
            partition by revisions.path_id, messages.message_id, messages.completed_at, messages.is_v2
        ), false) asc,
        messages.output desc, copy_id desc
),

native_sessions as (
    select
        parts.message_id,
        arg_max(parts.native_session_id, (reads.copy_base + parts.position, parts.part_id)) as native_session_id
    from lake_opencode_parts as parts
    inner join int_reads as reads on parts.read_id = reads.read_id
    where parts.native_session_id is not null
    group by parts.message_id
),

session_messages as (
    select
        messages.*,
        sessions.root_id,
        sessions.release,
        sessions.version,
        -- A fork copies messages under new ids, but with their old times.
        coalesce(messages.created_at < sessions.created_at, false) as is_copy,
        sessions.created_at as session_created_at,
        -- The provider `claude-agent` runs Claude Code. A message without parts has the session of its neighbour.
        case
            when messages.provider = 'claude-agent'
                then coalesce(
                    last_value(native_sessions.native_session_id ignore nulls) over provider_order,
                    lead(native_sessions.native_session_id ignore nulls) over provider_order
                )
        end as mirrored_session_id
    from messages
    inner join int_opencode_sessions as sessions on messages.session_id = sessions.session_id
    left join native_sessions on messages.message_id = native_sessions.message_id
    window provider_order as (
        partition by messages.session_id, messages.provider order by messages.created_at, messages.message_id
    )
)

select
    * replace (list_distinct(flatten(list(locations) over same_message)) as locations),
    digest_key(('opencode', read_id, session_id, provider, model, agent_type, mirrored_session_id)) as context_id
from session_messages
window same_message as (partition by coalesce(created_at::varchar, message_id), provider, model)
qualify
    not is_copy
    or (
        bool_and(is_copy) over same_message
        and session_id = arg_min(session_id, (session_created_at, session_id)) over same_message
    )
