-- One row per UTC day and combination of tool call attributes, like `spend`. The `_values` lists keep medians exact.
-- If a report's day or window starts inside a row, this query is rerun on its members.
-- schema: internal
select
    context_id,
    date_trunc('day', called_at) as period_start,
    tool_name,
    mcp_server,
    outcome,
    is_error,
    has_failed,
    hash(result_bytes is null, duration_ms is null, cost_usd is null) as null_pattern,
    read_id,
    file_id,
    read_ids,
    count(*) as member_count,
    min(called_at) as first_at,
    max(called_at) as last_at,
    sum(columns('^(result_bytes|duration_ms|unbilled_searches)$'))::bigint,
    sum(columns('^(result_tokens|cost_usd|loop_usd)$')),
    count(loop_usd) as looping_calls,
    list(result_bytes) as result_bytes_values,
    list(duration_ms) as duration_ms_values
from tool_call_facts
group by all
