-- Claude Code's listings and hook output, once per thread. A fork keeps its copies, because its own requests carry them.
-- requires: lake_attachments
with copies as (
    select
        attachments.* exclude (session_id, is_sidechain),
        coalesce(attachments.session_id, reads.file_session_id) as session_id,
        coalesce(attachments.is_sidechain, false) as is_sidechain,
        reads.file_id,
        reads.copy_base + attachments.position as copy_id
    from lake_attachments as attachments
    inner join int_claude_reads as reads on attachments.read_id = reads.read_id
),

compactions as (
    select
        get_thread_id('claude_code', coalesce(events.session_id, reads.file_session_id), events.is_sidechain, events.agent_id)
            as thread_id,
        reads.file_id,
        reads.copy_base + events.position as copy_id,
        events.timestamp
    from lake_events as events
    inner join int_claude_reads as reads on events.read_id = reads.read_id
    where events.type = 'compaction'
)

select
    'claude_code' as agent,
    copies.session_id,
    get_thread_id('claude_code', copies.session_id, copies.is_sidechain, copies.agent_id) as thread_id,
    copies.is_sidechain,
    case
        when copies.type = 'skill_listing' then 'skill'
        when copies.type = 'agent_listing_delta' then 'subagent_type'
        when starts_with(copies.type, 'hook_') then 'hook'
        else 'mcp_server'
    end as kind,
    copies.timestamp as attached_at,
    min(compactions.timestamp) as dropped_at,
    copies.item_bytes,
    copies.entry_changes,
    min(copies.file_id) as file_id
from copies
-- By position in the file: what is listed again after a compaction can have an earlier timestamp than the compaction.
asof left join compactions
    on
        copies.file_id = compactions.file_id
        and get_thread_id('claude_code', copies.session_id, copies.is_sidechain, copies.agent_id) = compactions.thread_id
        and copies.copy_id < compactions.copy_id
group by
    copies.session_id, copies.is_sidechain, copies.agent_id, copies.uuid, copies.timestamp, copies.type, copies.item_bytes,
    copies.entry_changes
