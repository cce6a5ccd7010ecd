"""Extract rows from OpenCode's database, schema 1.x or 2.x. A JSON document is first converted to the same records."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from runtally.sources.contract import Format, Read, ResponsePatterns, TableQuery, count_text_bytes, round_half_up
from runtally.sources.opencode import tables
from runtally.sources.opencode.documents import split_document
from runtally.sources.opencode.outcomes import classify_error
from runtally.sources.opencode.records import (
    CacheTokens,
    ErrorInfo,
    Model,
    Part,
    Row,
    RowData,
    Timestamps,
    Tokens,
    ToolMetadata,
    ToolState,
)
from runtally.sources.opencode.schema import SCHEMA

_SESSION_COLUMNS = ("id", "parent_id", "directory", "version", "time_created")
_QUERIES = (
    TableQuery("session", _SESSION_COLUMNS),
    TableQuery("session_v2", _SESSION_COLUMNS),
    TableQuery("message", ("id", "session_id", "data"), "data"),
    TableQuery("part", ("id", "message_id", "session_id", "data"), "data"),
    TableQuery("session_message", ("id", "session_id", "type", "data"), "data"),
    TableQuery("session_part", ("message_id", "session_id", "ordinal", "data"), "data"),
)
_USED_PART_TYPES = ("step-finish", "tool", "compaction")
_STORED_PART_TYPES = (*_USED_PART_TYPES, "step-start", "reasoning")
_LAUNCH_TOOLS = ("task", "subagent")


def extract_rows(read: Read, records: Sequence[Row], positions: Sequence[int]) -> int:
    used_count = 0
    for position, row in zip(positions, records, strict=True):
        if row.table in ("session", "session_v2") and row.id:
            _add_session(read, position, row)
        elif not (row.session_id and (data := row.data)):
            continue
        elif row.table == "session_part" and row.ordinal is not None:
            used_count += _add_part(read, position, row, row.message_id, f"row-{row.ordinal:06d}", data)
        elif not row.id:
            continue
        elif row.table == "part":
            used_count += _add_part(read, position, row, row.message_id, row.id, data)
        elif "assistant" in (row.type, data.role) or (
            row.table == "session_message" and (data.tokens or _is_compaction(row, data))
        ):
            _add_message(read, position, row, data)
            used_count += 1
        elif data.role == "user":
            created_at = read.parse_epoch_ms((data.time or Timestamps()).created, position)
            read.add_row(tables.PROMPTS, position, row.session_id, message_id=row.id, created_at=created_at)
    return used_count


def _is_compaction(row: Row, message: RowData) -> bool:
    """Return whether `row` is a 2.x compaction that is neither running nor failed."""
    return row.type == "compaction" and message.status in (None, "completed")


def _add_session(read: Read, position: int, row: Row) -> None:
    read.add_directory(position, row.id, row.directory)
    read.add_row(
        tables.SESSIONS,
        position,
        row.id,
        parent_id=row.parent_id,
        folder=row.directory,
        version=row.version,
        created_at=read.parse_epoch_ms(row.time_created, position),
    )


def _add_message(read: Read, position: int, row: Row, message: RowData) -> None:
    timestamps, model, error = message.time or Timestamps(), message.model or Model(), message.error
    read.add_row(
        tables.MESSAGES,
        position,
        row.session_id,
        message_id=row.id,
        is_v2=row.table == "session_message",
        is_reply="assistant" in (row.type, message.role),
        is_streamed=timestamps.streamed is not None,
        is_compaction=_is_compaction(row, message),
        compaction_trigger=message.reason if row.type == "compaction" else None,
        created_at=read.parse_epoch_ms(timestamps.created, position),
        completed_at=read.parse_epoch_ms(timestamps.completed, position),
        provider=message.providerID or model.providerID,
        model=message.modelID or model.id,
        agent_type=message.agent,
        finish=message.finish,
        error=error and ((isinstance(error, ErrorInfo) and (error.name or error.type)) or "unknown"),
        has_tokens=message.tokens is not None,
        cost_usd=message.cost,
        **_get_token_columns(message.tokens),
    )
    for index, part in enumerate(message.content if isinstance(message.content, list) else ()):
        _add_part(read, position, row, row.id, f"{index:06d}", part)


def _add_part(read: Read, position: int, row: Row, message_id: str | None, part_id: str, part: Part) -> bool:
    """Append a `PARTS` row if a counting rule needs `part`. Return whether metrics use the row."""
    native_session_id = part.native.sessionID if part.native else None
    if part.type not in _STORED_PART_TYPES and not native_session_id:
        return False
    read.add_row(
        tables.PARTS,
        position,
        row.session_id,
        message_id=message_id,
        part_id=part_id,
        is_v2=row.table != "part",
        ordinal=row.ordinal,
        type=part.type,
        finish=part.reason,
        compaction_trigger=None if part.auto is None else "auto" if part.auto else "manual",
        native_session_id=native_session_id,
        cost_usd=part.cost,
        **_get_token_columns(part.tokens),
        **(_get_call_columns(read, position, part) if part.type == "tool" else {}),
    )
    return part.type in _USED_PART_TYPES


def _get_call_columns(read: Read, position: int, call: Part) -> dict[str, Any]:
    state = call.state if isinstance(call.state, ToolState) else ToolState()
    timestamps, metadata = state.time or call.time or Timestamps(), state.metadata or ToolMetadata()
    result = [item.text for item in state.content] if isinstance(state.content, list) else state.content or state.output
    tool_name, child_session_id = call.tool or call.name, metadata.sessionId or metadata.sessionID
    return {
        "call_id": call.callID or call.id,
        "tool_name": tool_name,
        "status": state.status,
        "exit_code": metadata.exit if type(metadata.exit) is int else None,
        "error_outcome": classify_error(tool_name, state),
        "started_at": read.parse_epoch_ms(timestamps.start or timestamps.created, position),
        "ended_at": read.parse_epoch_ms(timestamps.end or timestamps.completed, position),
        "result_bytes": None if result is None else count_text_bytes(result),
        "child_session_id": child_session_id if tool_name in _LAUNCH_TOOLS and type(child_session_id) is str else None,
    }


def _get_token_columns(tokens: Tokens | None) -> dict[str, int | None]:
    """Return `tokens` as integers, by lake column name."""
    if not tokens:
        return {}
    cache = tokens.cache or CacheTokens()
    values = tokens.input, tokens.output, tokens.reasoning, cache.read, cache.write, tokens.total
    return dict(zip(tables.COUNTERS, map(round_half_up, values), strict=True))


def _matches_record(value: dict[str, Any], file_name: str) -> bool:
    """Match a row of any table, so that a 2.x row with an invalid value is not taken for a record of an SDK stream."""
    return any(value.get("table") == query.table and value.keys() >= set(query.columns) for query in _QUERIES)


FORMAT = Format(
    kind="opencode",
    version=2,
    tables=tables.ALL_TABLES,
    matches_record=_matches_record,
    marker=re.compile(
        rb'"info":\s*\{\s*"id":\s*"ses_'  # An export.
        # The files of the JSON storage.
        rb'|\A\{\s*"id":\s*"(?:ses_|prt_|msg_\w+",\s*"(?:sessionID|role)")'
        rb'|\A\{\s*"type":\s*"tool",\s*"(?:tool|callID)"'
    ),
    decoder=msgspec.json.Decoder(Row),
    is_own_record=lambda row: row.table,
    response_patterns=ResponsePatterns(
        usage=r'"tokens":\s*\{|"(?:role|type)":\s*"(?:assistant|step-finish)"', tool_call=r'"type":\s*"tool"'
    ),
    extract_rows=extract_rows,
    split_document=split_document,
    queries=_QUERIES,
    known_schema=SCHEMA,
)
