-- One row per context in which responses were written: session, thread, model, version and so on.
with contexts as (
    select
        contexts.* exclude (session_id, is_sidechain),
        hash(contexts.read_id, contexts.position) as context_id,
        reads.copy_base,
        reads.file_id,
        reads.location,
        reads.workflow_id,
        reads.is_current,
        greatest(reads.file_started_at, continuations.continued_at) as opened_at,
        coalesce(contexts.session_id, reads.file_session_id) as session_id,
        coalesce(contexts.is_sidechain, false) as is_sidechain,
        contexts.forked_from is not null as is_forked
    from lake_contexts as contexts
    inner join int_claude_reads as reads on contexts.read_id = reads.read_id
    left join int_claude_continuations as continuations on contexts.session_id = continuations.session_id
)

select
    *,
    -- Among the sessions that contain a copy of a request, the lowest `owner_rank` owns it.
    dense_rank() over (
        order by is_forked asc, is_sidechain asc, is_embedded asc, opened_at asc, session_id asc, is_current desc
    ) as owner_rank,
    digest_key(session_id) as session_hash
from contexts
