"""Mirror the public tables as Parquet files in a directory, as `<table>/month=<YYYY-MM>/data.parquet`.

There is no manifest. Each file's metadata has its store, its relative path and a digest of its rows, so an export that
was interrupted is completed by the next one, and a file without that metadata is never changed.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection
lazy import pyarrow.parquet as pq

from runtally.connections import quote_literal
from runtally.errors import UserError
from runtally.file_writes import PRIVATE_FILE_MODE, create_private_directory, publish_file
from runtally.queries import fetch_rows

_FILE_NAME, _DRAFT_NAME = "data.parquet", ".runtally-draft"
_UNDATED_MONTH = "__HIVE_DEFAULT_PARTITION__"  # DuckDB, Spark and Hive read this value as null.
# The loader's bookkeeping, and the tables behind the views `requests`, `request_models`, `tool_calls` and
# `limit_usage`.
_EXCLUDED_TABLES = (
    "links",
    "reads",
    "contexts",
    "request_facts",
    "advised_requests",
    "tool_call_facts",
    "limit_statements",
)
_ROW_GROUP_SIZE = 61_440


@dataclass(frozen=True)
class ExportResult:
    """The files of an export, by their paths relative to its directory."""

    written: tuple[str, ...]
    unchanged: tuple[str, ...]
    removed: tuple[str, ...]


class _Partition(NamedTuple):
    path: str
    query: str
    digest: str


class _Stamp(NamedTuple):
    """The key-value metadata of an exported file."""

    runtally_store: str
    runtally_path: str
    runtally_digest: str


def export_tables(connection: DuckDBPyConnection, directory: Path, store_id: str) -> ExportResult:
    """Write the partitions whose rows changed, and remove those that have none. The caller holds the store's lock."""
    stamps = _read_stamps(directory)
    partitions = [
        partition
        for table, columns in fetch_rows(connection, "public_columns")
        if table not in _EXCLUDED_TABLES
        for partition in _list_partitions(connection, table, dict(columns))
    ]
    for path in (path for path, stamp in stamps.items() if stamp.runtally_store != store_id):
        raise UserError(
            f"{directory / path} is from the export of another store; choose another directory, or delete it"
        )
    for path in (partition.path for partition in partitions if partition.path not in stamps):
        if (directory / path).exists(follow_symlinks=False):
            raise UserError(f"{directory / path} is damaged or was not exported by runtally; move or delete it")

    create_private_directory(directory)
    (directory / _DRAFT_NAME).unlink(missing_ok=True)
    written, unchanged = [], []
    for partition in partitions:
        if (stamp := _Stamp(store_id, partition.path, partition.digest)) == stamps.pop(partition.path, None):
            unchanged.append(partition.path)
        else:
            _write_partition(connection, partition.query, directory, stamp)
            written.append(partition.path)
    for path in stamps:
        (directory / path).unlink()
        with suppress(OSError):  # A directory that has other files stays.
            for parent in Path(path).parents[:-1]:
                (directory / parent).rmdir()
    return ExportResult(tuple(written), tuple(unchanged), tuple(stamps))


def _find_time_column(types: dict[str, str]) -> str | None:
    """Return `day` or `started_at`, else the first column whose name ends in `at`."""
    times = [name for name, type in types.items() if type in ("TIMESTAMP", "DATE")]
    preferred = (name for name in ("day", "started_at") if name in times)
    return next(preferred, None) or next((name for name in times if re.search("(^|_)at$", name)), None)


def _list_partitions(connection: DuckDBPyConnection, table: str, types: dict[str, str]) -> Iterator[_Partition]:
    """Yield one partition for each UTC month of `table`. An empty table has one without rows, for its schema."""
    time_column = _find_time_column(types)
    # Spark cannot read a time of day.
    columns = ", ".join(f'"{name}"' + f'::varchar as "{name}"' * (type == "TIME") for name, type in types.items())
    # The last bits of a floating-point sum depend on the order of its terms, which a rebuild changes.
    values = ", ".join(f'round("{name}", 9) + 0' if type == "DOUBLE" else f'"{name}"' for name, type in types.items())
    digests = connection.execute(f"""
        select strftime(first_day, '%Y-%m'), concat_ws(' ', hash({quote_literal(str(types))}), count(*), sum(row_hash))
        from (
            select date_trunc('month', {f'"{time_column}"' if time_column else "null::date"}) as first_day,
                hash({values}) as row_hash
            from store.main."{table}"
        )
        group by first_day order by first_day
    """).fetchall()
    query = f'select {columns} from store.main."{table}"'
    for month, digest in digests or [(None, str(types))]:
        if not time_column:
            yield _Partition(f"{table}/{_FILE_NAME}", query, digest)
            continue
        start = f"date '{month}-01'"
        condition = f'>= {start} and "{time_column}" < {start} + interval 1 month' if month else "is null"
        path = f"{table}/month={month or _UNDATED_MONTH}/{_FILE_NAME}"
        yield _Partition(path, f'{query} where "{time_column}" {condition}', digest)


def _write_partition(connection: DuckDBPyConnection, query: str, directory: Path, stamp: _Stamp) -> None:
    draft, path = directory / _DRAFT_NAME, directory / stamp.runtally_path
    metadata = ", ".join(f"{key}: {quote_literal(value)}" for key, value in stamp._asdict().items())
    try:
        draft.touch(PRIVATE_FILE_MODE)
        connection.execute(f"""
            copy ({query}) to {quote_literal(str(draft))} (
                format parquet, compression zstd, row_group_size {_ROW_GROUP_SIZE}, use_tmp_file false,
                kv_metadata {{{metadata}}}
            )
        """)
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        create_private_directory(path.parent)
        publish_file(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _read_stamps(directory: Path) -> dict[str, _Stamp]:
    """Return the stamps of the exported files by relative path. A copy at another path belongs to the user."""
    stamps = {}
    for path in sorted([*directory.glob(f"*/{_FILE_NAME}"), *directory.glob(f"*/month=*/{_FILE_NAME}")]):
        with suppress(OSError, ValueError, KeyError), path.open("rb") as file:
            metadata = pq.read_metadata(file).metadata or {}
            stamp = _Stamp(*(metadata[key.encode()].decode() for key in _Stamp._fields))
            if stamp.runtally_path == path.relative_to(directory).as_posix():
                stamps[stamp.runtally_path] = stamp
    return stamps
