-- One row per copy of a tool call that a source with a `precedence` has without a request, and per call that telemetry
-- repeats from a log; usually empty. Other calls are deduplicated with their requests.
-- key: call_key
with requestless_calls as (
    select tool_use_id, called_at from all_tool_calls
    where precedence < get_telemetry_precedence() and request_key is null
)

select
    calls.call_key,
    rank() over (copies order by calls.precedence asc nulls first) = 1 as is_selected,
    flatten(list(coalesce(calls.locations, [{ 'read_id': calls.read_id, 'file_id': calls.file_id }])) over copies) as locations
from all_tool_calls as calls
semi join requestless_calls
    on calls.tool_use_id = requestless_calls.tool_use_id and calls.called_at is not distinct from requestless_calls.called_at
where calls.precedence is distinct from get_telemetry_precedence()
window copies as (partition by calls.tool_use_id, calls.called_at)
union all
select calls.call_key, false as is_selected, null as locations
from all_tool_calls as calls
semi join all_tool_calls as originals
    on calls.tool_use_id = originals.tool_use_id and originals.precedence is distinct from get_telemetry_precedence()
where calls.precedence = get_telemetry_precedence() and is_api_id(calls.tool_use_id)
