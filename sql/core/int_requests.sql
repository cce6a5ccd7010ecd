-- One row per `request_id`, across all sources. Later models read this instead of `all_requests`. Their joins on
-- `request_key` also drop the iterations of the copies that `int_duplicate_requests` did not select.
-- materialized: view
select
    requests.* exclude (precedence) replace (
        coalesce(duplicates.locations, requests.locations) as locations,
        coalesce(requests.input_tokens, details.input_tokens) as input_tokens,
        greatest(requests.output_tokens, details.output_tokens) as output_tokens,
        coalesce(requests.cache_creation_tokens, details.cache_creation_tokens) as cache_creation_tokens,
        coalesce(requests.cache_read_tokens, details.cache_read_tokens) as cache_read_tokens,
        coalesce(requests.cache_creation_1h_tokens, details.cache_creation_1h_tokens) as cache_creation_1h_tokens,
        requests.output_is_partial and details.output_tokens is null as output_is_partial,
        coalesce(requests.logged_cost_usd, details.logged_cost_usd) as logged_cost_usd
    )
from all_requests as requests
left join all_request_details as details on requests.request_id = details.request_id
left join int_duplicate_requests as duplicates on requests.request_key = duplicates.request_key
where duplicates.is_selected is not false
