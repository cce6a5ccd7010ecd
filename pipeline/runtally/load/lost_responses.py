"""Identify the lines that belong to another format, and the responses that invalid lines contain."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from runtally.lake.tables import LOST_RESPONSES
from runtally.load.containers.documents import INVALID_JSON_PLACEHOLDER
from runtally.name_guards import hash_text
from runtally.parsing.repair import DECODE_ERRORS, LENIENT_JSON, decode_line_text, is_oversized_malformed_line
from runtally.sources import get_formats, get_sources
from runtally.sources.contract import EARLIEST, LATEST, Format, Instant, Read

_SESSION_ID = r'"session(?:Id|_id)":\s*"([^"\\]{1,128})"'
_TIMESTAMP = re.compile(r'"timestamp":\s*"([^"\\]{20,40})"')


def find_foreign_format(line: bytes, format: Format[Any]) -> Format[Any] | None:
    """Return the format of the record or document in `line` if that is not `format`, else None."""
    if b"{" not in line or is_oversized_malformed_line(line):
        return None
    try:
        value = msgspec.json.decode(line)
    except DECODE_ERRORS:
        try:
            value = LENIENT_JSON.decode(decode_line_text(line))
        except ValueError, RecursionError:
            return None
    if not isinstance(value, dict):
        return None
    candidates = (format, *get_formats().values())
    match = next(
        (other for other in candidates if other.matches_record(value, "") or other.split_document(value)), None
    )
    return None if match is format else match


def record_damaged_line(read: Read, position: int, text: str, format: Format[Any]) -> None:
    """Append a `LOST_RESPONSES` row if `text`, the unrecovered part of a line of `format`, has part of a response."""
    if text == INVALID_JSON_PLACEHOLDER.decode():
        if format.response_patterns:
            _add_row(read, position, "", format, is_foreign=False, has_usage=True)
        return
    if '"' not in text:
        if format.response_patterns and format.response_patterns.is_batched and text.strip("\0 "):
            _add_row(read, position, "", format, is_foreign=False, has_usage=True)
        return
    is_utf16 = '\0"\0' in text  # PowerShell's `>>` appends UTF-16 to a UTF-8 file.
    text = text.replace("\0", "") if is_utf16 else text
    if _record_response(read, position, text, format, is_foreign=False) or not (is_utf16 or text.startswith('"')):
        return
    for other in get_formats().values():  # The line may be of another format: UTF-16, or part of an indented document.
        if other is not format and _record_response(read, position, text, other, is_foreign=True):
            return


def record_foreign_line(read: Read, position: int, text: str, format: Format[Any]) -> None:
    """Append a `LOST_RESPONSES` row if `text`, a line of `format` in a file of another format, may have usage."""
    if format.response_patterns:
        _record_response(read, position, text, format, is_foreign=True)
    else:  # A summary of a session or an attempt.
        _add_row(read, position, text, format, is_foreign=True, has_usage=True)


def _record_response(read: Read, position: int, text: str, format: Format[Any], is_foreign: bool) -> bool:
    """Append a row if `text` matches the `response_patterns` of `format`, and return whether it does."""
    if not (patterns := format.response_patterns):
        return False
    has_usage = bool(re.search(patterns.usage, text))
    has_tool_call = bool(patterns.tool_call and re.search(patterns.tool_call, text))
    if has_usage or has_tool_call:
        message_hash = patterns.message_id and _hash_unique_match(patterns.message_id, text)
        columns = {"has_usage": has_usage, "has_tool_call": has_tool_call, "message_hash": message_hash}
        _add_row(read, position, text, format, is_foreign=is_foreign, **columns)
    return has_usage or has_tool_call


def _add_row(read: Read, position: int, text: str, format: Format[Any], **columns: Any) -> None:
    agents = (
        name
        for name, source in get_sources().items()
        for own in source.list_formats()
        if source.title and own.kind == format.kind
    )
    read.rows[LOST_RESPONSES].append(
        LOST_RESPONSES.create_row(
            read_id=read.id,
            position=position,
            agent=next(agents, None),
            timestamp=_find_timestamp(text),
            session_hash=_hash_unique_match(_SESSION_ID, text),
            **columns,
        )
    )


def _hash_unique_match(pattern: str, text: str) -> str | None:
    """Return the hash of group 1 of `pattern`, or None unless it has exactly one distinct value in `text`."""
    values = set(re.findall(pattern, text))
    return hash_text(values.pop()) if len(values) == 1 else None


def _find_timestamp(text: str) -> datetime | None:
    if match := _TIMESTAMP.search(text):
        with suppress(msgspec.ValidationError):
            timestamp: datetime = msgspec.convert(match[1], Instant)
            return timestamp if EARLIEST <= timestamp < LATEST else None
    return None
