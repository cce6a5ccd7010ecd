"""Save the tables, views and macros that another DuckDB client added to the database, before a run replaces it."""

import logging
import shutil
from contextlib import suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from runtally.connections import connect_in_memory, quote_literal
from runtally.file_writes import PRIVATE_FILE_MODE, create_private_directory, quarantine_files
from runtally.queries import read_query
from runtally.store.database_stamp import compute_block_digest, get_file_signature, read_stamp
from runtally.store.layout import StoreLayout

logger = logging.getLogger(__name__)


def save_client_objects(store: StoreLayout, draft_connection: DuckDBPyConnection) -> None:
    """Move into the quarantine a file with the objects that the published database has and the draft lacks.

    The caller holds the store's lock. Nothing is saved from a corrupt database, or from the WAL of a replaced one.
    """
    if not (store.database.exists() and _has_client_writes(store)):
        return
    create_private_directory(directory := store.scratch / "client")
    copy, output_path = directory / store.database.name, directory / "added.duckdb"
    shutil.copyfile(store.database, copy)
    with suppress(FileNotFoundError):  # The client deletes its WAL when it closes the database.
        shutil.copyfile(store.database_wal, directory / store.database_wal.name)
    with suppress(duckdb.Error):
        if names := _extract_objects(copy, output_path, _list_objects(draft_connection)):
            output_path.chmod(PRIVATE_FILE_MODE)
            saved_path = quarantine_files([output_path], store.quarantine) / output_path.relative_to(store.scratch)
            logger.warning(
                "each run replaces %s, so what a client added (%s) is now in %s", store.database, names, saved_path
            )


def _has_client_writes(store: StoreLayout) -> bool:
    stamp = read_stamp(store)
    return store.database_wal.exists() or (
        stamp.file not in ("", get_file_signature(store.database))
        and stamp.blocks != compute_block_digest(store.database)
    )


def _extract_objects(database: Path, output_path: Path, own_objects: dict[str, str]) -> str:
    """Write the objects of `database` other than `own_objects`, if any, to `output_path`. Return their names."""
    with connect_in_memory(fsync_mode="none") as connection:
        connection.execute(f"attach {quote_literal(str(database))} as store; use store")
        objects = _list_objects(connection)
        if added_names := sorted(objects.keys() - own_objects.keys()):
            for name in objects.keys() & own_objects.keys():
                connection.execute(f"drop {objects[name]} {name}")
            connection.execute(f"""
                attach {quote_literal(str(output_path))} as added (storage_version 'v1.4.0');
                copy from database store to added;
                checkpoint added
            """)
    return ", ".join(name.removeprefix("main.") for name in added_names)


def _list_objects(connection: DuckDBPyConnection) -> dict[str, str]:
    """Return the type of each object in the database `store`, by its qualified name."""
    return dict(connection.execute(read_query("database_objects")).fetchall())
