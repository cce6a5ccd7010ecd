-- The rows of the population `tool_calls` that ran to a result, without their sizes, times and costs.
select
    calls.first_at as "at",
    calls.last_at,
    calls.context_id,
    calls.tool_name as tool,
    calls.mcp_server,
    calls.member_count,
    calls.has_failed,
    calls.read_id,
    calls.read_ids,
    dimensions.* exclude (context_id)
from tool_call_rollups as calls
inner join context_dimensions as dimensions on calls.context_id = dimensions.context_id
where calls.has_failed is not null
