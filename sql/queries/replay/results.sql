-- The tool results in `replayed_threads` that a cap can shorten, with the step at which each entered the context.
select
    contexts.thread_id,
    request_facts.thread_step + 1 as thread_step,
    calls.result_tokens,
    calls.result_bytes,
    calls.mcp_server is not null as is_mcp,
    calls.tool_name = 'Bash' as is_bash
from tool_call_facts as calls
inner join request_facts on calls.request_id = request_facts.request_id
inner join contexts on request_facts.context_id = contexts.context_id
semi join replayed_threads on contexts.thread_id = replayed_threads.thread_id
where calls.result_tokens > $min_tokens or (calls.result_tokens > 0 and calls.result_bytes > $min_bytes)
