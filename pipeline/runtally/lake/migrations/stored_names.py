"""Apply the current name guards to a store that was written with none, as in lake format 1, or with weaker ones."""

import operator
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from runtally.file_writes import replace_file
from runtally.lake.manifest import Lake, Segment
from runtally.lake.migrations.format_1 import migrate_rows
from runtally.lake.orphan_segments import READ_ERRORS
from runtally.lake.schema_enforcement import find_replacements
from runtally.lake.segment_rewrite import write_segment
from runtally.lake.segments import read_segment, read_table
from runtally.lake.tables import Tables
from runtally.lake.verification import verify_segments
from runtally.name_guards import GUARD_VERSION
from runtally.store.layout import StoreLayout
from runtally.store.output_redaction import PrivateNames, list_encodings, redact_journals
from runtally.store.own_files import encode_record, list_current_reports, list_dated_reports, read_own_records
from runtally.store.page_data import edit_page_data
from runtally.store.record_guards import guard_record_names

# Reports truncate long names, so a name is searched by its prefix and replaced if at least this much of it matches.
_PREFIX_LENGTH, _MIN_MATCH_LENGTH = 12, 48


def guard_stored_names(store: StoreLayout, lake: Lake, tables: Tables) -> None:
    """Rewrite the outputs and the segments that hold a name which a guard changes, and commit GUARD_VERSION."""
    added: list[Segment] = []
    segments = guard_output_names(store, lake, tables)
    for segment in segments:
        rows = read_segment(lake.directory, lake.omit_unusable_files(segment))
        added += write_segment(lake, [migrate_rows(rows, segment, tables)])
    lake.manifest.guard_version = GUARD_VERSION
    lake.commit(added, removed=segments)


def guard_output_names(store: StoreLayout, lake: Lake, tables: Tables) -> list[Segment]:
    """Guard the names in run records, dated reports and journals. Return the segments that have unguarded names.

    Repeating this changes nothing.
    """
    verify_segments(lake, lake.manifest.segments)
    by_segment = {segment.name: dict(_find_replacements(lake, segment, tables)) for segment in lake.manifest.segments}
    replacements = {name: guarded for names in by_segment.values() for name, guarded in names.items()}
    for path, record in read_own_records(store).items():
        if record and (guarded := guard_record_names(record)) != record:
            replace_file(path, encode_record(guarded))
    if replacements:
        for path in (store.database_stamp, *list_current_reports(store)):  # Without its stamp, the database is rebuilt.
            path.unlink(missing_ok=True)
        store.delete_private_databases()
        redact_journals(store, PrivateNames(labels=replacements))
        for path in list_dated_reports(store):
            with suppress(*READ_ERRORS):
                if content := _rewrite_report(path, replacements):
                    replace_file(path, content)
    return [segment for segment in lake.manifest.segments if by_segment[segment.name]]


def _find_replacements(lake: Lake, segment: Segment, tables: Tables) -> Iterator[tuple[str, str]]:
    for table in tables.values():
        for rows in map(read_table, lake.list_files(table.name, [segment])):
            for name, column in table.columns.items():
                if column.guard and name in rows.column_names:
                    yield from find_replacements(rows[name], column.guard).items()


def _rewrite_report(path: Path, replacements: Mapping[str, str]) -> bytes | None:
    """Return the report with `replacements` applied, or None if that changes nothing."""
    if path.suffix != ".parquet":
        text, replace_names = path.read_text(encoding="utf-8"), partial(_replace_names, replacements=replacements)
        new_text = replace_names(edit_page_data(text, replace_names))
        return None if new_text == text else new_text.encode()
    rows, buffer = read_table(path), pa.BufferOutputStream()
    new_names = {name: _replace_names(name, replacements) for name in rows["segment"].unique().to_pylist()}
    if all(name == new_name for name, new_name in new_names.items()):
        return None
    segments = pa.array(map(new_names.get, rows["segment"].to_pylist()), pa.string())
    pq.write_table(rows.set_column(rows.column_names.index("segment"), "segment", segments), buffer)
    return bytes(buffer.getvalue())


def _replace_names(text: str, replacements: Mapping[str, str]) -> str:
    for name, replacement in sorted(replacements.items(), key=lambda item: -len(item[0])):  # One can contain another.
        for encoding in list_encodings(name):
            for match in reversed(list(re.finditer(re.escape(encoding[:_PREFIX_LENGTH]), text))):
                start = match.start()
                candidate = text[start : start + len(encoding)]
                length = sum(takewhile(bool, map(operator.eq, encoding, candidate, strict=False)))  # The common prefix.
                if length >= min(len(encoding), _MIN_MATCH_LENGTH):
                    text = text[:start] + replacement + text[start + length :]
    return text
