-- One row per API request (a turn), counted once however many lines, files and sessions repeat it.
-- materialized: view
select
    facts.request_id,
    case when facts.is_message_key then 'message' else 'request_id' end as key_kind,  -- What `request_id` was derived from.
    owners.session_id,  -- The one session that owns the request.
    owners.model,  -- The model that answered. Others that it used are in `request_models`.
    owners.is_sidechain,  -- Made by a subagent.
    facts.* exclude (request_id, is_message_key),
    facts.cost_usd * (1 - owners.discount_rate) as discounted_cost_usd,  -- After `discount_rate`; null if the config has none.
    owners.* exclude (context_id, session_id, model, is_sidechain, read_id, file_id)
from request_facts as facts
inner join contexts as owners on facts.context_id = owners.context_id
