-- One row per copy of a tool call, with the key that its copies share, and the request that made it.
with lines as (
    select
        calls.* exclude (read_id, position, session_id),
        reads.file_id,
        reads.copy_base + calls.position as copy_id
    from lake_codex_calls as calls
    inner join int_reads as reads on calls.read_id = reads.read_id
),

scoped_calls as (
    select
        lines.*,
        states.* exclude (file_id, copy_id, timestamp),
        coalesce(
            lines.call_id,
            '#' || count(*) filter (where lines.call_id is null) over (
                partition by lines.file_id, states.scope order by lines.copy_id
            )
        ) as tool_use_id
    from lines
    asof inner join int_codex_states as states on lines.file_id = states.file_id and lines.copy_id >= states.copy_id
),

requests as (
    select * from int_codex_copies
    where not is_guardian
)

select
    scoped_calls.*,
    (hash('codex', digest_key(scoped_calls.scope), digest_key(scoped_calls.tool_use_id)) >> 1)::bigint as call_key,
    get_codex_context_id(scoped_calls.read_id, scoped_calls.model, scoped_calls.service_tier, scoped_calls.effort) as context_id,
    case when scoped_calls.scope = requests.scope then requests.request_id end as request_id
from scoped_calls
-- A response's usage is written after its calls.
asof left join requests on scoped_calls.file_id = requests.file_id and scoped_calls.copy_id <= requests.copy_id
