"""Export the public tables as Parquet."""

import re
from pathlib import Path

from runtally.api.stages import connect_while_locked, refresh_database
from runtally.config import Config
from runtally.connections import connect_with_macros, get_memory_limit, quote_literal
from runtally.errors import UserError
from runtally.lake.recovery import open_lake
from runtally.sources import get_lake_tables
from runtally.store.layout import StoreLayout
from runtally.store.parquet_export import ExportResult, export_tables

_REMOTE = re.compile(r"[\w+.-]{2,}:")  # A URL or an rclone remote. A Windows drive has one letter.


def export_store(store: StoreLayout, config: Config, destination: Path) -> ExportResult:
    """Bring the export in the directory `destination` up to date with all that `store` holds. No input is loaded."""
    if _REMOTE.match(str(destination)):
        raise UserError("the export needs a local directory; copy that to a remote with a tool such as rclone sync")
    directory = destination.expanduser().resolve()
    if directory == store.directory or any(map(directory.is_relative_to, store.list_internal_paths())):
        raise UserError(f"{directory} belongs to the store; export to a directory of its own")
    store.require_history()
    with store.acquire_lock():
        lake = open_lake(store, get_lake_tables)
        refresh_database(store, lake, config)
        with connect_while_locked(store, lake, config, connect_with_macros) as connection:
            connection.execute(f"""
                set memory_limit = '{get_memory_limit(300)}';
                set temp_directory = {quote_literal(str(store.scratch / "spill"))};
                set preserve_insertion_order = false
            """)
            return export_tables(connection, directory, lake.manifest.store_id)
