"""Synthetic OpenTelemetry events, and the files that a Collector or Gemini CLI writes of them.

`python -m scripts.synthetic_telemetry DIRECTORY EVENT_COUNT [FIRST_EVENT]` appends to an export, for benchmarks.
"""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from compression import zstd
from itertools import batched, count, islice
from pathlib import Path
from typing import Any

lazy from google.protobuf.json_format import ParseDict
lazy from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
lazy from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
lazy from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from scripts.synthetic import MODEL, Record, encode_jsonl, format_timestamp

ACCOUNT = "ada@example.com"
_TOKEN_KEYS = ("input_tokens", "output_tokens", "cache_creation_tokens", "cache_read_tokens")
_VALUE_KEYS = {str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}
_CONCURRENT_SESSIONS, _EVENTS_PER_BATCH, _ROTATION_BYTES = 50, 10, 100 * 1024 * 1024


def build_event(name: str, offset: float, session: str | None = "s1", **attributes: Any) -> Record:
    """Return the attributes of an event. `__` in a keyword stands for a dot, and a value of None is omitted."""
    session_key = "conversation.id" if name.startswith("codex.") else "session.id"
    event = {"event.name": name, "event.timestamp": format_timestamp(offset), session_key: session}
    event |= {"user.email": ACCOUNT} | {key.replace("__", "."): value for key, value in attributes.items()}
    return {key: value for key, value in event.items() if value is not None}


def build_request_event(
    name: str | None, offset: float, counts: Sequence[int | str] = (1, 10, 0, 1000), **attributes: Any
) -> Record:
    """Return Claude Code's event of request `req_<name>`, which ends at `offset`."""
    defaults = {"model": MODEL, "query_source": "repl_main_thread", "duration_ms": 500, "speed": "normal"}
    defaults |= {"request_id": name and f"req_{name}"} | dict(zip(_TOKEN_KEYS, counts, strict=True))
    return build_event("api_request", offset, **defaults | attributes)


def build_tool_event(tool_use_id: str | None, offset: float, tool: str = "Bash", **attributes: Any) -> Record:
    defaults = {"tool_use_id": tool_use_id, "tool_name": tool, "success": "true", "duration_ms": "20"}
    return build_event("tool_result", offset, **defaults | attributes)


def build_codex_event(offset: float, session: str, counts: Sequence[int], **attributes: Any) -> Record:
    """Return the event of a response. `counts` are input with the cache, cached, output, and reasoning."""
    input_count, cached_count, output_count, reasoning_count = counts
    usage = {
        "input_token_count": str(input_count),
        "output_token_count": str(output_count),
        "cached_token_count": cached_count,
        "reasoning_token_count": reasoning_count,
        "tool_token_count": str(input_count + output_count),
    }
    fields = {"event__kind": "response.completed", "model": "gpt-5"} | usage | attributes
    return build_event("codex.sse_event", offset, session, **fields)


def build_gemini_event(offset: float, session: str, counts: Sequence[int], **attributes: Any) -> Record:
    """Return the event of a response. `counts` are input with the cache, cached, output, and thoughts."""
    names = ("input", "cached_content", "output", "thoughts")
    usage = {f"{name}_token_count": value for name, value in zip(names, counts, strict=True)}
    fields = {"model": "gemini-2.5-pro", "role": "main", "tool_token_count": 0} | usage | attributes
    return build_event("gemini_cli.api_response", offset, session, **fields)


def build_batch(events: Iterable[Record], service: str = "claude-code", **resource: Any) -> Record:
    records = [{"attributes": _encode_attributes(event)} for event in events]
    scope = {"name": "com.anthropic.claude_code.events", "version": "2.1.310"}
    is_claude = service.startswith(("claude", "cowork"))
    attributes = {"service.name": service} | {key.replace("__", "."): value for key, value in resource.items()}
    scope_logs = [{"scope": scope if is_claude else {"name": service}, "logRecords": records}]
    return {"resourceLogs": [{"resource": {"attributes": _encode_attributes(attributes)}, "scopeLogs": scope_logs}]}


