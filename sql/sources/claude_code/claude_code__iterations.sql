-- Billed iterations that a request's top-level usage excludes: advisors, compactions, and declined attempts with output.
-- empty without: int_claude_iterations
select
    iterations.copy_id as request_key,
    iterations.iteration,
    -- A compaction defaults to the request's model. Any other iteration without a `model` cannot be priced.
    if(iterations.type = 'compaction', iterations.model, coalesce(iterations.model, 'unknown')) as model,
    iterations.input_tokens,
    iterations.output_tokens,
    iterations.cache_creation_tokens,
    iterations.cache_read_tokens,
    iterations.cache_creation_1h_tokens
from int_claude_iterations as iterations
semi join int_claude_requests as requests on iterations.copy_id = requests.request_key and requests.has_usage
where
    iterations.type in ('advisor_message', 'compaction')
    or (iterations.type = 'message' and iterations.has_fallback and iterations.output_tokens > 0)
