"""Find the sessions and files that exist in a store only through retracted reads. Other copies of them stay."""

from typing import NamedTuple

from runtally.lake.inventory import SESSION_COLUMNS, list_distinct_values, read_lake_keys
from runtally.lake.manifest import Lake
from runtally.lake.segment_rewrite import apply_retractions, filter_reads, get_read_ids
from runtally.lake.segments import Rows
from runtally.lake.tables import READS
from runtally.locations import is_subpath
from runtally.store.layout import StoreLayout
from runtally.text import format_path


class RetractedData(NamedTuple):
    session_ids: set[str]
    file_ids: set[int]
    paths: set[str]
    record_read_ids: set[int]  # The reads of the run records that `runtally records` derived from those sessions.


def find_retracted_data(store: StoreLayout, lake: Lake) -> RetractedData:
    retractions = lake.manifest.retractions
    session_ids: set[str] = set()
    files: set[tuple[int, str]] = set()
    remaining_sessions: set[str] = set()
    remaining_files: set[tuple[int, str]] = set()
    records: list[Rows] = []
    for rows in read_lake_keys(lake) if retractions else ():
        retracted_rows = filter_reads(rows, get_read_ids(rows) & retractions.keys())
        session_ids |= _list_sessions(retracted_rows)
        files |= _list_files(retracted_rows)
        remaining_rows, record_ids = apply_retractions(rows, retractions), _find_record_reads(store, rows)
        remaining_sessions |= _list_sessions(filter_reads(remaining_rows, get_read_ids(rows) - record_ids))
        remaining_files |= _list_files(remaining_rows)
        records.append(filter_reads(rows, record_ids))
    session_ids -= remaining_sessions
    return RetractedData(
        session_ids,
        file_ids={file_id for file_id, _ in files} - {file_id for file_id, _ in remaining_files},
        paths={path for _, path in files} - {path for _, path in remaining_files},
        record_read_ids={
            row["read_id"]
            for rows in records
            for table in rows.values()
            if "session_id" in table.column_names
            for row in table.to_pylist()
            if row["session_id"] in session_ids
        },
    )


def _list_sessions(rows: Rows) -> set[str]:
    return {id for table in rows.values() for column in SESSION_COLUMNS for id in list_distinct_values(table, column)}


def _list_files(rows: Rows) -> set[tuple[int, str]]:
    return set(zip(*rows[READS.name].select(["file_id", "path"]).to_pydict().values(), strict=True))


def _find_record_reads(store: StoreLayout, rows: Rows) -> set[int]:
    directories = list(map(format_path, store.list_record_directories()))
    return {
        read["read_id"]
        for read in rows[READS.name].select(["read_id", "kind", "path", "is_merged"]).to_pylist()
        if read["kind"] == "run_record"
        and not read["is_merged"]
        and any(is_subpath(read["path"], directory) for directory in directories)
    }
