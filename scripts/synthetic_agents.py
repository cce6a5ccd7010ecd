"""Synthetic logs of Codex, Gemini CLI and OpenCode. Times are seconds after `EPOCH`."""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from scripts.synthetic import EPOCH, Record, format_timestamp

_CODEX_KEYS = ("input_tokens", "cached_input_tokens", "output_tokens")


def build_thread_id(number: int) -> str:
    return str(uuid.UUID(int=number))


def build_codex_line(kind: str, offset: float, **payload: Any) -> Record:
    return {"timestamp": format_timestamp(offset), "type": kind, "payload": payload}


def build_limit_window(used_percent: float, window_minutes: int, reset_offset: float) -> Record:
    """Return a `primary` or `secondary` window of Codex's `rate_limits`."""
    resets_at = int(EPOCH.timestamp() + reset_offset)
    return {"used_percent": used_percent, "window_minutes": window_minutes, "resets_at": resets_at}


class Rollout(list[Record]):
    """Builder of a Codex thread. Token counts are (input including cached, cached, output)."""

    def __init__(self, number: int, offset: float = 0, **header: Any) -> None:
        self.id, self.offset, self.total_counts, self.turn_id = build_thread_id(number), offset, (0, 0, 0), ""
        session_fields = {"cwd": "/work/api", "cli_version": "0.150.0", "source": "cli", "model_provider": "openai"}
        super().__init__(
            [
                build_codex_line(
                    "session_meta", offset, id=self.id, timestamp=format_timestamp(offset), **session_fields | header
                )
            ]
        )

    def add_record(self, kind: str, **payload: Any) -> Rollout:
        self.offset += 1
        self.append(build_codex_line(kind, self.offset, **payload))
        return self

    def start_turn(self, number: int, model: str = "gpt-5.4") -> Rollout:
        self.turn_id = build_thread_id(10**6 + number)
        self.add_record(
            "event_msg", type="task_started", turn_id=self.turn_id, started_at=int(EPOCH.timestamp() + self.offset + 1)
        )
        return self.add_record("turn_context", turn_id=self.turn_id, model=model)

    def add_usage(
        self,
        *last_counts: int,
        is_event_missing: bool = False,
        response_id: str | None = None,
        repeat_count: int = 1,
        **fields: Any,
    ) -> Rollout:
        """Add a response. `fields` are further fields of its `token_count`."""
        self.total_counts = tuple(
            previous + increment for previous, increment in zip(self.total_counts, last_counts, strict=True)
        )
        last_usage, total_usage = (
            dict(zip(_CODEX_KEYS, counts, strict=True)) for counts in (last_counts, self.total_counts)
        )
        if response_id:
            self.add_record(
                "token_usage_record",
                turn_id=self.turn_id,
                response_id=response_id,
                usage=last_usage,
                thread_token_usage=total_usage,
            )
        for _ in range(repeat_count * (not is_event_missing)):
            self.add_record(
                "event_msg",
                type="token_count",
                info={"total_token_usage": total_usage, "last_token_usage": last_usage},
                **fields,
            )
        return self

    def add_guardian_response(self, response_id: str, *counts: int, model: str = "gpt-5.6-luna") -> Rollout:
        """Add a response of the approval reviewer or classifier. Without `counts`, its usage is null."""
        return self.add_record(
            "event_msg",
            type="raw_response_completed",
            response_id=response_id,
            guardian={"parent_turn_id": self.turn_id, "model": model},
            token_usage=dict(zip(_CODEX_KEYS, counts, strict=True)) if counts else None,
        )

    def set_service_tier(self, name: str | None) -> Rollout:
        return self.add_record("event_msg", type="thread_settings_applied", thread_settings={"service_tier": name})

    def add_tool_call(
        self, id: str, output: str | None = "Exit code: 0\nOutput:\n", name: str = "shell", **overrides: Any
    ) -> Rollout:
        self.add_record("response_item", type="function_call", call_id=id, name=name, arguments="{}", **overrides)
        return (
            self
            if output is None
            else self.add_record("response_item", type="function_call_output", call_id=id, output=output)
        )

    def create_fork(self, number: int, offset: float, **header: Any) -> Rollout:
        """Return a thread that starts with a copy of this one, with every timestamp set to `offset`."""
        child = Rollout(number, offset, forked_from_id=self.id, **header)
        child += (line | {"timestamp": format_timestamp(offset)} for line in self)
        child.total_counts = self.total_counts
        return child


