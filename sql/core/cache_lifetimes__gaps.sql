-- One gap per request known only from telemetry whose cache writes may have had the more expensive lifetime.
-- materialized: view
-- requires: lake_telemetry_events
select
    contexts.agent,
    contexts.session_id,
    'unknown_cache_lifetime' as kind,
    usage.requested_at as occurred_at,
    usage.context_id,
    ['cost', 'rest'] as figures
from int_priced_usage as usage
inner join all_contexts as contexts on usage.context_id = contexts.context_id
where
    contexts.source_type = 'telemetry' and contexts.agent = 'claude_code' and usage.cache_creation_tokens > 0
    and usage.cache_creation_1h_tokens is null and usage.write_1h_rate > usage.write_5m_rate
