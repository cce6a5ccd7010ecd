"""Read files that contain JSON documents instead of one record per line."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

from runtally.parsing.repair import LENIENT_JSON, encode_json
from runtally.sources import get_formats
from runtally.sources.contract import Format

# Replaces text that is not valid JSON, so that it is reported as an invalid line.
INVALID_JSON_PLACEHOLDER = b"{\0 an invalid document"
_VALUE_SEPARATOR = re.compile(r"[\s,\[\]]*")
_RECORDS_PER_CHUNK = 1000
_MAX_PARSE_ERRORS = 100  # Each error scans the text again, to build the parser's error message.
_NEXT_DOCUMENT = re.compile(r"\n(?=[\[{])")


def parse_records(text: str) -> Iterator[Any]:
    """Yield the records in `text`: array elements, concatenated objects, and the records nested in either."""
    offset = error_count = 0
    while (separator := _VALUE_SEPARATOR.match(text, offset)) and separator.end() < len(text):
        try:
            value, offset = LENIENT_JSON.raw_decode(text, separator.end())
        except ValueError, RecursionError:
            yield INVALID_JSON_PLACEHOLDER
            error_count += 1
            if error_count > _MAX_PARSE_ERRORS or not (next_document := _NEXT_DOCUMENT.search(text, separator.end())):
                return
            offset = next_document.end()
        else:
            yield from split_document(value) or [value]


def split_document(value: Any) -> list[Any] | None:
    """Return the records nested in the document `value`, or None if no format splits it."""
    if not isinstance(value, dict):
        return None
    results = (format.split_document(value) for format in get_formats().values())
    return next((records for records in results if records is not None), None)


def encode_chunks(records: Iterable[Any]) -> Iterator[bytes]:
    lines = map(_encode_line, records)
    while chunk := b"".join(islice(lines, _RECORDS_PER_CHUNK)):
        yield chunk


class DocumentDelta:
    """The records appended to a document since `cursor`. The last record may still change, so it is always read."""

    def __init__(self, records: list[Any], format: Format[Any], cursor: str | None) -> None:
        lines = list(map(_encode_line, records))
        decoded = list(map(format.decode_line, lines))

        def compute_cursor(count: int) -> str:
            """Return `count` and the hash of the first `count` records."""
            return f"{count} {xxh3_64_hexdigest(msgspec.json.encode(decoded[:count]))}"

        count = (cursor or "").partition(" ")[0]
        # True if the records that `cursor` covers are unchanged.
        self.is_continuation = count.isdigit() and int(count) < len(lines) and cursor == compute_cursor(int(count))
        self.stable_chunks = [b"".join(lines[int(count) if self.is_continuation else 0 : -1])]
        self.tail_chunks = lines[-1:]
        self.cursor = compute_cursor(len(lines) - 1)
        self.header = next(iter(decoded[0]), None)


def _encode_line(record: Any) -> bytes:
    return (record if isinstance(record, bytes) else encode_json(record)) + b"\n"
