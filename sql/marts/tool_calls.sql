-- One row per tool call, with its result where there is one.
-- materialized: view
select
    facts.tool_use_id,
    owners.session_id,  -- The session that owns the request that made the call.
    facts.* exclude (tool_use_id),
    owners.* exclude (
        context_id, session_id, provider, billing_provider, discount_rate, is_subscription, speed, service_tier, skill, effort,
        price_factor, read_id, file_id
    )
from tool_call_facts as facts
inner join contexts as owners on facts.context_id = owners.context_id
