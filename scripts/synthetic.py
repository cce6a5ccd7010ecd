"""Synthetic records in each input format. Times are seconds after `EPOCH`."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Record = dict[str, Any]
TokenCounts = Sequence[int | None]  # Input, output, cache creation, cache read.

EPOCH = datetime(2026, 11, 2, tzinfo=UTC)
MODEL = "claude-sonnet-4-6"
_USAGE_KEYS = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_CAMEL_CASE_USAGE_KEYS = ("inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")


def format_timestamp(seconds: float) -> str:
    return (EPOCH + timedelta(seconds=seconds)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def encode_jsonl(records: Iterable[Record | bytes]) -> bytes:
    return b"".join(
        (record if isinstance(record, bytes) else json.dumps(record, separators=(",", ":")).encode()) + b"\n"
        for record in records
    )


def write_jsonl(path: Path, records: Iterable[Record | bytes]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_jsonl(records))
    return path


def build_usage(counts: TokenCounts, **overrides: Any) -> Record:
    return {key: count for key, count in zip(_USAGE_KEYS, counts, strict=True) if count is not None} | overrides


def build_line(kind: str, offset: float, session: str = "s1", **overrides: Any) -> Record:
    session_fields = {"cwd": "/work/shop", "version": "2.1.280", "entrypoint": "cli"}
    return (
        {"isSidechain": False, "type": kind, "timestamp": format_timestamp(offset), "sessionId": session}
        | session_fields
        | overrides
    )


def build_prompt(offset: float, text: str = "hello", **overrides: Any) -> Record:
    return build_line("user", offset, message={"role": "user", "content": text}, **overrides)


def build_response(
    name: str,
    offset: float,
    counts: TokenCounts | Record | None = (1, 10, 100, 1000),
    tools: Sequence[tuple[str, str]] = (),
    stop_reason: str | None = "end_turn",
    model: str = MODEL,
    **overrides: Any,
) -> Record:
    """Return one copy of request `req_<name>`. `tools` are (tool use id, tool name) pairs."""
    blocks = [{"type": "tool_use", "id": id, "name": tool, "input": {}} for id, tool in tools]
    message = {"id": f"msg_{name}", "model": model, "content": blocks or [{"type": "text", "text": "fine"}]}
    usage_field = {} if counts is None else {"usage": counts if isinstance(counts, dict) else build_usage(counts)}
    return build_line(
        "assistant",
        offset,
        **{"message": message | {"stop_reason": stop_reason} | usage_field, "requestId": f"req_{name}"} | overrides,
    )


def build_tool_result(
    tool_use_id: str, offset: float, content: Any = "fine", is_error: bool | None = None, **overrides: Any
) -> Record:
    block = {"type": "tool_result", "tool_use_id": tool_use_id, "content": content}
    error_field = {} if is_error is None else {"is_error": is_error}
    return build_line("user", offset, message={"role": "user", "content": [block | error_field]}, **overrides)


def build_skill_listing(offset: float, sizes: Mapping[str, int], is_initial: bool = True, **overrides: Any) -> Record:
    """Return a listing of skills. `sizes` maps each name to the bytes of its entry."""
    content = "".join(f"{line}\n" for line in _build_entries(sizes, "- {}: "))
    fields = {"content": content, "names": list(sizes), "skillCount": len(sizes), "isInitial": is_initial}
    return build_line("attachment", offset, attachment={"type": "skill_listing"} | fields, **overrides)


def build_agent_listing(
    offset: float, sizes: Mapping[str, int], removed: Sequence[str] = (), **overrides: Any
) -> Record:
    """Return a change to the list of subagent types. `sizes` maps each added type to the bytes of its entry."""
    fields = {"addedTypes": list(sizes), "addedLines": _build_entries(sizes, "- {}: "), "removedTypes": list(removed)}
    return build_line("attachment", offset, attachment={"type": "agent_listing_delta"} | fields, **overrides)


def build_mcp_instructions(
    offset: float, sizes: Mapping[str, int], removed: Sequence[str] = (), **overrides: Any
) -> Record:
    """Return a change to the instructions of MCP servers. `sizes` maps each added display name to its bytes."""
    fields = {"addedNames": list(sizes), "addedBlocks": _build_entries(sizes, "## {}\n"), "removedNames": list(removed)}
    return build_line("attachment", offset, attachment={"type": "mcp_instructions_delta"} | fields, **overrides)


def build_deferred_tools(offset: float, added: Sequence[str], removed: Sequence[str] = (), **overrides: Any) -> Record:
    """Return a change to the list of deferred tools, whose names have the form `mcp__<server>__<tool>`."""
    fields = {"addedNames": list(added), "addedLines": list(added), "removedNames": list(removed)}
    return build_line("attachment", offset, attachment={"type": "deferred_tools_delta"} | fields, **overrides)


def build_hook_output(offset: float, hook_name: str, size: int, **overrides: Any) -> Record:
    """Return `size` bytes of context from the hook `hook_name`, such as `SessionStart` or `PostToolUse:Edit`."""
    fields = {"content": ["x" * size], "hookName": hook_name, "hookEvent": hook_name.partition(":")[0]}
    return build_line("attachment", offset, attachment={"type": "hook_additional_context"} | fields, **overrides)


def _build_entries(sizes: Mapping[str, int], prefix: str) -> list[str]:
    """Return a text for each name in `sizes`. With a final newline, it has that many bytes."""
    return [prefix.format(name).ljust(size - 1, "x") for name, size in sizes.items()]


def build_slash_command(offset: float, name: str, **overrides: Any) -> Record:
    text = f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>"
    return build_prompt(offset, text, **overrides)


def set_tool_input(response: Record, **tool_input: Any) -> Record:
    """Set the input of the first tool call in `response`, such as `skill="deploy"`, and return `response`."""
    response["message"]["content"][0]["input"] = tool_input
    return response


def build_progress_record(record: Record, agent: str, **overrides: Any) -> Record:
    inner = {key: record[key] for key in ("type", "timestamp", "message", "requestId") if key in record}
    outer = {key: record[key] for key in ("timestamp", "sessionId")}
    return (
        outer | {"type": "progress", "data": {"type": "agent_progress", "agentId": agent, "message": inner}} | overrides
    )


def build_fork(records: Iterable[Record], session: str, offset: float) -> list[Record]:
    first_record = {"type": "queue-operation", "timestamp": format_timestamp(offset), "sessionId": session}
    return [first_record, *(record | {"sessionId": session} for record in records)]


def _build_export_header(kind: str, offset: float, session: str, run: str) -> Record:
    return {
        "schemaVersion": 1,
        "kind": kind,
        "recordedAt": format_timestamp(offset),
        "sessionId": session,
        "runId": run,
    }


def build_attempt(
    stage: str = "build",
    counts: TokenCounts = (100, 10, 0, 0),
    offset: float = 0,
    source: str = "result",
    session: str = "p1",
    run: str = "r1",
    **overrides: Any,
) -> Record:
    record = _build_export_header("attempt", offset + 1, session, run) | {
        "stage": stage,
        "agentType": "worker",
        "retryIndex": 0,
    }
    record |= {"attemptId": None, "sdkSessionId": None, "sdkResume": False}
    record |= {"startedAt": format_timestamp(offset), "endedAt": format_timestamp(offset + 1), "durationMs": 1000}
    record |= {"outcome": "succeeded", "errorType": None, "execution": "sdk"}
    record |= {"usage": dict(zip(_CAMEL_CASE_USAGE_KEYS, counts, strict=True)) | {"source": source}}
    record |= {"turnCount": 2, "toolUseCount": 1, "toolUses": {"Read": 1}, "modelId": MODEL, "models": [MODEL]}
    return record | {"sdkVersion": "0.3.301", "claudeCodeVersion": "2.1.280", "manifest": None} | overrides


def _sum_attempts(attempts: Sequence[Record]) -> Record:
    def sum_known_values(values: Iterable[int | None]) -> int | None:
        known_values = [value for value in values if value is not None]
        return sum(known_values) if known_values else None

    outcomes = [record["outcome"] for record in attempts]
    by_outcome = {name: outcomes.count(name) for name in ("succeeded", "failed", "timed_out", "cancelled")}
    return {
        "attempts": {"total": len(attempts), "byOutcome": by_outcome},
        "usage": {key: sum_known_values(record["usage"][key] for record in attempts) for key in _CAMEL_CASE_USAGE_KEYS}
        | {"source": "result"},
        **{
            key: sum_known_values(record[key] for record in attempts)
            for key in ("turnCount", "toolUseCount", "durationMs")
        },
        "toolUses": {},
        **dict.fromkeys(("errorType", "verification", "approval")),
    }


def build_stage(attempts: Sequence[Record], **overrides: Any) -> Record:
    """Return the stage record that aggregates `attempts`."""
    last = attempts[-1]
    record = {key: last[key] for key in ("schemaVersion", "recordedAt", "sessionId", "runId", "stage", "agentType")}
    record |= {"kind": "stage", "status": "completed", "restored": False, "retryCount": len(attempts) - 1}
    return record | {"manifest": None} | _sum_attempts(attempts) | overrides


def build_pipeline(attempts: Sequence[Record], **overrides: Any) -> Record:
    """Return the pipeline record that aggregates `attempts`."""
    last, sums = attempts[-1], _sum_attempts(attempts)
    statuses = dict.fromkeys(("pending", "running", "completed", "degraded", "failed", "skipped"), 0)
    record = {key: last[key] for key in ("schemaVersion", "recordedAt", "sessionId", "runId", "endedAt", "models")}
    record |= {"kind": "pipeline", "mode": "enhancement", "status": "completed", "exitCode": 0}
    record |= {"startedAt": attempts[0]["startedAt"], "resume": {"resumed": False, "source": None, "priorStatus": None}}
    record |= {"stages": {"total": 0, "restored": 0, "byStatus": statuses}, "sdkVersion": None, "packageVersion": None}
    sums["attempts"]["retries"] = sum(record["retryIndex"] > 0 for record in attempts)
    return record | sums | overrides


def build_stream_init(session: str = "k1", version: str = "2.1.280") -> Record:
    return {"type": "system", "subtype": "init", "session_id": session, "model": MODEL, "claude_code_version": version}


def build_stream_response(
    name: str, counts: TokenCounts, tools: Sequence[tuple[str, str]] = (), session: str = "k1"
) -> Record:
    message = build_response(name, 0, counts, tools, stop_reason=None)["message"]
    return {"type": "assistant", "session_id": session, "uuid": f"{name}{tools}", "message": message}


def build_stream_result(
    name: str, cumulative_counts: TokenCounts | None, session: str = "k1", **overrides: Any
) -> Record:
    record = {"type": "result", "subtype": "success", "is_error": False, "session_id": session, "uuid": name}
    totals = (
        {} if cumulative_counts is None else {MODEL: dict(zip(_CAMEL_CASE_USAGE_KEYS, cumulative_counts, strict=True))}
    )
    return record | {"num_turns": 1, "duration_ms": 2000, "modelUsage": totals} | overrides


def build_run_record(
    session: str, offset: float = 0, counts: TokenCounts = (1, 10, 100, 1000), **overrides: Any
) -> Record:
    record = {"schema_version": 1, "task": "unknown", "outcome": "unknown", "session_id": session, "model": MODEL}
    record |= {
        "surface": "claude_code/cli",
        "started_at": format_timestamp(offset),
        "finished_at": format_timestamp(offset + 60),
        "duration_s": 60,
    }
    record |= {"cold_start_tokens": 100, "cold_start_context_total": 1100}
    record |= dict(zip(("input", "output", "cache_creation", "cache_read"), counts, strict=True))
    record |= {"thinking": None, "turns": 1, "tool_calls": {}, "writes": {}, "skills_attributed": {}, "notes": ""}
    return record | overrides


def build_run_attempt(task: str, offset: float, session: str | None = None, **overrides: Any) -> Record:
    """Return an attempt record in the format that `runtally run` writes."""
    record = {"runtally_attempt": 1, "attempt_id": f"attempt-{offset}", "run_id": f"run-{offset}", "task": task}
    record |= {
        "retry_index": 0,
        "folder": None,
        "started_at": format_timestamp(offset),
        "ended_at": format_timestamp(offset + 60),
    }
    record |= {"duration_ms": 60_000, "outcome": "succeeded", "exit_code": 0, "session_ids": [session] * bool(session)}
    return record | overrides


def build_review(pull_requests: Sequence[Record] = (), requirements: Sequence[Record] = ()) -> Record:
    record = {"schemaVersion": 1, "kind": "delivery_review", "collectedAt": "2026-11-20"}
    return record | {"pullRequests": list(pull_requests), "requirements": list(requirements)}
