"""Detect a file's format and container (lines, messages, JSON documents, CSV or SQLite) from its content."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from typing import Any, BinaryIO

import msgspec

from runtally.load.containers import messages, sqlite
from runtally.load.containers.documents import INVALID_JSON_PLACEHOLDER, parse_records, split_document
from runtally.load.containers.lines import ByteRange
from runtally.load.containers.streams import DECOMPRESSION_ERROR_MESSAGE, DECOMPRESSION_ERRORS, open_utf8_stream
from runtally.parsing import limits
from runtally.parsing.csv_rows import CsvHeader, find_header
from runtally.parsing.repair import (
    DECODE_ERRORS,
    decode_line_text,
    estimate_value_count,
    is_oversized_malformed_line,
    recover_records,
    truncate_middle,
)
from runtally.sources import get_formats
from runtally.sources.contract import CsvLayout, Format

_HEAD_BYTES = 16 * 1024
_MAX_FIRST_LINE_BYTES = 256 * 1024
_MAX_SAMPLED_LINES = 1000
_MAX_SAMPLED_BYTES = 160 * limits.MB
_MAX_SAMPLED_RECORDS = 20
_OBJECT_DECODER = msgspec.json.Decoder(dict[str, Any])
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?[\s\0]*(\[\s*)?\{")
# Only a file with a log extension may start with non-JSON text, because prose and source code can quote a record.
_LOG_EXTENSION = re.compile(r"\.(?:jsonl?|ndjson|log|out)\b", re.IGNORECASE)


@dataclass
class DetectedFormat:
    format: Format[Any]
    records: Iterator[Any] | None = None  # Set only for a file of JSON documents, or a CSV file.
    is_database: bool = False


def detect_format(file: BinaryIO, path: str) -> DetectedFormat | None:
    """Return the format and container of `file`, or None if it is not a supported input."""
    file_name, head = os.path.basename(path), b""
    try:
        head = (stream := open_utf8_stream(file)).read(_HEAD_BYTES)
        if head.startswith(sqlite.MAGIC):
            return _detect_database_format(path)
        if format := _find_message_format(head, is_plain=stream is file):
            return DetectedFormat(format)
        json_start = _JSON_START.match(head)
        if not json_start and (detected := _detect_csv_format(file, file_name, head)):
            return detected
        if not (head and (json_start or _LOG_EXTENSION.search(file_name))):
            return None
        with suppress(*DECODE_ERRORS):  # Fast path: the first line usually identifies the format.
            first_record = _OBJECT_DECODER.decode(_read_first_line(stream, head))
            format = _find_format_by_record(first_record, file_name)
            if format and not (format.is_document or format.split_document(first_record)):
                return DetectedFormat(format)
        is_array = json_start and json_start[1]
        return (None if is_array else _detect_line_format(file, file_name)) or _detect_document_format(
            file, file_name, head
        )
    except DECOMPRESSION_ERRORS:
        if not (format := _find_format_by_marker(head, file_name)) and _LOG_EXTENSION.search(file_name):
            raise OSError(0, DECOMPRESSION_ERROR_MESSAGE) from None
        return DetectedFormat(format) if format else None


def read_header(file: BinaryIO, format: Format[Any]) -> Any:
    """Return the first record of a line-delimited `file` if `format.has_header`, else None."""
    if format.has_header:
        with suppress(*DECOMPRESSION_ERRORS):
            for line in islice(
                iter(partial(open_utf8_stream(file).readline, limits.MAX_LINE_BYTES), b""), _MAX_SAMPLED_RECORDS
            ):
                for record in format.decode_line(line):
                    return record
    return None


def find_preceding_header(file: BinaryIO, format: Format[Any], offset: int, size: int) -> Any:
    """Return the last header among the lines of a plain `file` of `size` bytes that begin before `offset`, or None."""
    header = None
    if repeated_header := format.repeated_header:
        for chunk in ByteRange(file, 0, offset, size):
            line_end = 0
            while (index := chunk.find(repeated_header.substring, line_end)) >= 0:
                line_start, line_end = chunk.rfind(b"\n", 0, index) + 1, chunk.find(b"\n", index) + 1 or len(chunk)
                for record in format.decode_line(chunk[line_start:line_end]):
                    header = record if repeated_header.is_header(record) else header
    return header


def _read_first_line(stream: BinaryIO, head: bytes) -> bytes:
    line, newline, _ = head.partition(b"\n")
    return line if newline else line + stream.readline(_MAX_FIRST_LINE_BYTES)


def _detect_database_format(path: str) -> DetectedFormat | None:
    with sqlite.open_database(path) as connection:
        for format in get_formats().values():
            min_table_count = 1 if os.path.basename(path).startswith(format.kind) else 2
            if len(sqlite.filter_supported_queries(connection, format.queries)) >= min_table_count:
                return DetectedFormat(format, is_database=True)
    return None


def _detect_csv_format(file: BinaryIO, file_name: str, head: bytes) -> DetectedFormat | None:
    for format in get_formats().values():
        if (layout := format.csv_layout) and (header := find_header(head, file_name, layout.is_header)):
            return DetectedFormat(format, _read_csv_records(file, layout, header, file_name))
    return None


def _read_csv_records(file: BinaryIO, layout: CsvLayout, header: CsvHeader, file_name: str) -> Iterator[bytes]:
    """A generator, so that only the job at offset 0 of a large file reads it."""
    try:
        content = open_utf8_stream(file).read(limits.MAX_DOCUMENT_BYTES + 1)
    except DECOMPRESSION_ERRORS:
        raise limits.UnsupportedInputError(DECOMPRESSION_ERROR_MESSAGE) from None
    if len(content) > limits.MAX_DOCUMENT_BYTES or content.count(b"\n") > limits.MAX_CSV_LINES:
        raise limits.UnsupportedInputError(limits.CSV_TOO_LARGE)
    yield from layout.convert_file(content, header, file_name)


def _find_message_format(head: bytes, is_plain: bool) -> Format[Any] | None:
    """Return the format of a file of binary messages or frames, or of a plain file of indented records."""
    for format in _list_message_formats():
        if messages.is_binary(head, format):
            return None if messages.has_foreign_frames(head, format) else format
        if is_plain and messages.find_range_type(head, format) and format.marker and format.marker.search(head):
            return format
    return None


@cache
def _list_message_formats() -> list[Format[Any]]:
    return [format for format in get_formats().values() if format.binary_encoding or format.has_indented_records]


def _detect_line_format(file: BinaryIO, file_name: str) -> DetectedFormat | None:
    stream, overlong_count, sampled_bytes = open_utf8_stream(file), 0, 0
    for _ in range(_MAX_SAMPLED_LINES):
        if sampled_bytes > _MAX_SAMPLED_BYTES or not (line := stream.readline(limits.MAX_LINE_BYTES + 1)):
            break
        sampled_bytes += len(line)
        overlong_count += len(line) > limits.MAX_LINE_BYTES
        text = "" if len(line) > limits.MAX_LINE_BYTES else decode_line_text(line)
        text = truncate_middle(text) if is_oversized_malformed_line(line) else text
        if text.startswith('"') or text.endswith(","):  # Inside an indented document.
            continue
        with suppress(RecursionError):
            for value in islice(recover_records(text, lambda _: True), 3):
                format = _find_format_by_record(value, file_name)
                if split_document(value) or (format and format.is_document):
                    return None
                if format:
                    return DetectedFormat(format)
    # Treat it as a transcript, so that its overlong lines are reported.
    return DetectedFormat(get_formats()["transcript"]) if overlong_count and ".jsonl" in file_name else None


def _detect_document_format(file: BinaryIO, file_name: str, head: bytes) -> DetectedFormat | None:
    marker_format = _find_format_by_marker(head, file_name)
    if len(head) == _HEAD_BYTES and not (
        marker_format or re.search(rb'"(?:session_?[iI][dD]|metrics|ending_at|bucket)"', head)
    ):
        return None  # The file is large, and its head has no marker or key of a supported format.
    content = head if len(head) < _HEAD_BYTES else open_utf8_stream(file).read(limits.MAX_DOCUMENT_BYTES + 1)
    if len(content) > limits.MAX_DOCUMENT_BYTES:
        raise OSError(0, f"JSON document is larger than the limit of {limits.MAX_DOCUMENT_BYTES // limits.MB} MB")
    if is_oversized_malformed_line(content) and b"\n" not in content.strip():  # A single damaged line, not a document.
        return DetectedFormat(marker_format) if marker_format else None
    max_value_count = max(limits.MAX_VALUES_PER_DAMAGED_LINE, limits.MAX_VALUES_PER_COMPRESSED_BYTE * file.tell())
    if len(content) > max_value_count and estimate_value_count(content) > max_value_count:
        raise OSError(0, limits.TOO_MANY_VALUES)
    records = parse_records(decode_line_text(content))
    first_records = list(islice(records, _MAX_SAMPLED_RECORDS))
    format = next(
        filter(
            None, (_find_format_by_record(record, file_name) for record in first_records if isinstance(record, dict))
        ),
        None,
    )
    if format is None and marker_format and INVALID_JSON_PLACEHOLDER in first_records:
        # Treat a partially written line as line-delimited, so that a later read can resume at its start.
        return DetectedFormat(
            marker_format, None if len(head.partition(b"\n")[0].strip()) > 7 else iter([INVALID_JSON_PLACEHOLDER])
        )
    if format and all(reasons := list(map(format.describe_unsupported, first_records))):
        raise limits.UnsupportedInputError(reasons[0])
    return DetectedFormat(format, chain(first_records, records)) if format else None


def _find_format_by_record(value: dict[str, Any], file_name: str) -> Format[Any] | None:
    return next((format for format in get_formats().values() if format.matches_record(value, file_name)), None)


def _find_format_by_marker(head: bytes, file_name: str) -> Format[Any] | None:
    """Return the format whose `marker` occurs in `head`.

    This is the fallback for a file in which no record parses, such as one with a partially written first line.
    """
    candidates = get_formats().values() if _LOG_EXTENSION.search(file_name) else ()
    return next((format for format in candidates if format.marker and format.marker.search(head)), None)
