-- Tool calls, as rollup rows that each stand for `member_count` of them.
select
    calls.first_at as "at",
    calls.* exclude (period_start, first_at, null_pattern, file_id)
    rename (tool_name as tool, outcome as call_outcome),
    dimensions.* exclude (context_id)
from tool_call_rollups as calls
inner join context_dimensions as dimensions on calls.context_id = dimensions.context_id
