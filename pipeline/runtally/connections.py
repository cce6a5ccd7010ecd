"""Open DuckDB offline and within a memory limit, and build the SQL fragments that name files."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

lazy import duckdb
lazy from duckdb import DuckDBPyConnection

from runtally import locations
from runtally.concurrency import get_thread_count

_OFFLINE_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_FRAME_SETTINGS = {"arrow_output_version": "1.4", "produce_arrow_string_view": True}  # Text as polars holds it.
# The file is attached as `store`. Working tables are in memory, where several cursors can share them.
_SCHEMAS = "memory.main,memory.part,store.main,store.internal"
_SEARCH_PATH = f"set search_path = '{_SCHEMAS}'; set enable_progress_bar = false"
_FILE_OPTIONS = (
    "storage_version 'v1.4.0'",  # 1.x clients cannot open the 2.x default.
    "recovery_mode no_wal_writes",  # The file is a draft until it is renamed.
    "row_group_size 32768",  # Appending to a table rewrites its last row group.
)


def get_memory_limit(megabytes_per_thread: int) -> str:
    return f"{megabytes_per_thread * max(get_thread_count(), 2)}MB"


def release_memory(connection: DuckDBPyConnection) -> None:
    """Free most of DuckDB's block cache, and limit it to what a report's queries need. No query may be running."""
    with suppress(duckdb.OutOfMemoryException):
        connection.execute("set memory_limit = '32MB'")
    connection.execute(f"set memory_limit = '{get_memory_limit(125)}'")


def connect_in_memory(**settings: Any) -> DuckDBPyConnection:
    """Open a new DuckDB instance. Files are attached to it, since `duckdb.connect(path)` would reuse an instance that
    this process still has open on an earlier version of the file."""
    return duckdb.connect(config=_OFFLINE_SETTINGS | settings)


def connect_writable(database: Path | None, scratch_directory: Path) -> DuckDBPyConnection:
    """Connect to write to `database`, or to memory if it is None. Large intermediates spill to `scratch_directory`."""
    connection = connect_in_memory(
        temp_directory=str(scratch_directory / "spill"),
        threads=get_thread_count(),
        memory_limit=get_memory_limit(350),
        preserve_insertion_order=False,
        fsync_mode="none",  # The draft is synced once, when it is published.
        checkpoint_threshold="1TB",
        **_FRAME_SETTINGS,
    )
    options = f" ({', '.join(_FILE_OPTIONS)})" if database else ""
    return connection.execute(f"""
        {_read_macros()}
        set global parquet_metadata_cache = true;
        attach {quote_literal(str(database or ":memory:"))} as store{options};
        create schema if not exists store.internal;
        {_SEARCH_PATH}
    """)


def connect_with_macros(database: Path) -> DuckDBPyConnection:
    """Connect to run runtally's own queries on `database`, which cannot be changed."""
    attach = f"attach {quote_literal(str(database))} as store (read_only)"
    return connect_in_memory(temp_directory="", **_FRAME_SETTINGS).execute(f"{_read_macros()} {attach}; {_SEARCH_PATH}")


def connect_read_only(database: Path, spill_directory: Path | None = None) -> DuckDBPyConnection:
    """Connect to run a user's queries, which can neither change `database` nor access other files."""
    return connect_in_memory(temp_directory=str(spill_directory or f"{database}.tmp")).execute(f"""
        attach {quote_literal(str(database))} as runtally (read_only);
        use runtally;
        detach memory;
        set enable_progress_bar = false;
        set enable_external_access = false
    """)


def create_cursor(connection: DuckDBPyConnection) -> DuckDBPyConnection:
    """Return a cursor for another thread. It is closed with `connection`."""
    return connection.cursor().execute(_SEARCH_PATH)


def create_isolated_cursor(connection: DuckDBPyConnection) -> DuckDBPyConnection:
    """Return a cursor on which the views in the catalog `isolated` take the place of the tables of their names."""
    return create_cursor(connection).execute(f"set search_path = 'isolated.main,isolated.internal,{_SCHEMAS}'")


def is_storage_error(error: BaseException) -> bool:
    """Return whether DuckDB raised `error` about a file, and not about a query. A failed checksum is a plain Error."""
    storage_errors = (duckdb.IOException, duckdb.SerializationException, duckdb.FatalException)
    return type(error) is duckdb.Error or isinstance(error, storage_errors)


def quote_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def build_parquet_scan(paths: Sequence[Path]) -> str:
    # DuckDB would read `*?[` as a glob, and `a=b` in a directory's name as a partition column.
    patterns = ("".join(f"[{char}]" if char in "*?[" else char for char in str(path)) for path in paths)
    return f"read_parquet([{', '.join(map(quote_literal, patterns))}], hive_partitioning = false, union_by_name = true)"


def build_lake_select(sql_types: Mapping[str, str], paths: Sequence[Path]) -> str:
    """Return a query for the rows in `paths`, with every column of `sql_types`. A column that a file lacks is null."""
    columns = (f'null::{type} as "{name}"' for name, type in sql_types.items())
    empty_select = f"select {', '.join(columns)} where false"
    return f"{empty_select} union all by name from {build_parquet_scan(paths)}" if paths else empty_select


def _read_macros() -> str:
    return "create schema part;\n" + (locations.SQL_DIRECTORY / "macros.sql").read_text(encoding="utf-8")
