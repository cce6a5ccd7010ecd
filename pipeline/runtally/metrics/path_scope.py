"""Decide which reads a report on some paths covers."""

import os
from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from runtally.connections import build_lake_select
from runtally.lake.manifest import Lake
from runtally.lake.tables import MERGED_READS
from runtally.queries import read_query


def apply_path_scope(
    connection: DuckDBPyConnection, lake: Lake, paths: Sequence[str], record_directories: Sequence[str]
) -> None:
    """Limit the macros `is_read_in_scope` and `has_copy_in_scope` to what was loaded from under `paths`.

    Attempts recorded in `record_directories`, the store's own, are in scope if their sessions are. The caller holds
    the store's lock, since this reads the lake.
    """
    _select_reads(connection, lake, paths, "scope_reads")
    if connection.execute("from reads anti join scope_reads using (read_id) limit 1").fetchall():
        _select_reads(connection, lake, record_directories, "record_reads")
        connection.execute(f"insert into scope_reads {read_query('scope/attempt_reads')}")
        connection.execute(read_query("scope/selected_reads"))


def has_history(connection: DuckDBPyConnection, lake: Lake, path: str) -> bool:
    """Return whether anything was ever loaded or merged from under `path`."""
    _select_reads(connection, lake, [path], "path_reads")
    return bool(connection.execute("from path_reads limit 1").fetchall())


def _select_reads(connection: DuckDBPyConnection, lake: Lake, paths: Sequence[str], table: str) -> None:
    merged_reads = build_lake_select(MERGED_READS.sql_types, lake.list_files(MERGED_READS.name))
    connection.execute(
        f"""create or replace table {table} as
        with merged_reads as ({merged_reads}) from ({read_query("scope/reads_under_paths")})""",
        {"prefixes": [path.rstrip(os.sep) + os.sep for path in paths], "separator": os.sep},
    )
