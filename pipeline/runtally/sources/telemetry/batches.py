"""Recognise an export's records, and extract the events in them."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest

from runtally.parsing.repair import repair_line
from runtally.sources.contract import BinaryEncoding, Format, Read, ResponsePatterns
from runtally.sources.telemetry.events import ALLOWED_KEYS, CLAUDE_PREFIX, Event, create_row
from runtally.sources.telemetry.records import Attribute, Batch, LogRecord
from runtally.sources.telemetry.tables import BATCHES, EVENTS
lazy from runtally.sources.telemetry import protobuf

_SIGNALS = ("resourceLogs", "resourceMetrics", "resourceSpans")
_SDK_KEYS = ("hrTime", "instrumentationScope", "instrumentationLibrary", "scopeMetrics")
_MARKER = re.compile(
    rf"""\A\W*(?:{"|".join(_SIGNALS)})"|"(?:{"|".join(_SDK_KEYS)}|_rawAttributes)":|"event\.name":\s*"gemini_cli\.""".encode()
)
# The length-delimited fields that open any signal's batch: a resource and the key of its first attribute, or, if it has
# none, a scope.
_PROTOBUF_SIGNATURE = rb"\n#(?:\n#\n#\n[\x01-\x7f][\w./-]+\x12|(?:\n\0)?\x12#[\n\x12])".replace(
    b"#", rb"[\x80-\xff]{0,3}[\0-\x7f]"
)
_TIMESTAMP_INDEX = list(EVENTS.columns).index("timestamp")


def _is_batch(value: dict[str, Any], _file_name: str = "") -> bool:
    if any(isinstance(value.get(signal), list) for signal in _SIGNALS):
        return True
    name = attributes.get("event.name") if isinstance(attributes := value.get("attributes"), dict) else None
    return str(name).startswith("gemini_cli.") or ("resource" in value and any(key in value for key in _SDK_KEYS))


def _extract_rows(read: Read, batches: Sequence[Batch], positions: Sequence[int]) -> int:
    used_count = 0
    for batch, position in zip(batches, positions, strict=True):
        if rows := [row for event in _list_events(batch) if (row := create_row(read, position, event))]:
            used_count += 1
            read.first_timestamp = read.first_timestamp or rows[0][_TIMESTAMP_INDEX]
            read.rows[EVENTS] += rows
            digest = xxh3_64_intdigest(msgspec.msgpack.encode([row[2:] for row in rows])) >> 1
            read.rows[BATCHES].append((read.id, position, digest))
    return used_count


def _list_events(batch: Batch) -> Iterator[Event]:
    for resource_logs in batch.resource_logs or ():
        resource = _read_attributes(resource_logs.resource.attributes)
        for scope_logs in resource_logs.scope_logs:
            scope = scope_logs.scope
            for record in scope_logs.log_records:
                values = resource | _read_attributes(record.attributes)
                body = (record.body and record.body.string_value) or ""
                name = body if body.startswith(CLAUDE_PREFIX) else record.event_name
                yield Event(values, name, scope.name, scope.version or None, partial(_get_time_ms, record))
    if batch.attributes:
        values = dict(batch.resource.raw_attributes if batch.resource else ()) | batch.attributes
        yield Event(values, "", "", None, lambda: batch.hr_time and batch.hr_time[0] * 1e3 + batch.hr_time[1] / 1e6)


def _read_attributes(attributes: list[Attribute]) -> dict[str, Any]:
    return {
        attribute.key: (
            value.string_value
            if (value := attribute.value).string_value is not None
            else value.int_value
            if value.int_value is not None
            else value.double_value
            if value.double_value is not None
            else value.bool_value
        )
        for attribute in attributes
        if attribute.key in ALLOWED_KEYS
    }


def _get_time_ms(record: LogRecord) -> float | None:
    """Return the first time of `record` that is set. Codex sets only the observed one."""
    texts = map(str, (record.time_unix_nano, record.observed_time_unix_nano))
    return next((float(text) / 1e6 for text in texts if text.isdecimal() and float(text)), None)


FORMAT = Format(
    kind="telemetry",
    version=1,
    tables=[EVENTS, BATCHES],
    matches_record=_is_batch,
    decoder=msgspec.json.Decoder(Batch),
    extract_rows=_extract_rows,
    marker=_MARKER,
    is_own_record=lambda batch: (
        batch.resource_logs is not None or batch.resource or batch.resource_metrics or batch.resource_spans
    ),
    # The rest of a batch that was cut short can have held any event.
    response_patterns=ResponsePatterns(
        r'"(?:resourceLogs|logRecords|input_tokens|input_token_count)"', is_batched=True
    ),
    repair_line=partial(repair_line, is_whole_record=_is_batch),
    has_indented_records=True,
    binary_encoding=BinaryEncoding(
        _PROTOBUF_SIGNATURE, rb'\{\s*"resource', lambda message: protobuf.convert_to_json(message)
    ),
    relative_cost=3,
)
