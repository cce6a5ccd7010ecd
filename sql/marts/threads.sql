-- One row per thread: what tells the replay which settings can change it, and whether it changed since the last replay.
-- schema: internal
with threaded_contexts as (
    select
        context_id,
        coalesce(thread_id, context_id) as thread_id  -- Requests without a thread are grouped by context.
    from all_contexts
),

requests as (
    select
        threaded_contexts.thread_id,
        max(request_facts.context_tokens) filter (where request_facts.thread_step > 0) as max_context_tokens,
        bool_or(request_facts.other_lifetime_usd is not null and request_facts.cache_creation_1h_tokens > 0) as writes_1h,
        bool_or(
            request_facts.other_lifetime_usd is not null
            and request_facts.cache_creation_tokens > coalesce(request_facts.cache_creation_1h_tokens, 0)
        ) as writes_5m,
        bit_xor(hash(
            request_facts.thread_step, request_facts.requested_at, request_facts.context_tokens, request_facts.missed_tokens,
            request_facts.output_tokens, request_facts.cost_usd::float
        )) as checksum,
        min(request_facts.requested_at) as first_at,
        min(request_facts.file_id) as file_id
    from request_facts
    inner join threaded_contexts on request_facts.context_id = threaded_contexts.context_id
    group by threaded_contexts.thread_id
),

results as (
    select
        threaded_contexts.thread_id,
        max(calls.result_tokens)::float as max_result_tokens,
        max(calls.result_tokens) filter (where calls.mcp_server is not null)::float as max_mcp_tokens,
        max(calls.result_bytes) filter (where calls.tool_name = 'Bash') as max_bash_bytes,
        sum(calls.result_bytes)::bigint as result_bytes
    from tool_call_facts as calls
    inner join threaded_contexts on calls.context_id = threaded_contexts.context_id
    group by threaded_contexts.thread_id
),

-- A context that falls to less than half of this size has been compacted.
compactions as (
    select
        thread_id,
        list(context_tokens - first_layer order by step) as restart_tokens
    from int_context_growth
    where previous_context >= 80000 and context_tokens < previous_context / 2 and not is_inherited
    group by thread_id
)

select
    requests.thread_id,  -- The thread.
    requests.first_at,  -- The time of its first dated request.
    requests.max_context_tokens,  -- Its largest prompt.
    requests.writes_5m,  -- It writes five-minute cache entries, on a model that has two cache TTLs.
    requests.writes_1h,  -- It writes one-hour entries, on such a model.
    results.max_result_tokens,  -- Its largest tool result.
    results.max_mcp_tokens,  -- Its largest result of an MCP tool.
    results.max_bash_bytes,  -- Its largest result of `Bash`.
    compactions.restart_tokens,  -- For each compaction, how far above the opening context it restarted.
    hash(requests.checksum, results.result_bytes) as checksum,  -- Changes with its requests and results.
    requests.file_id
from requests
left join results on requests.thread_id = results.thread_id
left join compactions on requests.thread_id = compactions.thread_id
