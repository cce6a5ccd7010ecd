"""Remove forgotten rows from the segment files and databases in a store's quarantine, and keep all other rows.

Those files may be the only copy of some data, so one that cannot be read is left as it is.
"""

import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from runtally.connections import connect_in_memory, connect_read_only, quote_literal
from runtally.file_writes import PRIVATE_FILE_MODE
from runtally.lake.inventory import Inventory
from runtally.lake.manifest import SEGMENT_FILE
from runtally.lake.orphan_segments import READ_ERRORS
from runtally.lake.segment_rewrite import apply_retractions, apply_tombstones, filter_reads, get_read_ids
from runtally.lake.segments import Rows, read_table
from runtally.lake.tables import READS
from runtally.lake.tombstones import Retractions, TombstoneIndex
from runtally.queries import fetch_rows, read_query
from runtally.store.layout import StoreLayout
from runtally.store.output_redaction import fetch_private_names


class Quarantine:
    def __init__(self, store: StoreLayout) -> None:
        self._store = store
        self._segments: defaultdict[Path, dict[Path, pa.Table]] = defaultdict(dict)
        self._database_keys: dict[Path, Rows] = {}
        self.unread_files: set[Path] = set()
        for path in filter(Path.is_file, store.quarantine.rglob("*")):
            try:
                self._read_file(path)
            except (*READ_ERRORS, duckdb.Error):
                self.unread_files.add(path)

    def list_rows(self) -> list[Rows]:
        return [*map(_get_rows, self._segments.values()), *self._database_keys.values()]

    def redact_segments(
        self, tombstones: TombstoneIndex, retractions: Retractions, removed_read_ids: Collection[int]
    ) -> Iterator[tuple[Path, bytes | None]]:
        """Yield each file that loses rows with its new content, or with None if no row is left."""
        for files in self._segments.values():
            rows = _get_rows(files)
            # An incomplete segment can lack rows of `reads`, which must not take their other rows with them.
            read_ids = {id for table in rows.values() for id in table["read_id"].unique().to_pylist()}
            reads = rows.get(READS.name, READS.schema.empty_table())
            missing_ids = read_ids - set(reads["read_id"].to_pylist())
            placeholders = pa.Table.from_pylist([{"read_id": id, "path": ""} for id in missing_ids], READS.schema)
            rows[READS.name] = pa.concat_tables([reads, placeholders], promote_options="default")
            rows = apply_tombstones(apply_retractions(rows, retractions), tombstones)
            retained_ids = get_read_ids(rows).difference(removed_read_ids)
            rows = filter_reads(rows, retained_ids)
            rows[READS.name] = filter_reads(rows, retained_ids - missing_ids)[READS.name]
            for path, original in files.items():
                if len(table := rows[path.parent.name]) < len(original):
                    pq.write_table(
                        table, buffer := pa.BufferOutputStream(), compression="zstd", write_page_checksum=True
                    )
                    yield path, buffer.getvalue().to_pybytes() if len(table) else None

    def redact_databases(self, tombstones: TombstoneIndex) -> Iterator[tuple[Path, Path]]:
        """Yield each database that loses rows with the path of its redacted copy, in the scratch directory."""
        for index, (path, rows) in enumerate(self._database_keys.items()):
            inventory, reads = Inventory([rows]), rows[READS.name].to_pylist()
            session_ids = set(filter(tombstones.has_session, inventory.session_ids))
            projects = list(filter(tombstones.has_directory, inventory.sessions_by_directory))
            file_ids = [read["file_id"] for read in reads if tombstones.has_file(read["file_id"], read["path"])]
            if session_ids or projects or file_ids:
                copy, draft = (self._store.scratch / f"quarantined-{index}-{role}.duckdb" for role in ("copy", "draft"))
                shutil.copyfile(path, copy)
                try:
                    with connect_in_memory() as connection:
                        connection.execute(f"attach {quote_literal(str(copy))} as copy; use copy")
                        _delete_rows(connection, session_ids, projects, file_ids)
                        # Deleted rows stay in a file's blocks, so the others are copied to a new file.
                        connection.execute(f"""
                            attach {quote_literal(str(draft))} as draft (storage_version 'v1.4.0');
                            copy from database copy to draft;
                            checkpoint draft
                        """)
                except duckdb.Error:
                    self.unread_files.add(path)
                    continue
                draft.chmod(PRIVATE_FILE_MODE)
                yield path, draft

    def _read_file(self, path: Path) -> None:
        if path.name in (self._store.database.name, self._store.with_partial_database().database.name):
            with connect_read_only(path) as connection:
                self._database_keys[path] = {
                    READS.name: connection.sql("select file_id, path from reads").to_arrow_table(),
                    "sessions": connection.sql(read_query("forget/session_directories")).to_arrow_table(),
                }
        elif SEGMENT_FILE.fullmatch(path.name) and "read_id" in (table := read_table(path)).column_names:
            table.validate(full=True)
            self._segments[path.parent.parent / path.name][path] = table
        else:
            raise ValueError(f"{path} is neither a segment's file nor a database")


def _get_rows(files: dict[Path, pa.Table]) -> Rows:
    return {path.parent.name: table for path, table in files.items()}


def _delete_rows(
    connection: DuckDBPyConnection, session_ids: set[str], projects: list[str], file_ids: list[int]
) -> None:
    """Delete the rows of the given sessions, projects and files. Any released version may have built the database."""

    def fetch_values(query: str, *parameters: object) -> list[Any]:
        return [value for (value,) in connection.execute(query, parameters).fetchall()]

    def fetch_used_files() -> set[int]:
        tables = (table for table, columns in columns_by_table.items() if "file_ids" in columns)
        return set(fetch_values(" union ".join(f"select unnest(file_ids) from {table}" for table in tables)))

    columns_by_table = {table: set(columns) for table, columns in fetch_rows(connection, "forget/table_columns")}
    session_ids = session_ids.union(
        *fetch_rows(connection, "forget/sessions_only_in_files", file_ids=file_ids)  # Rows of one id.
    )
    read_ids = fetch_values("select read_id from reads where file_id in ?::bigint[]", file_ids)
    names = fetch_private_names(connection, session_ids, read_ids, projects)
    context_ids = fetch_values("select context_id from contexts where session_id in ?::varchar[]", list(session_ids))
    values_by_column = {
        "session_id": list(session_ids),
        "sdk_session_id": list(session_ids),
        "project": projects,
        "context_id": context_ids,
        "request_id": fetch_values("select request_id from request_facts where context_id in ?", context_ids),
    }
    used_files = fetch_used_files()
    for table, columns in columns_by_table.items():
        for column in columns & values_by_column.keys():
            connection.execute(f"delete from {table} where {column} in (select unnest(?))", [values_by_column[column]])
        if "file_ids" in columns:
            connection.execute(f"delete from {table} where file_ids <> [] and file_ids <@ ?::bigint[]", [file_ids])
    removed_files = [*file_ids, *(used_files - fetch_used_files())]
    for table, columns in columns_by_table.items():
        if "file_id" not in columns:  # The last report and the batches.
            rows = connection.execute(f"select rowid, concat_ws(' ', *columns(*)) from {table}").fetchall()
            row_ids = [row_id for row_id, text in rows if names.are_in_text(text)]
            connection.execute(f"delete from {table} where rowid in (select unnest(?::bigint[]))", [row_ids])
        elif not columns & {"session_id", "context_id", "request_id", "file_ids"}:  # A table about files.
            connection.execute(f"delete from {table} where file_id in (select unnest(?::bigint[]))", [removed_files])
