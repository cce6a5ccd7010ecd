-- One row per subagent that was launched.
select
    null::varchar as tool_use_id,  -- The tool call that launched it.
    null::integer as precedence,  -- Among rows of one launch, the lowest wins. Null, for a log, is the lowest.
    null::ubigint as context_id,  -- The context in which it was launched.
    null::timestamp as launched_at,  -- The timestamp, in UTC.
    null::varchar as agent_id,  -- The subagent's id, if the log reports it.
    null::varchar as subagent_type,  -- Its type, if the log or a metadata file reports it.
    null::boolean as has_record,  -- False when none of its requests was found, so that its tokens are in no total.
    null::bigint as read_id,  -- The read that it came from; see `reads`.
    null::bigint as file_id,  -- Version of the file that it came from; see `files`.
    null::struct(read_id bigint, file_id bigint)[] as locations
