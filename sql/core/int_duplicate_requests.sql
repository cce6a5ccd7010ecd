-- One row per row of `all_requests` whose `request_id` occurs more than once, or whose context is in
-- `int_duplicate_contexts`; usually empty. This model holds the rule for deduplicating requests across sources, which
-- `int_requests` and `int_tool_calls` apply.
-- key: request_key
with identified_requests as not materialized (
    select requests.* replace (coalesce(details.request_id, requests.request_id) as request_id)
    from all_requests as requests
    left join all_request_details as details on requests.request_key = details.request_key
),

duplicate_hashes as (
    -- Aggregating only a hash keeps this cheap when no `request_id` is repeated.
    select hash(request_id) as request_hash
    from identified_requests
    group by request_hash
    having count(*) > 1
),

copies as (
    select
        requests.request_key,
        requests.request_id,
        requests.precedence,
        requests.output_tokens,
        coalesce(requests.locations, [{ 'read_id': contexts.read_id, 'file_id': contexts.file_id }]) as locations
    from identified_requests as requests
    semi join duplicate_hashes on hash(requests.request_id) = duplicate_hashes.request_hash
    inner join all_contexts as contexts on requests.context_id = contexts.context_id
),

duplicates as (
    select
        request_key,
        row_number() over (request order by precedence asc nulls first, output_tokens desc nulls last, request_key asc) = 1
            as is_selected,
        -- The selected row takes the locations of every copy, so that it is in scope when any copy is.
        flatten(list(locations) over request) as locations
    from copies
    window request as (partition by request_id)
    qualify count(*) over request > 1
    union all
    select requests.request_key, contexts.is_selected, list_concat(requests.locations, contexts.locations) as locations
    from all_requests as requests
    inner join int_duplicate_contexts as contexts on requests.context_id = contexts.context_id
)

select
    request_key,
    bool_and(is_selected) as is_selected,
    list_distinct(flatten(list(locations))) as locations
from duplicates
group by request_key
