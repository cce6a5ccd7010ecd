-- The requests of the threads in `replayed_threads`, one row for each model that a request used. None is
-- earlier than $first_at, which spares reading the older history.
select
    requests.requested_at as "at",
    requests.thread_step,
    requests.context_tokens,
    requests.carried_tokens,
    requests.missed_tokens,
    requests.input_tokens,
    requests.output_tokens,
    requests.cache_creation_tokens,
    requests.cache_creation_1h_tokens,
    requests.cache_read_tokens,
    requests.web_searches,
    requests.other_lifetime_usd is not null as has_two_ttls,
    requests.cost_usd > 0 and requests.price_source <> 'log' as has_rates,
    requests.price_factor,
    requests.read_id,
    requests.read_ids,
    dimensions.* exclude (context_id) replace (requests.model as model)
from request_models as requests
inner join context_dimensions as dimensions on requests.context_id = dimensions.context_id
semi join replayed_threads on dimensions.thread_id = replayed_threads.thread_id
where requests.requested_at >= $first_at or requests.requested_at is null
