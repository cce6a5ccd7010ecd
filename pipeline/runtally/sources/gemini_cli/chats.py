"""Extract rows from Gemini CLI chats: JSON lines, or one JSON document that is rewritten on every turn."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from runtally.lake.tables import BOOL, DIRECTORY, ID, INT, MODEL, NAME, TIME, TOOL, define_record_table
from runtally.parsing.repair import repair_line
from runtally.sources.contract import Count, Format, Instant, Read, ResponsePatterns, count_text_bytes
from runtally.sources.gemini_cli import PROJECT_ROOT_FILE
from runtally.sources.known_schema import KnownSchema, RecordOrigin, define_fields
from runtally.text import decode_text

# For a subagent, `session_id` is the parent's session and `agent_id` is the subagent's own id.
CHATS = define_record_table("gemini_chats", agent_id=ID, started_at=TIME, folder=DIRECTORY)
MESSAGES = define_record_table(
    "gemini_messages",
    message_id=ID,
    timestamp=TIME,
    model=MODEL,
    has_reply=BOOL,  # The message has text or thoughts.
    has_tokens=BOOL,
    **dict.fromkeys(("input", "cached", "output", "thoughts", "tool"), INT),
)
CALLS = define_record_table(
    "gemini_calls",
    message_id=ID,
    call_id=ID,
    tool_name=TOOL,
    mcp_server=NAME,
    status=NAME,
    is_denied=BOOL,  # Its error says that a policy denied it.
    timestamp=TIME,
    result_bytes=INT,
    agent_id=ID,
)
# Group 1 is the project directory, and group 2 the parent session id of a subagent.
_CHAT_PATH = re.compile(r"(.*)[/\\]chats[/\\](?:([^/\\]+)[/\\])?")
_MCP_SERVER = re.compile(r"\(([^()]{1,128}) MCP Server\)$")
# Without a terminal, a policy that requires confirmation denies the call.
_POLICY_DENIAL = re.compile(
    r'Tool execution (?:for ".{1,200}" )?(?:denied by policy|requires user confirmation, which is not supported)'
)


class Tokens(Struct, gc=False):
    input: Count | None = None
    cached: Count | None = None
    output: Count | None = None
    thoughts: Count | None = None
    tool: Count | None = None


class FunctionResponse(Struct, gc=False):
    response: Any = None


class Part(Struct, gc=False):
    text: str | None = None
    functionResponse: FunctionResponse | None = None


class ToolCall(Struct, gc=False):
    id: str | None = None
    name: str | None = None
    displayName: str | None = None
    status: str | None = None
    timestamp: Instant | None = None
    result: list[Part | str] | Part | str | None = None
    agentId: str | None = None


class Message(Struct, gc=False):
    id: str | None = None
    timestamp: Instant | None = None
    type: str | None = None
    content: list[Part | str] | Part | str | None = None
    thoughts: list[Raw] | None = None
    tokens: Tokens | None = None
    model: str | None = None
    toolCalls: list[ToolCall] | None = None


class Update(Struct, gc=False):
    messages: list[Message] | None = None


class Record(Message, gc=False):
    messages: list[Message] | None = None
    sessionId: str | None = None
    startTime: Instant | None = None
    kind: str | None = None
    update: Update | None = field(name="$set", default=None)


def extract_rows(read: Read, records: Sequence[Record], positions: Sequence[int]) -> int:
    header, path_match = read.header or Record(), _CHAT_PATH.match(read.path)
    chat_id = header.sessionId or Path(read.path).name.partition(".")[0]
    is_subagent = header.kind == "subagent" or not (header.kind or Path(read.path).name.startswith("session-"))
    parent_id, used_count = path_match[2] if path_match and is_subagent else None, 0
    # Every read appends a `CHATS` row and reads `PROJECT_ROOT_FILE` again, because that file can appear after the chat.
    read.first_timestamp = started_at = read.validate_timestamp(header.startTime, positions[0])
    directory = _read_project_root(path_match[1]) if path_match else None
    read.add_directory(positions[0], parent_id or chat_id, directory)
    read.add_row(
        CHATS,
        positions[0],
        parent_id or chat_id,
        agent_id=parent_id and chat_id,
        started_at=started_at,
        folder=directory,
    )
    for position, record in zip(positions, records, strict=True):
        messages = (record.update or record).messages or [record]
        responses = [
            candidate
            for candidate in messages
            if candidate.type == "gemini"
            and candidate.id
            and (candidate.tokens or candidate.model or candidate.toolCalls)
        ]
        for message in responses:
            _add_message(read, position, parent_id or chat_id, message)
        used_count += bool(responses)
    return used_count


def _add_message(read: Read, position: int, session_id: str, message: Message) -> None:
    read.add_row(
        MESSAGES,
        position,
        session_id,
        message_id=message.id,
        timestamp=read.validate_timestamp(message.timestamp, position),
        model=message.model,
        has_reply=bool(message.thoughts or any(part.text for part in _list_parts(message.content))),
        has_tokens=message.tokens is not None,
        **msgspec.structs.asdict(message.tokens or Tokens()),
    )
    for call in message.toolCalls or ():
        server_match = _MCP_SERVER.search((call.displayName or "")[-200:])
        results = [
            part.functionResponse.response if part.functionResponse else part.text for part in _list_parts(call.result)
        ]
        read.add_row(
            CALLS,
            position,
            session_id,
            message_id=message.id,
            call_id=call.id,
            tool_name=call.name,
            mcp_server=server_match and server_match[1].replace(" ", "_"),
            status=call.status,
            is_denied=call.status == "error" and any(map(_is_policy_denial, results)),
            timestamp=read.validate_timestamp(call.timestamp, position),
            result_bytes=count_text_bytes(results) if results else None,
            agent_id=call.agentId,
        )


def _is_policy_denial(result: Any) -> bool:
    error = result.get("error") if isinstance(result, dict) else result
    return isinstance(error, str) and bool(_POLICY_DENIAL.match(error))


def _list_parts(content: list[Part | str] | Part | str | None) -> list[Part]:
    members = content if isinstance(content, list) else [content] if content else []
    return [Part(part) if isinstance(part, str) else part for part in members]


def _read_project_root(project_directory: str) -> str | None:
    """Return the path in the `PROJECT_ROOT_FILE` of `project_directory`, or None if it is empty or unreadable."""
    with suppress(OSError, UnicodeError), Path(project_directory, PROJECT_ROOT_FILE).open("rb") as file:
        return decode_text(file.read(16_384)).strip() or None
    return None


def _is_header(value: dict[str, Any]) -> bool:
    return "sessionId" in value and "projectHash" in value and "type" not in value


def _is_record(value: dict[str, Any]) -> bool:
    has_messages = isinstance(update := value.get("$set"), dict) and "messages" in update
    return (
        _is_header(value)
        or has_messages
        or (value.get("type") == "gemini" and "id" in value and "sessionId" not in value)
    )


def _split_document(value: dict[str, Any]) -> list[Any] | None:
    """Split a chat document into its header and messages. Return None if `value` is not one."""
    if not (_is_header(value) and isinstance(messages := value.get("messages"), list)):
        return None
    return [{key: member for key, member in value.items() if key != "messages"}, *messages]


_MESSAGE_FIELDS = define_fields(
    "content", "displayContent", "thoughts", "toolCalls", tokens=define_fields(*Tokens.__struct_fields__, "total")
)
_SCHEMA = KnownSchema[Record](
    agent="gemini_cli",
    list_types=lambda records: [record.type for record in records],
    types=define_fields(
        gemini=_MESSAGE_FIELDS,
        user=define_fields("content", "displayContent"),
        untyped=define_fields("$patch", **{"$set": define_fields("memoryScratchpad", messages=_MESSAGE_FIELDS)}),
    ),
    get_origin=lambda _, record: RecordOrigin(None, record.timestamp),
)

FORMAT = Format(
    kind="gemini_chat",
    version=2,
    tables=[CHATS, MESSAGES, CALLS],
    matches_record=lambda value, _: _is_record(value),
    marker=re.compile(rb'"projectHash"'),
    decoder=msgspec.json.Decoder(Record),
    is_own_record=lambda record: record.update or (record.id and record.type in ("gemini", "user", "info")),
    response_patterns=ResponsePatterns(
        usage=r'"type":\s*"gemini"|"tokens":\s*\{',
        message_id=r'"id":\s*"([^"\\]{1,128})",\s*"timestamp"',
    ),
    extract_rows=extract_rows,
    repair_line=partial(repair_line, is_whole_record=_is_record),
    split_document=_split_document,
    is_rewritten_on_append=True,
    has_header=True,
    known_schema=_SCHEMA,
)
