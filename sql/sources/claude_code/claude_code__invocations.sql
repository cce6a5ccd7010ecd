-- Claude Code's invocations. Forks repeat one under the same id and time; the file that started first owns it.
-- requires: lake_invocations
select
    'claude_code' as agent,
    coalesce(invocations.session_id, reads.file_session_id) as session_id,
    invocations.kind,
    invocations.name_hash,
    reads.file_id
from lake_invocations as invocations
inner join int_claude_reads as reads on invocations.read_id = reads.read_id
left join int_claude_continuations as continuations on invocations.session_id = continuations.session_id
qualify row_number() over (
    partition by
        invocations.kind,
        invocations.name_hash,
        invocations.invocation_id,
        if(is_api_id(invocations.invocation_id), null, invocations.timestamp),
        if(invocations.invocation_id is null, invocations.session_id, null)
    order by invocations.is_forked, greatest(reads.file_started_at, continuations.continued_at), invocations.session_id
) = 1
