-- One row per context of a session that is described twice with no request id in common: because one agent ran another,
-- or by a log and by telemetry. It is usually empty. If the session that `mirrored_session_id` names has a main-thread
-- request, or is a subagent with a log, its contexts are selected and the mirrors are not.
-- key: context_id
with originals as not materialized (
    select *, if(is_sidechain, agent_id, session_id) as thread_name from all_contexts
    where mirrored_session_id is null
),

mirrors as (
    select mirrors.context_id, mirrors.agent, mirrors.session_id, mirrors.mirrored_session_id, mirrors.read_id, mirrors.file_id
    from all_contexts as mirrors
    semi join originals
        on
            mirrors.mirrored_session_id = originals.thread_name
            and if(mirrors.source_type = 'telemetry', mirrors.agent = originals.agent, mirrors.agent <> originals.agent)
),

mirror_locations as (
    select
        mirrored_session_id,
        list_distinct(list({ 'read_id': read_id, 'file_id': file_id })) as locations
    from mirrors
    group by mirrored_session_id
)

select context_id, agent, session_id, false as is_selected from mirrors
union all by name
-- A selected context takes the locations of its mirrors, so that it is in scope when they are.
select
    originals.context_id,
    originals.agent,
    originals.session_id,
    true as is_selected,
    list_append(mirror_locations.locations, { 'read_id': originals.read_id, 'file_id': originals.file_id }) as locations
from originals
inner join mirror_locations on originals.session_id = mirror_locations.mirrored_session_id
