-- The requests that telemetry reports. Codex and Gemini CLI count the cache as input, and Gemini CLI thinking apart.
-- materialized: view
select
    event_key as request_key,
    coalesce(request_id, concat_ws(' ', 'event', session_id, timestamp, event_key)) as request_id,
    get_telemetry_precedence() as precedence,
    int_telemetry_events.request_id is null as is_message_key,
    context_id,
    timestamp as requested_at,
    if(
        agent = 'claude_code',
        input_tokens,
        clamp_to_zero(input_tokens - coalesce(cache_read_tokens, 0) - coalesce(cache_creation_tokens, 0))
        + coalesce(tool_prompt_tokens, 0)
    ) as input_tokens,
    output_tokens + if(agent = 'gemini_cli', coalesce(thinking_tokens, 0), 0) as output_tokens,
    cache_creation_tokens,
    cache_read_tokens,
    -- Both parts are 0 if the API gave no split.
    if(coalesce(cache_creation_5m_tokens, 0) + cache_creation_1h_tokens > 0, cache_creation_1h_tokens, null)
        as cache_creation_1h_tokens,
    thinking_tokens,
    nullif(cost_usd, 0) as logged_cost_usd,
    locations
from int_telemetry_events
where type = 'api_request'
