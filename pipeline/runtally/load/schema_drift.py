"""Record the token counts and tool calls that are outside a format's `KnownSchema`. Only names are stored.

Every record of an unknown type is inspected. Records of known types are sampled, because inspecting one takes several
times as long as loading it. Once a sample has an unknown counter, every later record is searched for its key.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import msgspec

from runtally.lake.tables import SCHEMA_DRIFT
from runtally.load.containers.sqlite import RowDigests, filter_supported_queries
from runtally.load.containers.unread_tables import list_columns_by_table, read_rows
from runtally.parsing import limits
from runtally.parsing.repair import DECODE_ERRORS
from runtally.parsing.token_counters import (
    TokenCounter,
    find_counters,
    is_usage_key,
    list_token_types,
    may_have_counters,
)
from runtally.sources.contract import EARLIEST, LATEST, Format, Read
from runtally.sources.known_schema import Fields, KnownSchema

UNSAMPLED_RECORDS = 500  # The number of records of known types that a scanner inspects before it starts to sample.
_SAMPLE_INTERVAL = 5000  # The number of records between two samples of one type and agent version.
_SAMPLED_ROWS = 200  # Of each unknown table.
_ORIGIN_COLUMNS = ("id", "session_id", "time_created")
_MAX_TYPES = 256  # In each chunk. Finding the records of a type takes linear time.
_MAX_WATCHED_KEYS = 32  # For each type.
_OBJECT_DECODER = msgspec.json.Decoder(dict[str, Any])


class DriftScanner:
    """Scans the records of one worker task."""

    def __init__(self) -> None:
        self._record_count = 0
        self._unsampled_remaining = UNSAMPLED_RECORDS
        self._next_samples: dict[tuple[str, str | None, str], int] = {}  # By format, version and type.
        self._watched_keys: defaultdict[tuple[str, str], set[str]] = defaultdict(set)  # By format and type.

    def scan_records(
        self,
        read: Read,
        format: Format[Any],
        records: Sequence[Any],
        positions: Sequence[int],
        get_line: Callable[[int], bytes],
    ) -> None:
        """Append the `SCHEMA_DRIFT` rows of `records`. `get_line` returns the line at one of `positions`."""
        if not (schema := format.known_schema):
            return
        self._record_count += len(records)
        types, version = schema.list_types(records), _find_version(read, schema, records)
        for record_type, last_index in islice(dict(zip(types, count(), strict=False)).items(), _MAX_TYPES):
            name = record_type or "untyped"
            fields = schema.types.get(name)
            if fields is None and name in schema.types:
                continue
            watched_keys = self._watched_keys[format.kind, name]
            if fields is None or self._unsampled_remaining > 0:
                indices = _find_indices(types, record_type, last_index)
            elif self._take_sample(format, version, name) or watched_keys:
                indices = [last_index]
            else:
                continue
            if fields is not None and self._unsampled_remaining > 0:
                indices = indices[-self._unsampled_remaining :]
                self._unsampled_remaining -= len(indices)
            inspector = RecordInspector(read, format, name, fields, watched_keys, version)
            for index in indices:
                inspector.inspect_record(records[index], positions[index], get_line(positions[index]))
            if watched_keys:
                search = _compile_nonzero_pattern(watched_keys).search
                for index in _find_indices(types, record_type, indices[0])[:-1]:
                    if search(line := get_line(positions[index])):
                        inspector.inspect_record(records[index], positions[index], line)

    def _take_sample(self, format: Format[Any], version: str | None, record_type: str) -> bool:
        """Return whether a sample is due, and schedule the next. Without a `version`, every chunk is sampled."""
        key = format.kind, version, record_type
        if version and self._next_samples.get(key, 0) > self._record_count:
            return False
        self._next_samples[key] = self._record_count + _SAMPLE_INTERVAL
        return True


def scan_database(read: Read, format: Format[Any], connection: sqlite3.Connection, row_digests: RowDigests) -> None:
    """Append the `SCHEMA_DRIFT` rows of unknown tables, and of unknown usage columns in known tables.

    A table is read entirely only if its newest rows have drift, or had it in an earlier read. Its name and its rows are
    then added to `row_digests`.
    """
    if not (schema := format.known_schema):
        return
    queries = {query.table: query for query in filter_supported_queries(connection, format.queries)}
    for table, columns in list_columns_by_table(connection).items():
        fields = schema.types.get(table, {})
        if fields is None:
            continue
        if query := queries.get(table):
            unknown_columns = [name for name in columns if is_usage_key(name) and name not in (*fields, *query.columns)]
            if not unknown_columns:
                continue
            columns = [*unknown_columns, *(name for name in columns if name in _ORIGIN_COLUMNS)]
        inspector = RecordInspector(read, format, table, fields if query else None, set(), is_table=True)
        sample = read_rows(connection, table, columns, _SAMPLED_ROWS)
        if row_digests.had_row(name := table.encode()) or any(map(inspector.find_drift, sample)):
            row_digests.add_row(name)
            for line in read_rows(connection, table, columns):
                for record in format.decode_line(line) if row_digests.add_row(name, line) else ():
                    inspector.inspect_record(record, 0, line)


@dataclass
class RecordInspector:
    """Inspects the records of one type, or the rows of one SQLite table."""

    read: Read
    format: Format[Any]
    name: str
    fields: Fields | None  # None if the type or table is unknown.
    watched_keys: set[str]  # The keys of unknown counters are added to it, even if their value is 0.
    default_version: str | None = None
    is_table: bool = False

    def __post_init__(self) -> None:
        assert self.format.known_schema
        self._schema = self.format.known_schema

    def inspect_record(self, record: Any, position: int, line: bytes) -> None:
        """Append a `SCHEMA_DRIFT` row for each unknown part of `line`, which was decoded as `record`."""
        for field, figures in self.find_drift(line).items():
            session_id, timestamp = self._schema.get_origin(self.read, record)
            self.read.add_row(
                SCHEMA_DRIFT,
                position,
                session_id,
                timestamp=timestamp if timestamp and EARLIEST <= timestamp < LATEST else None,
                agent=self._schema.agent,
                version=_find_version(self.read, self._schema, [record]) or self.default_version,
                record_type=self.name,
                is_table=self.is_table,
                field=field,
                figures=" ".join(sorted(figures)),
            )

    def find_drift(self, line: bytes) -> dict[str | None, set[str]]:
        """Map each unknown field of `line`, or None for an unknown type, to the figures that it can add to."""
        pattern = self._schema.tool_call if self.fields is None else None
        has_tool_call = bool(pattern and pattern.search(line))
        may_have_drift = has_tool_call or may_have_counters(line) or is_usage_key(self.name)
        if may_have_drift and line.count(b",") < limits.MAX_VALUES_PER_DAMAGED_LINE:
            with suppress(*DECODE_ERRORS):
                return dict(self._find_figures(_OBJECT_DECODER.decode(line), has_tool_call))
        return {}

    def _find_figures(self, value: dict[str, Any], has_tool_call: bool) -> Iterator[tuple[str | None, set[str]]]:
        if self.fields is None:
            counters = find_counters(("",), value, is_usage_record=is_usage_key(self.name))
            if figures := _list_usage_figures(counters, True) | ({"tool_calls"} if has_tool_call else set()):
                yield None, figures
            return
        for path, member, is_in_usage in _find_unknown_fields((), value, self.fields, False):
            if unknown_counters := list(find_counters(path, member, is_in_usage)):
                if len(self.watched_keys) < _MAX_WATCHED_KEYS:
                    self.watched_keys.update(counter.path[-1] for counter in unknown_counters[:_MAX_WATCHED_KEYS])
                if figures := _list_usage_figures(
                    unknown_counters, self._schema.requests_need_usage and not is_in_usage
                ):
                    yield ".".join(path), figures


def _find_indices(types: list[str | None], record_type: str | None, last_index: int) -> list[int]:
    """Return the indices of `record_type` in `types`, up to and including its occurrence at `last_index`."""
    indices = [types.index(record_type)]
    while indices[-1] < last_index:
        indices.append(types.index(record_type, indices[-1] + 1))
    return indices


def _find_unknown_fields(
    path: tuple[str, ...], value: Any, fields: Fields, is_in_usage: bool
) -> Iterator[tuple[tuple[str, ...], Any, bool]]:
    """Yield (path, value, whether it is in a usage object) for each member of `value` that is not in `fields`."""
    for item in value if type(value) is list else [value]:
        for key, member in item.items() if type(item) is dict else ():
            if member is None or type(member) in (str, bool):
                continue
            if (known_key := key if key in fields else "*") not in fields:
                yield (*path, key), member, is_in_usage
            elif (nested_fields := fields[known_key]) is not None:
                nested_path = path if known_key == "*" else (*path, key)  # The keys of a mapping are data.
                yield from _find_unknown_fields(nested_path, member, nested_fields, is_in_usage or is_usage_key(key))


def _list_usage_figures(counters: Iterable[TokenCounter], may_be_request: bool) -> set[str]:
    """Return the figures of `metrics/gaps.py` that lack the non-zero `counters`."""
    if not (nonzero_counters := [counter for counter in counters if counter.value]):
        return set()
    return {*list_token_types(nonzero_counters), "tokens", "cost", "rest", *["requests"] * may_be_request}


def _compile_nonzero_pattern(keys: set[str]) -> re.Pattern[bytes]:
    return re.compile(rb'"(?:%b)"\s*:\s*[1-9]' % b"|".join(re.escape(key.encode()) for key in sorted(keys)))


def _find_version(read: Read, schema: KnownSchema[Any], records: Sequence[Any]) -> str | None:
    """Return the agent version of the last of `records` that has one."""
    if get_version := schema.get_version:
        for record in reversed(records):
            if version := get_version(read, record):
                return version
    return None
