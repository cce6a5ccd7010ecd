-- One row per window of a plan's limit that a log states, for one account. Windows overlap, so their costs do not add up.
-- materialized: view
select
    * exclude (session_id, context_id, request_count, total_tokens, cost_usd, cost_is_partial, read_id, read_ids),
    sum(request_count)::bigint as request_count,
    sum(total_tokens)::bigint as total_tokens,
    sum(cost_usd) as cost_usd,
    bool_or(cost_is_partial) as cost_is_partial
from limit_usage
group by all
