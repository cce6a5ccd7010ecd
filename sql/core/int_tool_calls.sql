-- One row per tool call, except the copies that `int_duplicate_requests` or `int_duplicate_calls` did not select. Later
-- models read this instead of `all_tool_calls`.
-- materialized: view
select
    calls.* exclude (precedence) replace (
        -- A call is in scope whenever its request is.
        if(
            duplicates.is_selected,
            list_distinct(list_concat(calls.locations, duplicates.locations)),
            coalesce(copies.locations, calls.locations)
        ) as locations
    )
from all_tool_calls as calls
left join int_duplicate_requests as duplicates on calls.request_key = duplicates.request_key
left join int_duplicate_calls as copies on calls.call_key = copies.call_key
-- A mirrored call can lack a request.
anti join int_duplicate_contexts as contexts on calls.context_id = contexts.context_id and not contexts.is_selected
where duplicates.is_selected is not false and copies.is_selected is not false
