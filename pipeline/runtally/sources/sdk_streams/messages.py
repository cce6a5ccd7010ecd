"""Extract rows from Agent SDK messages. Their prompts, tool input and tool output are not decoded."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from runtally.lake.tables import (
    BOOL,
    DIRECTORY,
    FLOAT,
    ID,
    INT,
    MODEL,
    NAME,
    TIME,
    TOKENS,
    TOOL,
    VERSION,
    define_record_table,
)
from runtally.sources.claude_code.events import ERROR_CODES
from runtally.sources.claude_code.limits import add_limit_rows
from runtally.sources.claude_code.records import ModelUsage, RateLimitInfo
from runtally.sources.claude_code.schema import MESSAGE_FIELDS, MODEL_USAGE_FIELDS, USAGE_FIELDS
from runtally.sources.claude_code.tables import LIMITS
from runtally.sources.claude_code.transcripts import TOOL_USE_TYPES
from runtally.sources.contract import Amount, Count, Format, Instant, Read, round_half_up
from runtally.sources.known_schema import KnownSchema, RecordOrigin, define_fields

STREAM_MESSAGES = define_record_table(
    "stream_messages",
    uuid=ID,
    type=NAME,
    subtype=NAME,
    timestamp=TIME,
    parent_tool_use_id=ID,
    message_id=ID,
    model=MODEL,
    version=VERSION,
    cwd=DIRECTORY,
    is_error=BOOL,
    result_index=INT,
    turns=INT,
    duration_ms=FLOAT,
    cost_usd=FLOAT,
    **TOKENS,
    error_code=NAME,
    api_error_status=INT,
    permission_denials=INT,
)
STREAM_MODEL_USAGE = define_record_table("stream_model_usage", model=MODEL, **TOKENS)
STREAM_TOOL_USES = define_record_table("stream_tool_uses", tool_use_id=ID, tool_name=TOOL)

_MESSAGE_TYPES = ("system", "assistant", "user", "result", "stream_event", "rate_limit_event", "conversation_reset")
_STORED_TYPES = {"init", "assistant", "result", "conversation_reset", "message_start", "message_delta"}


class Usage(Struct, gc=False):
    input_tokens: Amount | None = None
    output_tokens: Amount | None = None
    cache_creation_input_tokens: Amount | None = None
    cache_read_input_tokens: Amount | None = None


class Block(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    name: str | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: list[Block] | str | None = None
    usage: Usage | None = None


class StreamEvent(Struct, gc=False):
    type: str | None = None
    message: Message | None = None
    usage: Usage | None = None


class Event(Struct, gc=False):
    type: str | None = None
    subtype: str | None = None
    uuid: str | None = None
    session_id: str | None = None
    sessionId: Any = None  # Only a transcript has it.
    timestamp: Instant | None = None
    parent_tool_use_id: str | None = None
    message: Message | str | None = None
    event: StreamEvent | str | None = None
    model: str | None = None
    claude_code_version: str | None = None
    cwd: str | None = None
    is_error: bool | None = None
    result_index: Count | None = None
    num_turns: Count | None = None
    duration_ms: Amount | None = None
    total_cost_usd: Amount | None = None
    usage: Usage | None = None
    modelUsage: dict[str, ModelUsage | None] | None = None
    error: Any = None
    api_error_status: Count | None = None
    permission_denials: list[msgspec.Raw] | None = None
    rate_limit_info: RateLimitInfo | None = None


def extract_rows(read: Read, records: Sequence[Event], positions: Sequence[int]) -> int:
    used_count = 0
    for position, event in zip(positions, records, strict=True):
        event_type, message, usage = event.type, event.message, event.usage
        if isinstance(event.event, StreamEvent):
            event_type, message, usage = event.event.type, event.event.message, event.event.usage
        elif event_type == "system":
            event_type = event.subtype
        elif event.rate_limit_info and event.session_id:
            timestamp = read.validate_timestamp(event.timestamp, position)
            add_limit_rows(read, position, event.session_id, timestamp, event.rate_limit_info)
        # In many versions only a user message has a timestamp.
        if not event.session_id or not (event_type in _STORED_TYPES or (event_type == "user" and event.timestamp)):
            continue
        used_count += 1
        if event.cwd:
            read.add_directory(position, event.session_id, event.cwd)
        message = message if isinstance(message, Message) else Message()
        usage = message.usage or usage or Usage()
        read.add_row(
            STREAM_MESSAGES,
            position,
            event.session_id,
            uuid=event.uuid,
            type=event_type,
            subtype=event.subtype,
            timestamp=read.validate_timestamp(event.timestamp, position),
            parent_tool_use_id=event.parent_tool_use_id,
            message_id=message.id,
            model=message.model or event.model,
            version=event.claude_code_version,
            cwd=event.cwd,
            is_error=event.is_error,
            result_index=event.result_index,
            turns=event.num_turns,
            duration_ms=event.duration_ms,
            cost_usd=event.total_cost_usd,
            input_tokens=round_half_up(usage.input_tokens),
            output_tokens=round_half_up(usage.output_tokens),
            cache_creation_tokens=round_half_up(usage.cache_creation_input_tokens),
            cache_read_tokens=round_half_up(usage.cache_read_input_tokens),
            error_code=event.error if isinstance(event.error, str) and event.error in ERROR_CODES else None,
            api_error_status=event.api_error_status,
            permission_denials=None if event.permission_denials is None else len(event.permission_denials),
        )
        for model, model_usage in (event.modelUsage or {}).items():
            if model_usage:
                read.add_row(
                    STREAM_MODEL_USAGE, position, event.session_id, model=model, **model_usage.get_token_columns()
                )
        for block in message.content if event_type == "assistant" and isinstance(message.content, list) else ():
            if block.id and block.type in TOOL_USE_TYPES:
                read.add_row(STREAM_TOOL_USES, position, event.session_id, tool_use_id=block.id, tool_name=block.name)
    return used_count


def _matches_record(value: dict[str, Any], file_name: str) -> bool:
    return value.get("type") in _MESSAGE_TYPES and "session_id" in value and "sessionId" not in value


_SCHEMA = KnownSchema[Event](
    agent="claude_code",
    list_types=lambda events: [f"system/{event.subtype}" if event.type == "system" else event.type for event in events],
    types=define_fields(
        # Estimates, and figures that a result includes.
        *(f"system/{name}" for name in ("thinking_tokens", "task_progress", "task_notification", "compact_boundary")),
        assistant=define_fields(message=MESSAGE_FIELDS),
        user=define_fields("tool_use_result", message=define_fields("content")),
        stream_event=define_fields(event=define_fields("content_block", message=MESSAGE_FIELDS, usage=USAGE_FIELDS)),
        result=define_fields(
            "structured_output", "permission_denials", usage=USAGE_FIELDS, modelUsage=MODEL_USAGE_FIELDS
        ),
    ),
    get_origin=lambda _, event: RecordOrigin(event.session_id, event.timestamp),
    get_version=lambda _, event: event.claude_code_version,
)

FORMAT = Format(
    kind="stream",
    version=4,
    tables=[STREAM_MESSAGES, STREAM_MODEL_USAGE, STREAM_TOOL_USES, LIMITS],
    matches_record=_matches_record,
    marker=re.compile(rb'"type":\s*"system",\s*"subtype":\s*"init"'),
    decoder=msgspec.json.Decoder(Event),
    is_own_record=lambda event: event.session_id and event.type and not event.sessionId,
    extract_rows=extract_rows,
    known_schema=_SCHEMA,
)
