"""Update the store's DuckDB file as a private draft, and publish it by rename, so that readers never block a run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec
lazy from duckdb import DuckDBPyConnection

from runtally.concurrency import import_in_background
from runtally.config import Config
from runtally.connections import connect_writable, release_memory
from runtally.errors import UserError
from runtally.file_writes import PRIVATE_FILE_MODE, publish_file, write_private_file
from runtally.lake.manifest import Lake
from runtally.model.fingerprint import compute_stamp, has_segments, is_reusable
from runtally.store.client_objects import save_client_objects
from runtally.store.database_stamp import DatabaseStamp, identify_published, select_latest_database
from runtally.store.layout import StoreLayout
from runtally.store.published_database import copy_published
from runtally.store.spare_database import keep_as_spare, take_spare
lazy from runtally.model.incremental import update_models

MIN_UNPUBLISHED_ROWS = 100_000  # For a smaller lake, it takes about a second more to give other clients a database.


@contextmanager
def update_database(
    store: StoreLayout, lake: Lake, config: Config, preload: Sequence[str] = ()
) -> Iterator[DuckDBPyConnection]:
    """Provide a writable connection whose models are current with `lake`, and publish the database on exit.

    The caller holds the store's lock. After a UserError in the block the models are still valid, so they are published.
    The modules in `preload` are imported while DuckDB works.
    """
    settings, spare = config.model_settings, store.with_spare_database()
    is_reused = is_reusable(store, lake, settings)
    is_spare_used = is_reused and is_reusable(spare, lake, settings) and take_spare(store)
    is_reused = is_spare_used or (is_reused and copy_published(store, store.draft_database))
    is_up_to_date = is_reused and has_segments(spare if is_spare_used else store, lake)
    with import_in_background(*preload), connect_writable(store.draft_database, store.scratch) as connection:
        line_count = 0 if is_up_to_date else update_models(connection, lake, settings)
        if is_spare_used:  # Its last report is an older one. Without this table, all such tables are restored.
            connection.execute("drop table if exists store.report_scope")
        release_memory(connection)
        try:
            yield connection
        except UserError:
            _publish_draft(connection, store, lake, config, line_count if is_reused else None)
            raise
        _publish_draft(connection, store, lake, config, line_count if is_reused else None)


def is_partial_update_preferable(store: StoreLayout, lake: Lake, config: Config) -> bool:
    if store.with_spare_database().database.exists():
        return False  # The database is so large that a complete update is quicker than a copy.
    row_count = sum(segment.rows for segment in lake.manifest.segments)
    return row_count >= MIN_UNPUBLISHED_ROWS or is_reusable(store, lake, config.model_settings)


def update_partial_database(store: StoreLayout, lake: Lake, config: Config, preload: Sequence[str] = ()) -> None:
    """Make the marts that `usage` reads current with `lake`, in a file that no other client sees.

    The published database stays as it is, so the next complete build finds the same reads pending.
    """
    settings, base, partial = config.model_settings, select_latest_database(store), store.with_partial_database()
    if is_reusable(base, lake, settings):
        copy_published(base, store.draft_database)
    with import_in_background(*preload), connect_writable(store.draft_database, store.scratch) as connection:
        update_models(connection, lake, settings, is_partial=True)
        stamp = _close_draft(connection, store, lake, config)
    stamp.base = identify_published(store)
    store.draft_database.replace(partial.database)  # Not synced: what a power cut damages is rebuilt.
    _save_stamp(partial, stamp, config)


def _publish_draft(
    connection: DuckDBPyConnection, store: StoreLayout, lake: Lake, config: Config, added_line_count: int | None
) -> None:
    """`added_line_count` is None if the draft was built from nothing."""
    save_client_objects(store, connection)
    stamp = _close_draft(connection, store, lake, config)
    store.delete_private_databases()
    if added_line_count is not None:
        keep_as_spare(store, added_line_count)
    store.database_wal.unlink(missing_ok=True)
    publish_file(store.draft_database, store.database)
    _save_stamp(store, stamp, config)


def _close_draft(connection: DuckDBPyConnection, store: StoreLayout, lake: Lake, config: Config) -> DatabaseStamp:
    connection.execute("checkpoint store")  # Closing would checkpoint too, but would not report a full disk.
    connection.close()
    store.draft_database.chmod(PRIVATE_FILE_MODE)
    return compute_stamp(store.draft_database, lake, config.model_settings)


def _save_stamp(store: StoreLayout, stamp: DatabaseStamp, config: Config) -> None:
    """A stamp that a power cut loses or leaves outdated only causes a rebuild, so it is not synced."""
    write_private_file(store.database_stamp, msgspec.json.encode(stamp))
    config.save_origin(store.saved_config)
