"""Convert a batch from OTLP's protobuf encoding to its JSON encoding, with only the allowed attributes."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec
from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from runtally.sources.telemetry.events import ALLOWED_KEYS, CLAUDE_PREFIX
from runtally.sources.telemetry.records import (
    Attribute,
    Batch,
    LogRecord,
    Resource,
    ResourceLogs,
    Scope,
    ScopeLogs,
    Value,
)

_SCALAR_FIELDS = frozenset(Value.__struct_fields__)


def convert_to_json(message: bytes) -> bytes | None:
    """Return None if `message` is not a batch of logs, metrics or spans.

    A message does not name its type. Metrics and spans either fail to parse as logs, or give records without events.
    """
    with suppress(DecodeError):
        return msgspec.json.encode(_convert_logs(LogsData.FromString(message)))
    for signal in (MetricsData, TracesData):
        with suppress(DecodeError):
            signal.FromString(message)
            return msgspec.json.encode(Batch([]))
    return None


def _convert_logs(logs: LogsData) -> Batch:
    return Batch(
        [
            ResourceLogs(
                Resource(_convert_attributes(resource_logs.resource.attributes)),
                [
                    ScopeLogs(Scope(logs.scope.name, logs.scope.version), list(map(_convert_record, logs.log_records)))
                    for logs in resource_logs.scope_logs
                ],
            )
            for resource_logs in logs.resource_logs
        ]
    )


def _convert_record(record: Any) -> LogRecord:
    body = record.body.string_value
    return LogRecord(
        _convert_attributes(record.attributes),
        Value(body) if body.startswith(CLAUDE_PREFIX) else None,
        record.event_name,
        record.time_unix_nano,
        record.observed_time_unix_nano,
    )


def _convert_attributes(attributes: Iterable[KeyValue]) -> list[Attribute]:
    return [
        Attribute(key, Value(**{kind: getattr(value, kind)}))
        for attribute in attributes
        if (key := attribute.key) in ALLOWED_KEYS
        and (kind := (value := attribute.value).WhichOneof("value")) in _SCALAR_FIELDS
    ]
