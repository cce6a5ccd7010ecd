"""Extract the names and sizes of the skills, MCP servers, subagent types and hook output in a context, and their uses.

Other attachment types and other tools use the same keys with arbitrary values, so each value's type is tested here.
"""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from runtally.name_guards import OTHER, hash_text
from runtally.sources.claude_code.records import Block, ContextAttachment, Record
from runtally.sources.claude_code.skill_listing import split_entries
from runtally.sources.claude_code.tables import ATTACHMENTS, INVOCATIONS
from runtally.sources.contract import Read, count_bytes, count_text_bytes

# The tools that name an item in their input: the item's kind, the input's key, and the name if that key is absent.
INVOKING_TOOLS = {
    "Skill": ("skill", "skill", None),
    "SlashCommand": ("skill", "command", None),
    "Agent": ("subagent_type", "subagent_type", "general-purpose"),
    "Task": ("subagent_type", "subagent_type", "general-purpose"),
    "ListMcpResourcesTool": ("mcp_server", "server", None),
    "ReadMcpResourceTool": ("mcp_server", "server", None),
}
# The hook events whose plain standard output is added to the context.
_OUTPUT_EVENTS = ("SessionStart", "UserPromptSubmit", "UserPromptExpansion")
_COMMAND = re.compile(r"(?:<command-message>[^<]*</command-message>\s*)?<command-name>/?([^<\s]+)")
_MCP_TOOL = re.compile(r"mcp__(\S+?)__")
_SERVER_DISPLAY_NAME = re.compile(r"[\w.:@/()&+-]+(?: [\w.:@/()&+-]+){0,5}")


def add_attachment(read: Read, position: int, record: Record, attachment: ContextAttachment) -> None:
    """Append an `ATTACHMENTS` row if `attachment` adds items to the context or withdraws them."""
    added_names: Iterable[str] = ()
    removed_names: Iterable[str] = ()
    match attachment.type:
        case "skill_listing":
            listing, names = _decode_raw(attachment.content), _get_strings(attachment.names)
            skill_count = attachment.skillCount if type(attachment.skillCount) is int else None
            entries = split_entries(listing, names, skill_count) if type(listing) is str else []
            sizes = [(name, count_bytes(text)) for name, text in entries]
        case "deferred_tools_delta":
            # A tool that is added again has a name but no line, so the two lists do not align.
            lines = _get_strings(attachment.addedLines)
            sizes = _measure_lines((match[1], line) for line in lines if (match := _MCP_TOOL.match(line)))
            added_names, removed_names = _list_servers(attachment.addedNames), _list_servers(attachment.removedNames)
        case "mcp_instructions_delta":
            added_names = [*map(_normalize_server_name, _get_strings(attachment.addedNames))]
            removed_names = map(_normalize_server_name, _get_strings(attachment.removedNames))
            sizes = _measure_lines(zip(added_names, _get_strings(attachment.addedBlocks), strict=False))
        case "agent_listing_delta":
            added_names, removed_names = _get_strings(attachment.addedTypes), _get_strings(attachment.removedTypes)
            sizes = _measure_lines(zip(added_names, _get_strings(attachment.addedLines), strict=False))
        case "hook_additional_context" | "hook_success":
            if attachment.type == "hook_success" and attachment.hookEvent not in _OUTPUT_EVENTS:
                return
            name = attachment.hookName if type(attachment.hookName) is str else OTHER
            sizes = [(name, size)] if (size := count_text_bytes(_decode_raw(attachment.content))) else []
        case "mcp_resource" if type(attachment.server) is str:
            _add_invocation(read, position, record, "mcp_server", attachment.server)
            return
        case _:
            return
    entry_changes = [(name, 1) for name in added_names] + [(name, -1) for name in removed_names]
    if sizes or entry_changes:
        read.add_row(
            ATTACHMENTS,
            position,
            record.sessionId,
            uuid=record.uuid,
            timestamp=record.timestamp,
            is_sidechain=record.isSidechain,
            agent_id=record.agentId,
            type=attachment.type,
            item_bytes=_encode_totals(sizes),
            entry_changes=_encode_totals(entry_changes),
        )


def add_tool_invocation(read: Read, position: int, record: Record, block: Block, tool_name: str) -> None:
    """Append an `INVOCATIONS` row for the call `block`. `tool_name` must be in `INVOKING_TOOLS`."""
    kind, key, default_name = INVOKING_TOOLS[tool_name]
    if type(tool_input := _decode_raw(block.input)) is dict:
        # The first versions of the Skill tool named the skill in `command`.
        name = tool_input.get(key) or tool_input.get("command") or default_name
        if type(name) is str:
            name = name if kind != "skill" else name.strip().removeprefix("/").partition(" ")[0]
            _add_invocation(read, position, record, kind, name, block.id)


def add_command_invocation(read: Read, position: int, record: Record, content: list[Block] | str | None) -> None:
    """Append an `INVOCATIONS` row if the prompt `content` is a slash command, or a skill that a subagent preloads."""
    text = _decode_raw(content[0].text) if content and type(content) is list else content
    if type(text) is str and (command := _COMMAND.match(text)):
        server = _MCP_TOOL.match(command[1])
        _add_invocation(read, position, record, *(("mcp_server", server[1]) if server else ("skill", command[1])))


def _add_invocation(
    read: Read, position: int, record: Record, kind: str, name: str, tool_use_id: str | None = None
) -> None:
    if kind != "mcp_server" and ":" in name:  # A plugin's command can be in no listing.
        _add_invocation(read, position, record, "plugin", name.partition(":")[0], tool_use_id)
    read.add_row(
        INVOCATIONS,
        position,
        record.sessionId,
        invocation_id=tool_use_id or record.uuid,
        timestamp=record.timestamp,
        is_forked=bool(record.forkedFrom),
        kind=kind,
        name_hash=hash_text((_normalize_server_name(name) if kind == "mcp_server" else name).lower()),
    )


def _normalize_server_name(display_name: str) -> str:
    """Return the spelling of `display_name` in tool names, or `OTHER` if it does not look like a name."""
    if not _SERVER_DISPLAY_NAME.fullmatch(display_name) or "//" in display_name:
        return OTHER
    name = re.sub(r"[^A-Za-z0-9_-]", "_", display_name)
    return re.sub("_+", "_", name).strip("_") if display_name.startswith("claude.ai ") else name


def _list_servers(tool_names: Any) -> list[str]:
    """Return the server of each MCP tool in `tool_names`."""
    return [match[1] for name in _get_strings(tool_names) if (match := _MCP_TOOL.match(name))]


def _measure_lines(named_lines: Iterable[tuple[str, str]]) -> list[tuple[str, int]]:
    return [(name, count_bytes(line) + len("\n")) for name, line in named_lines]


def _encode_totals(named_counts: Iterable[tuple[str, int]]) -> str:
    """Return a JSON object with the sum of the counts of each name."""
    totals: dict[str, int] = {}
    for name, count in named_counts:
        totals[name] = totals.get(name, 0) + count
    return msgspec.json.encode(totals, order="sorted").decode()


def _get_strings(value: Any) -> list[str]:
    """Return the members of the list `value`. One that is not a string becomes `OTHER`, which keeps lists aligned."""
    return [member if type(member) is str else OTHER for member in value] if type(value) is list else []


def _decode_raw(raw: msgspec.Raw) -> Any:
    """Decode the JSON value `raw`. Return None if it is absent, too deep, or has a number that is out of range."""
    try:
        return msgspec.json.decode(str(raw, errors="replace"))
    except msgspec.DecodeError, RecursionError:
        return None
