"""Build the 21 fields of a run record from the models."""

import re
from collections.abc import Iterator
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any

from duckdb import DuckDBPyConnection

from runtally.capture.labels import LABELS, Record
from runtally.config import CaptureConfig
from runtally.queries import fetch_records
from runtally.sources.run_records.notes import DERIVED_NOTE, LOWER_BOUND_NOTE, OUT_OF_BAND_NOTE, REPOSITORY_NOTES

REQUIRED_MODELS = ("session_own_work", "sessions", "run_records")
_DOMINANT_SKILL_SHARE = 0.8
_READ_VERBS = frozenset("get list read search find fetch query describe view show check lookup download count".split())
_WRITE_VERBS = frozenset(
    """add append apply approve archive assign cancel clear close commit copy create delete deploy dismiss edit forward
    import insert invite mark merge modify move patch post publish push put remove rename replace reply save send set
    share submit trash update upload upsert write""".split()
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def build_transcript_records(
    connection: DuckDBPyConnection, config: CaptureConfig, is_in_band: bool = False
) -> list[Record]:
    """Return the run record of each session that has a transcript.

    `is_in_band` means that the capture runs inside the session, whose last turns are therefore missing.
    """
    rows = fetch_records(connection, "capture/transcript_sessions")
    return [_build_record(row, row["model"], config, list(_generate_caveats(row, is_in_band))) for row in rows]


def build_copied_records(connection: DuckDBPyConnection, config: CaptureConfig) -> list[Record]:
    """Return the run record of each session whose only source is another run record."""
    records = []
    for row in fetch_records(connection, "capture/recorded_sessions"):
        notes = [
            "Copied from another run record, without its notes.",
            "Captured in band." if row["is_in_band"] else OUT_OF_BAND_NOTE,
        ]
        if row["output_is_partial"]:
            notes.append(f"{LOWER_BOUND_NOTE}.")
        record = _build_record(row, row["model"], config, notes)
        records.append(record | ({"tool_calls": None, "writes": None} if row["calls_by_tool"] is None else {}))
    return records


def _build_record(row: dict[str, Any], model: str | None, config: CaptureConfig, notes: list[str]) -> Record:
    start, end, calls = row["first_seen_at"], row["ended_at"], row["calls_by_tool"] or {}
    notes[1:1] = [note.format(row[name]) for name, note in REPOSITORY_NOTES.items() if row[name]]
    notes += [DERIVED_NOTE.format(name) for name in LABELS if row[name] and not row[f"supplied_{name}"]]
    return {
        "schema_version": 1,
        "task": row["task"],
        "outcome": row["outcome"],
        "session_id": row["session_id"],
        "model": model,
        "surface": row["surface"],
        "started_at": format_iso_timestamp(start),
        "finished_at": format_iso_timestamp(end),
        "duration_s": round((end - start).total_seconds(), 3) if start and end else None,
        "cold_start_tokens": row["cold_start_tokens"],
        "cold_start_context_total": row["cold_start_context_total"],
        **{kind: row[f"{kind}_tokens"] for kind in ("cache_creation", "cache_read", "input", "output", "thinking")},
        "turns": row["turns"],
        "tool_calls": calls,
        "writes": {name: count for name, count in calls.items() if _is_write_tool(name, config)},
        "skills_attributed": row["turns_by_skill"] or {},
        "notes": " ".join(notes),
    }


def _generate_caveats(row: dict[str, Any], is_in_band: bool) -> Iterator[str]:
    """Yield the sentences of `notes` that state the limitations of the counts in `row`."""
    if not is_in_band:
        yield OUT_OF_BAND_NOTE
    elif row["surface"].startswith("cowork"):
        yield "Captured in band on Cowork, whose transcript lags: the sums are lower bounds. Cold start is exact."
    else:
        yield "Captured in band, so the last turns were not yet written."
    if row["subagents_missing"]:
        yield f"{row['subagents_missing']} of {row['subagents_launched']} launched subagents left no file."
    if row["invalid_lines"]:
        yield f"Unreadable lines: {row['invalid_lines']}."
    if row["unfinished_turns"]:
        yield f"{LOWER_BOUND_NOTE}: {row['unfinished_turns']} of {row['turns']} turns have no final count."
    if row["inherited_turns"]:
        yield f"A fork: {row['inherited_turns']} inherited requests were left out; started_at includes that history."
    skills: dict[str, int] = row["turns_by_skill"] or {}
    if not skills:
        yield "Skill attribution is absent."
    elif max(skills.values()) > _DOMINANT_SKILL_SHARE * sum(skills.values()):
        yield "Over 80% of attributed turns carry the same skill; the label sticks to the last skill loaded."
    if other_models := [model for model in row["models"] or () if model != row["model"]]:
        yield f"Other models: {', '.join(other_models)}."


def _is_write_tool(tool: str, config: CaptureConfig) -> bool:
    """Return whether `tool` counts as a write: by the patterns in `config`, else by the verb in an MCP tool's name."""
    for patterns, is_write in ((config.reads, False), (config.writes, True)):
        if any(fnmatchcase(tool.lower(), pattern.lower()) for pattern in patterns):
            return is_write
    if not tool.startswith("mcp__"):
        return False
    # The first verb decides: `get_merge_request` is a read, and `slack_send_message` is a write.
    words = (word.lower() for word in _WORD.findall(tool.split("__", 2)[-1]))
    return next((word in _WRITE_VERBS for word in words if word in _WRITE_VERBS | _READ_VERBS), False)


def format_iso_timestamp(timestamp: datetime | None) -> str | None:
    return timestamp.isoformat(timespec="milliseconds") + "Z" if timestamp else None
