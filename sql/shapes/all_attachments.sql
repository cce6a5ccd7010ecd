-- One row per text that lists skills, MCP servers or subagent types to a thread, or that a hook added to it.
select
    null::varchar as agent,  -- The agent's program, such as `claude_code` or `codex`.
    null::varchar as session_id,  -- The session. Subagents count with their parent.
    null::ubigint as thread_id,  -- The thread that was given it.
    null::boolean as is_sidechain,  -- In a subagent.
    null::varchar as kind,  -- `skill`, `mcp_server`, `subagent_type` or `hook`.
    null::timestamp as attached_at,  -- The timestamp, in UTC.
    null::timestamp as dropped_at,  -- The time of the compaction that removed it from the context, if any.
    null::varchar as item_bytes,  -- A JSON object with the size of each item's text.
    null::varchar as entry_changes,  -- A JSON object with the number of each item's entries added, less those withdrawn.
    null::bigint as file_id  -- Version of the file that it came from; see `files`.
