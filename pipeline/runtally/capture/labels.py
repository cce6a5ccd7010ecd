"""Merge a record's task and outcome labels with those of the records that it replaces.

None of the 21 fields holds a label's origin, so it is written in `notes`, in fixed phrases that the loader parses.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from runtally.sources.run_records.notes import DERIVED_NOTE, RELABELLED_NOTE, parse_relabel_count
lazy from runtally.store.record_guards import guard_record_names

Record = dict[str, Any]

LABELS = ("task", "outcome")
_ABSENT_NOTE = "No {} was given."
_LABEL_NOTES = re.compile(
    "|".join(re.escape(note.format("@")).replace("@", r"\w+") for note in (DERIVED_NOTE, RELABELLED_NOTE, _ABSENT_NOTE))
)


@dataclass(frozen=True)
class LabelPolicy:
    overrides: bool = False  # The new record's labels were given explicitly for this capture, and take precedence.
    hook_event: str | None = None


def merge_labels(record: Record, previous_records: list[Record], policy: LabelPolicy) -> Record:
    """Merge `record` with the `previous_records` of its session.

    `unknown` never replaces a label, and a derived label never replaces a supplied one. All other fields come from the
    record with the latest `finished_at`.
    """
    latest_record = max([record, *previous_records], key=_get_finish_timestamp)
    result, notes = {name: latest_record.get(name) for name in record}, []
    for name in LABELS:
        by_precedence = [record, *previous_records] if policy.overrides else [*previous_records, record]
        supplied = [
            item[name] for item in by_precedence if _has_label(item, name) and not _is_derived_label(item, name)
        ]
        derived = [item[name] for item in (record, *previous_records) if _has_label(item, name)]
        # A derived `failed` outcome persists until the next Stop event.
        if name == "outcome" and policy.hook_event in ("Stop", "StopFailure"):
            derived = ["failed"] if policy.hook_event == "StopFailure" else []
        result[name] = next(iter(supplied or derived), "unknown")
        if not supplied:
            notes.append((DERIVED_NOTE if derived else _ABSENT_NOTE).format(name))
    # The lake also retains the replaced record. If both have the same `finished_at`, this count orders them.
    is_relabelled = any(previous.get(name) != result[name] for previous in previous_records for name in LABELS)
    previous_count = max((parse_relabel_count(str(previous.get("notes"))) for previous in previous_records), default=0)
    if relabel_count := previous_count + is_relabelled:
        notes.append(RELABELLED_NOTE.format(relabel_count))
    other_notes = _LABEL_NOTES.sub("", str(result["notes"] or ""))
    return guard_record_names(result | {"notes": " ".join([*other_notes.split(), *notes])})


def get_file_name(record: Record) -> str:
    day = re.match(r"\d{4}-\d\d-\d\d", str(record["started_at"]))
    return f"{day[0] if day else 'undated'}-{build_slug(record['task'])}-{record['session_id']}.json"


def build_slug(task: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", task.lower()).strip("-")[:80] or "task"


def _has_label(record: Record, name: str) -> bool:
    return isinstance(label := record.get(name), str) and label.strip().lower() not in ("", "unknown")


def _is_derived_label(record: Record, name: str) -> bool:
    return DERIVED_NOTE.format(name) in str(record.get("notes"))


def _get_finish_timestamp(record: Record) -> float:
    """Return `finished_at` as a POSIX timestamp, or 0 if it is missing or invalid."""
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(str(record.get("finished_at"))).timestamp()
    return 0
