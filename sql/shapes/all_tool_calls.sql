-- One row per tool call, counted once, with its result where there is one.
select
    null::bigint as call_key,  -- Surrogate key, valid within one build.
    null::varchar as tool_use_id,  -- The call's id. Unique only within its request, unless Anthropic's API generated it.
    null::integer as precedence,  -- For a call without a request, the lowest wins. Null, for a log, is the lowest.
    null::bigint as request_key,
    null::varchar as request_id,  -- The request that made the call.
    null::ubigint as context_id,  -- The context of that request's owner.
    null::timestamp as called_at,  -- When the call was written, in UTC.
    null::varchar as tool_name,  -- The tool, or `other` if the logged name is not a valid identifier.
    null::varchar as mcp_server,  -- The MCP server; null for other tools.
    null::boolean as has_result,
    null::boolean as is_error,  -- The log's error flag, regardless of `outcome`; null without a result.
    null::varchar as outcome,  -- `ok`, `failed`, `nonzero_exit`, or if it never ran: `rejected`, `denied`, `cancelled`.
    null::bigint as result_bytes,  -- UTF-8 bytes of the result's text, plus its encoded images.
    null::bigint as duration_ms,  -- From call to result, any wait for permission included.
    null::bigint as unbilled_searches,  -- Web searches that it ran and that no request's usage includes.
    null::bigint as read_id,  -- The read that it came from; see `reads`.
    null::bigint as file_id,  -- Version of the file that it came from; see `files`.
    null::struct(read_id bigint, file_id bigint)[] as locations  -- Null if only `read_id` contains it.
