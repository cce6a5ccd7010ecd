"""The records of an export: a batch in OTLP's JSON encoding, or one log record as Gemini CLI's `outfile` has it."""

from typing import Any

import msgspec
from msgspec import field


class _Record(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    pass


class Value(_Record):
    """No allowed attribute is an array or a map."""

    string_value: str | None = None
    int_value: int | str | None = None
    double_value: float | str | None = None
    bool_value: bool | None = None


class Attribute(_Record):
    key: str = ""
    value: Value = field(default_factory=Value)


class LogRecord(_Record):
    attributes: list[Attribute] = field(default_factory=list)
    body: Value | None = None
    event_name: str = ""
    time_unix_nano: int | str = 0
    observed_time_unix_nano: int | str = 0


class Scope(_Record):
    name: str = ""
    version: str | None = None


class ScopeLogs(_Record):
    scope: Scope = field(default_factory=Scope)
    log_records: list[LogRecord] = field(default_factory=list)


class Resource(_Record):
    attributes: list[Attribute] = field(default_factory=list)


class ResourceLogs(_Record):
    resource: Resource = field(default_factory=Resource)
    scope_logs: list[ScopeLogs] = field(default_factory=list)


class SdkResource(_Record):
    raw_attributes: list[tuple[str, Any]] = field(name="_rawAttributes", default_factory=list)


class Batch(_Record):
    resource_logs: list[ResourceLogs] | None = None
    # Metrics and spans repeat what the events say.
    resource_metrics: list[_Record] | None = None
    resource_spans: list[_Record] | None = None
    # The fields of a record that Gemini CLI's SDK serialized.
    attributes: dict[str, Any] | None = None
    resource: SdkResource | None = None
    hr_time: tuple[float, float] | None = None
