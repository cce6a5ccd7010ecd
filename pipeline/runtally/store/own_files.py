"""Recognise the reports and records that runtally wrote, by their name and their content.

A store's directories can hold the user's own files, which are never deleted or overwritten.
"""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from runtally.store.layout import StoreLayout
from runtally.text import decode_text

RECORD_NAME = re.compile(r"(?:\d{4}-\d\d-\d\d|undated)-.+\.json")
REPORT_SUFFIXES = ("html", "json", "csv", "parquet", "md")
_REPORT_NAME = re.compile(rf"report(?:-\d{{4}}-\d\d-\d\d)?\.({'|'.join(REPORT_SUFFIXES)})")
# Stores hold the reports of every released version, so a signature must go on matching those.
_REPORT_SIGNATURES = {
    "html": rb"<title>runtally report</title>",
    "json": rb'\A\{"schema_version":\d+,"generated_at":',
    "csv": rb"\Ametric,kind,unit,dimension,segment,",
    "parquet": rb"denominator_description",  # A column's name, in the file's footer.
    "md": rb"\A# runtally report\r?\n",
}
_SIGNATURE_BYTES = 16 * 1024


def is_own_report(path: Path) -> bool:
    """An empty file with a report's name counts as one, since a power failure can leave that."""
    if not (match := _REPORT_NAME.fullmatch(path.name)) or not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        if match[1] == "parquet":
            file.seek(max(file.seek(0, os.SEEK_END) - _SIGNATURE_BYTES, 0))
        return not (content := file.read(_SIGNATURE_BYTES)) or bool(re.search(_REPORT_SIGNATURES[match[1]], content))
    return False


def list_current_reports(store: StoreLayout) -> list[Path]:
    return list(filter(is_own_report, store.reports.glob("report.*")))


def list_dated_reports(store: StoreLayout) -> list[Path]:
    return list(filter(is_own_report, [*store.history.glob("report-*"), *store.quarantine.glob("**/report-*")]))


def find_foreign_files(report_paths: Iterable[Path]) -> list[Path]:
    """Return those of `report_paths` at which there is something other than a report."""
    return [path for path in report_paths if path.exists() and not is_own_report(path)]


def read_own_records(store: StoreLayout) -> dict[Path, dict[str, Any] | None]:
    """Return the run records and attempt records of `store` by path. The value is None if the file is damaged."""
    paths = [*store.records.glob("*.json"), *store.unsent.glob("*/*.json"), *store.quarantine.glob("**/*.json")]
    records: dict[Path, dict[str, Any] | None] = {}
    for path in (path for path in paths if RECORD_NAME.fullmatch(path.name) and path.is_file()):
        try:
            record = json.loads(decode_text(path.read_bytes()))
        except OSError, ValueError, RecursionError:
            records[path] = None
            continue
        if isinstance(record, dict) and ("runtally_attempt" in record or _is_run_record(path, record)):
            records[path] = record
    return records


def list_record_sessions(record: dict[str, Any]) -> list[str]:
    """Return the session ids in a run record or an attempt record."""
    ids = record.get("session_ids", [record.get("session_id")])
    return [id for id in ids if isinstance(id, str)] if isinstance(ids, list) else []


def encode_record(record: dict[str, Any]) -> bytes:
    return json.dumps(record, indent=2).encode() + b"\n"


def _is_run_record(path: Path, record: dict[str, Any]) -> bool:
    return "schema_version" in record and path.stem.endswith(f"-{record.get('session_id')}")
