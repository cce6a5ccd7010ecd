-- One row per request that used several models, and model. `request_models` adds all other requests.
-- key: request_id, model
-- empty without: int_request_models
select
    requests.request_id,
    usage.model,
    usage.is_main_model,
    usage.input_tokens,  -- This model's uncached input.
    usage.output_tokens,  -- This model's output.
    usage.cache_creation_tokens,  -- This model's cache writes.
    usage.cache_read_tokens,  -- This model's cache reads.
    sum_tokens(
        usage.input_tokens, usage.cache_creation_tokens, usage.cache_read_tokens, usage.output_tokens
    ) as total_tokens,  -- The sum of the four token counts.
    usage.cost_usd,  -- This model's part of the estimate.
    usage.input_usd,  -- The part of `cost_usd` for uncached input.
    usage.cache_write_usd,  -- Cache writes.
    usage.cache_read_usd,  -- Cache reads.
    usage.generated_usd,  -- Output.
    owners.file_id
from int_request_models as usage
inner join int_priced_usage as requests on usage.request_key = requests.request_key and requests.iteration = 0
inner join all_contexts as owners on requests.context_id = owners.context_id
qualify count(*) over (partition by usage.request_key) > 1
