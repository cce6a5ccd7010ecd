-- One row per request and model that it used: `requests`, with tokens and cost split among its models.
-- materialized: view
select
    *,
    false as is_advisor
from requests
where model_count = 1
union all
select
    requests.* replace (
        model_usage.model as model,
        model_usage.input_tokens as input_tokens,
        model_usage.output_tokens as output_tokens,
        model_usage.cache_creation_tokens as cache_creation_tokens,
        model_usage.cache_read_tokens as cache_read_tokens,
        model_usage.total_tokens as total_tokens,
        model_usage.cost_usd as cost_usd,
        model_usage.cost_usd * (1 - requests.discount_rate) as discounted_cost_usd,
        model_usage.input_usd as input_usd,
        model_usage.cache_write_usd as cache_write_usd,
        model_usage.cache_read_usd as cache_read_usd,
        model_usage.generated_usd as generated_usd,
        model_usage.is_main_model::integer * requests.output_usd as output_usd,
        model_usage.is_main_model::integer * requests.start_usd as start_usd,
        model_usage.is_main_model::integer * requests.replies_usd as replies_usd,
        model_usage.is_main_model::integer * requests.tool_results_usd as tool_results_usd,
        model_usage.is_main_model::integer * requests.prompts_usd as prompts_usd,
        model_usage.is_main_model::integer * requests.cache_misses_usd as cache_misses_usd,
        model_usage.cost_usd - model_usage.is_main_model::integer * (requests.cost_usd - requests.other_usd) as other_usd,
        case when model_usage.is_main_model then requests.other_lifetime_usd end as other_lifetime_usd,
        case when model_usage.is_main_model then requests.long_context_usd end as long_context_usd,
        case when model_usage.is_main_model then requests.start_usd_per_1000 end as start_usd_per_1000,
        case when model_usage.is_main_model then requests.carried_usd end as carried_usd,
        case when model_usage.is_main_model then requests.carried_tokens end as carried_tokens,
        case when model_usage.is_main_model then requests.missed_tokens end as missed_tokens,
        case when model_usage.is_main_model then requests.thinking_tokens end as thinking_tokens,
        case when model_usage.is_main_model then requests.cache_creation_1h_tokens end as cache_creation_1h_tokens,
        case when model_usage.is_main_model then requests.cache_rewrite_tokens end as cache_rewrite_tokens,
        case when model_usage.is_main_model then requests.web_searches end as web_searches
    ),
    not model_usage.is_main_model as is_advisor  -- The model only advised or declined, so this row is not a turn.
from requests
inner join advised_requests as model_usage on requests.request_id = model_usage.request_id
where requests.model_count > 1
