-- One row per tool call or slash command that names a skill, a subagent type or an MCP server.
select
    null::varchar as agent,  -- The agent's program, such as `claude_code` or `codex`.
    null::varchar as session_id,  -- The session. Subagents count with their parent.
    null::varchar as kind,  -- `skill`, `mcp_server`, `subagent_type`, or `plugin` for the prefix of one of those.
    null::varchar as name_hash,  -- `hash_item_name` of the name as it was typed.
    null::bigint as file_id  -- Version of the file that it came from; see `files`.