def build_metric_batch() -> Record:
    points = [{"asDouble": 500.0, "attributes": _encode_attributes({"session.id": "s1", "type": "output"})}]
    metrics = [{"name": "claude_code.token.usage", "unit": "tokens", "sum": {"dataPoints": points}}]
    resource = {"attributes": _encode_attributes({"service.name": "claude-code"})}
    return {"resourceMetrics": [{"resource": resource, "scopeMetrics": [{"metrics": metrics}]}]}


def build_span_batch() -> Record:
    spans = [{"name": "claude_code.llm_request", "kind": 1, "attributes": _encode_attributes({"output_tokens": 500})}]
    resource = {"attributes": _encode_attributes({"service.name": "claude-code"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}


def encode_protobuf(batch: Record) -> bytes:
    signals = {"resourceLogs": LogsData, "resourceMetrics": MetricsData, "resourceSpans": TracesData}
    return bytes(ParseDict(batch, signals[next(iter(batch))]()).SerializeToString())


def encode_frames(batches: Iterable[Record], is_protobuf: bool = False, is_compressed: bool = False) -> bytes:
    """Return what the `file` exporter writes with `format: proto` or `compression: zstd`."""
    messages = (encode_protobuf(batch) if is_protobuf else json.dumps(batch).encode() for batch in batches)
    payloads = map(zstd.compress, messages) if is_compressed else messages
    return b"".join(len(payload).to_bytes(4) + payload for payload in payloads)


def encode_outfile(events: Iterable[Record]) -> bytes:
    """Return what Gemini CLI appends to its `outfile`."""
    resource = {"_rawAttributes": [["host.name", "laptop"], ["service.name", "gemini-cli"]]}
    fields = {"hrTime": [1793577600, 0], "resource": resource, "instrumentationScope": {"name": "gemini-cli"}}
    return "".join(json.dumps(fields | {"attributes": event}, indent=2) + "\n" for event in events).encode()


def _encode_attributes(values: Record) -> list[Record]:
    return [{"key": key, "value": {_VALUE_KEYS[type(value)]: value}} for key, value in values.items()]


def _generate_session_event(number: int, sequence: int, offset: float) -> Record:
    """Return one of the 200 events of a session: a prompt, then requests that each have a tool call."""
    fields: Record = {
        "session": f"{number:08x}-0000-4000-8000-000000000000",
        "event__sequence": sequence,
        "user__email": f"user{number % 250}@example.com",
        "user__id": f"{number % 250:064x}",
        "organization__id": "00000000-0000-4000-8000-000000000001",
        "terminal__type": "xterm",
    }
    turn, step = divmod(sequence - 1, 3)
    tool_use_id = f"toolu_{number:012}{turn:012}"
    if sequence == 0:
        return build_event("user_prompt", offset, prompt_length="40", **fields)
    if step == 0:
        counts = (3, 200, 1000, 20_000 + 1000 * turn)
        cost_usd = (3 * 3 + 200 * 15 + 1000 * 6 + counts[3] * 0.3) / 1e6
        return build_request_event(f"{number:012}{turn:012}", offset, counts, cost_usd=cost_usd, **fields)
    if step == 1:
        return build_event("tool_decision", offset, tool_use_id=tool_use_id, decision="accept", **fields)
    return build_tool_event(tool_use_id, offset, tool_result_size_bytes="2400", **fields)


def _generate_events(first_index: int) -> Iterator[Record]:
    """Yield the events of sessions that overlap in time, so that every file shares sessions with the next."""
    for index in count(first_index):
        step, lane = divmod(index, _CONCURRENT_SESSIONS)
        generation, sequence = divmod(step + 4 * lane, 200)
        yield _generate_session_event(generation * _CONCURRENT_SESSIONS + lane, sequence, index * 2.5)


def append_export(directory: Path, event_count: int, first_index: int = 0) -> None:
    """Append events to `logs.json`, which is rotated at 100 MB."""
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / "logs.json"
    for events in batched(islice(_generate_events(first_index), event_count), _EVENTS_PER_BATCH, strict=False):
        with path.open("ab") as file:
            file.write(encode_jsonl([build_batch(events)]))
        if path.stat().st_size > _ROTATION_BYTES:
            path.rename(directory / f"logs-{events[-1]['event.timestamp'].replace(':', '-')}.json")


if __name__ == "__main__":
    append_export(Path(sys.argv[1]), *map(int, sys.argv[2:]))
