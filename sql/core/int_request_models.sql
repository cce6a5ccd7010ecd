-- One row per request that has additional iterations, and model that it used. Iterations add tokens and cost, but no turn.
-- empty without: all_iterations
select
    request_key,
    model,  -- One of its models.
    bool_or(iteration = 0) as is_main_model,  -- The model that answered.
    sum(columns('^(input|output|cache_creation|cache_read)_tokens$'))::bigint,
    -- Costs are null unless every iteration is priced, so that the per-model costs sum to the request's cost.
    case when bool_and(count(cost_usd) = count(*)) over (partition by request_key) then sum(columns('_usd$')) end
from int_priced_usage
where request_key in (select all_iterations.request_key from all_iterations)
group by request_key, model
