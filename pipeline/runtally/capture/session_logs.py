"""Copy into an attempt's record the figures of what it added to its sessions' logs, so that the record stands alone."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from runtally.capture.forgotten_sessions import index_tombstones, is_log_forgotten
from runtally.capture.record import format_iso_timestamp
from runtally.capture.transcript_files import History, find_log_files, has_changed_since
from runtally.lake.manifest import Lake
from runtally.load.loader import create_temporary_lake
from runtally.model.temporary import create_temporary_database
from runtally.queries import fetch_records
from runtally.sources.run_attempts.log_rows import LogRow
from runtally.sources.run_attempts.record import Attempt, Usage
from runtally.store.layout import StoreLayout

Row = dict[str, Any]

_REQUIRED_MODELS = (
    *("int_sessions", "int_requests", "int_tool_calls", "all_iterations", "all_pull_requests"),
    *("subagents", "events", "session_gaps"),
)
_ATTRIBUTE_SHAPES = ("session", "context")  # They describe the other rows, and hold no usage.
_TIMESTAMP_COLUMNS = ("occurred_at", "first_seen_at", "started_at", "ended_at")
_USAGE_COLUMNS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_creation_input_tokens": "cache_creation_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
}


def add_session_logs(
    attempt: Attempt, history: History, store: StoreLayout, exclude_patterns: Sequence[str]
) -> Attempt:
    """Return `attempt` with the `log` of its sessions, and with their `usage` unless its stream has the same total.

    Sessions whose logs show them to be forgotten or excluded are removed from it.
    """
    start_time = datetime.fromisoformat(attempt.started_at)
    files_by_session = {id: files for id in attempt.session_ids if (files := find_log_files(id, start_time))}
    if not files_by_session:
        return attempt
    with create_temporary_lake(sorted(set().union(*files_by_session.values()))) as (lake, _):
        tombstones, all_rows = index_tombstones(store, exclude_patterns, lake), _fetch_rows(lake)
    attempt = replace(attempt, session_ids=[id for id in attempt.session_ids if not tombstones.has_session(id)])
    files_by_session = {
        id: files for id, files in files_by_session.items() if not is_log_forgotten(tombstones, id, files)
    }
    earlier_keys = _read_earlier_keys(attempt, history, start_time)
    has_stream_usage = attempt.usage is not None and attempt.usage.usage_source != "none"
    log: list[Row] = []
    for session_id, files in files_by_session.items():
        rows = [row for row in all_rows if row["session_id"] == session_id]
        if history.is_empty:
            earlier_rows = []
        elif earlier_keys is not None:
            earlier_rows = [row for row in rows if _get_key(row) in earlier_keys or row["is_inherited"]]
        else:
            has_log_changed = any(has_changed_since(file.path, start_time) for file in files)
            earlier_rows = _select_rows_before(rows, attempt.started_at, has_log_changed)
        rows = _remove_rows(rows, earlier_rows)
        # A log without a new request would hide the usage in the stream.
        if _select_shape(rows, "request") or not has_stream_usage:
            log += rows
    if not log:
        return attempt
    return replace(
        attempt,
        agent=attempt.agent or log[0]["agent"],
        usage=_select_usage(attempt, log),
        log=[msgspec.convert(row, LogRow) for row in log],
    )


def _fetch_rows(lake: Lake) -> list[Row]:
    with create_temporary_database(lake, _REQUIRED_MODELS) as connection:
        rows = fetch_records(connection, "capture/log_rows")
    return [row | {name: format_iso_timestamp(row[name]) for name in _TIMESTAMP_COLUMNS} for row in rows]


def _read_earlier_keys(attempt: Attempt, history: History, start_time: datetime) -> set[tuple[str, str]] | None:
    """Return the keys of the rows that the logs had at their sizes in `history`, or None if that is unknown."""
    if (sizes := history.file_sizes) is None:
        return None
    session_ids = filter(None, {*attempt.session_ids, history.resumed_id})
    files = {file for session_id in session_ids for file in find_log_files(session_id, start_time)}
    if any(f"{file.path}.zst" in sizes for file in files):  # Codex unpacked the rollout to resume it.
        return None
    earlier_files = [file._replace(size=min(file.size, sizes[file.path])) for file in files if sizes.get(file.path)]
    if not earlier_files:
        return set()
    with create_temporary_lake(sorted(earlier_files)) as (lake, _):
        return set(map(_get_key, _fetch_rows(lake)))


def _select_rows_before(rows: list[Row], started_at: str, has_log_changed: bool) -> list[Row]:
    """Return the `rows` whose timestamps precede `started_at`, or that a fork inherited."""
    ended_at = max((row["ended_at"] or "" for row in rows), default="")
    if has_log_changed and ended_at < started_at:  # The agent's clock differs from this process's.
        return [row for row in rows if row["is_inherited"]]
    return [row for row in rows if (row["occurred_at"] or started_at) < started_at or row["is_inherited"]]


def _remove_rows(rows: list[Row], earlier_rows: list[Row]) -> list[Row]:
    """Return one session's `rows` without `earlier_rows`, and without the contexts that only those used."""
    earlier_keys = {_get_key(row) for row in earlier_rows if row["shape"] not in _ATTRIBUTE_SHAPES}
    rows = [row for row in rows if _get_key(row) not in earlier_keys]
    context_ids = {
        row[name] for row in rows if row["shape"] != "context" for name in ("context_id", "usage_context_id")
    }
    resume_flag = {"is_resumed": True} if _select_shape(earlier_rows, "request") else {}
    return [
        row | resume_flag if row["shape"] == "session" else row
        for row in rows
        if row["shape"] != "context" or row["context_id"] in context_ids
    ]


def _select_usage(attempt: Attempt, log: list[Row]) -> Usage | None:
    """Return the usage of `log`, unless the stream's final total covers just this attempt, or further sessions."""
    sessions, requests = _select_shape(log, "session"), _select_shape(log, "request")
    is_resumed = any(session.get("is_resumed") for session in sessions)
    has_all_sessions = len(sessions) == len(attempt.session_ids)
    if attempt.usage and attempt.usage.usage_source == "result" and not (is_resumed and has_all_sessions):
        return attempt.usage
    billed_rows = [*requests, *_select_shape(log, "iteration")]
    token_counts: dict[str, Any] = {
        name: sum(counts)
        for name, column in _USAGE_COLUMNS.items()
        if (counts := [row[column] for row in billed_rows if row[column] is not None])
    }
    main_models = {row["context_id"]: row["model"] for row in _select_shape(log, "context") if not row["is_sidechain"]}
    models = [main_models[row["context_id"]] for row in requests if row["context_id"] in main_models]
    return Usage(
        usage_source="log",
        usage_is_partial=any(row["output_is_partial"] or row["output_tokens"] is None for row in requests)
        or any(row["shape"] == "gap" or row["has_record"] is False for row in log),
        turn_count=len(requests),
        tool_use_count=len(_select_shape(log, "tool_call")),
        permission_denials=sum(row["outcome"] == "denied" for row in log),
        model_id=max(dict.fromkeys(models), key=models.count, default=None),
        **token_counts,
    )


def _select_shape(rows: list[Row], shape: str) -> list[Row]:
    return [row for row in rows if row["shape"] == shape]


def _get_key(row: Row) -> tuple[str, str]:
    return row["shape"], row["row_id"]