def build_gemini_header(session: str, offset: float = 0, kind: str = "main") -> Record:
    return {"sessionId": session, "projectHash": "ab" * 32, "startTime": format_timestamp(offset), "kind": kind}


def build_gemini_response(
    id: str, offset: float, tokens: Sequence[int] | None, *calls: tuple[str, str], **overrides: Any
) -> Record:
    """`tokens` is (input including cached, cached, output, thoughts). `calls` are (id, status) pairs."""
    counts = tokens and dict(zip(("input", "cached", "output", "thoughts"), tokens, strict=True))
    tool_calls = [
        {"id": call, "name": "read_file", "status": status, "timestamp": format_timestamp(offset + 1)}
        for call, status in calls
    ]
    response = {
        "id": id,
        "timestamp": format_timestamp(offset),
        "type": "gemini",
        "content": "fine",
        "model": "gemini-2.5-pro",
    }
    return response | {"tokens": counts, "toolCalls": tool_calls} | overrides


def _to_epoch_milliseconds(offset: float) -> int:
    return round((EPOCH.timestamp() + offset) * 1000)


def build_opencode_tokens(uncached: int, output: int, reasoning: int = 0, read: int = 0, **overrides: int) -> Record:
    return {
        "input": uncached,
        "output": output,
        "reasoning": reasoning,
        "cache": {"read": read, "write": 0},
    } | overrides


def build_opencode_session(
    id: str, offset: float = 0, version: str = "1.19.0", parent: str | None = None
) -> tuple[str, Record]:
    row = {"id": id, "parent_id": parent, "directory": "/work/site", "title": "A title", "version": version}
    return "session", row | {
        "time_created": _to_epoch_milliseconds(offset),
        "time_updated": _to_epoch_milliseconds(offset),
    }


def build_opencode_message(
    id: str, session: str, offset: float, tokens: Record, *parts: Record, is_v2: bool = False, **overrides: Any
) -> list[tuple[str, Record]]:
    data = {
        "time": {"created": _to_epoch_milliseconds(offset), "completed": _to_epoch_milliseconds(offset + 1)},
        "tokens": tokens,
    }
    row = {"id": id, "session_id": session, "time_updated": _to_epoch_milliseconds(offset + 1)}
    if is_v2:
        data |= {"model": {"id": "gpt-5.4", "providerID": "openai"}, "content": parts}
        return [("session_message", row | {"type": "assistant", "data": json.dumps(data | overrides)})]
    data |= {"role": "assistant", "modelID": "gpt-5.4", "providerID": "openai"}
    return [
        ("message", row | {"data": json.dumps(data | overrides)}),
        *build_opencode_parts(id, session, offset, *parts),
    ]


def build_opencode_row(id: str, session: str, offset: float, type: str, **fields: Any) -> tuple[str, Record]:
    """Return a 1.x message if `type` is `user`, else a 2.x row of that type."""
    row = {"id": id, "session_id": session, "time_updated": _to_epoch_milliseconds(offset)}
    data = {"time": {"created": _to_epoch_milliseconds(offset)}} | fields
    if type == "user":
        return "message", row | {"data": json.dumps(data | {"role": "user"})}
    return "session_message", row | {"type": type, "data": json.dumps(data)}


def build_opencode_parts(
    message: str, session: str, offset: float, *parts: Record, is_v2: bool = False
) -> list[tuple[str, Record]]:
    """Return `parts` as rows of `part`, or with `is_v2` of `session_part`."""
    row = {"message_id": message, "session_id": session, "time_updated": _to_epoch_milliseconds(offset + 1)}
    return [
        ("session_part", row | {"ordinal": ordinal, "data": json.dumps(part)})
        if is_v2
        else ("part", row | {"id": f"{message}-{ordinal}", "data": json.dumps(part)})
        for ordinal, part in enumerate(parts)
    ]


def upsert_rows(connection: sqlite3.Connection, rows: Iterable[tuple[str, Record]]) -> None:
    for table, row in rows:
        key = "id" if "id" in row else "message_id, ordinal"
        connection.execute(f"create table if not exists {table} ({', '.join(row)}, primary key ({key}))")
        connection.execute(f"insert or replace into {table} values ({', '.join('?' * len(row))})", [*row.values()])
    connection.commit()


def write_database(path: Path, rows: Iterable[tuple[str, Record]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        upsert_rows(connection, rows)
    return path
