"""Open the published database file, which another client may have locked or changed, and which may be corrupt."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

lazy import duckdb
lazy from duckdb import DuckDBPyConnection

from runtally.connections import connect_read_only, is_storage_error
from runtally.store.database_stamp import compute_block_digest, get_file_signature, read_stamp
from runtally.store.layout import StoreLayout

logger = logging.getLogger(__name__)

type Connector = Callable[[Path], DuckDBPyConnection]


def connect_in_place(store: StoreLayout, connect: Connector) -> DuckDBPyConnection | None:
    """Connect to the database, which the caller has verified against its stamp.

    Return None if another client has locked it or changed it since, or has left a WAL, which DuckDB would replay.
    """

    def is_as_published() -> bool:
        # Opening the file here would release the POSIX lock that keeps writers out, so its blocks are not read.
        with suppress(OSError):
            return not store.database_wal.exists() and get_file_signature(store.database) == signature
        return False

    signature = read_stamp(store).file
    if is_as_published():
        with suppress(duckdb.Error):
            connection = connect(store.database)
            if is_as_published():
                return connection
            connection.close()
    return None


def connect_to_copy(store: StoreLayout, connect: Connector) -> DuckDBPyConnection | None:
    """Connect to a copy in `store.scratch`, or return None if it is not as published. The caller holds the lock.

    The connection stays valid after the lock is released and the copy is unlinked.
    """
    copy = Path(mkdtemp(dir=store.scratch), store.database.name)
    return connect(copy) if copy_published(store, copy) else None


def copy_published(store: StoreLayout, target: Path) -> bool:
    """Copy the database to `target`. If the copy does not match the stamp, delete it and return False."""
    is_valid = compute_block_digest(shutil.copyfile(store.database, target)) == read_stamp(store).blocks
    if not is_valid:
        target.unlink()
    return is_valid


@contextmanager
def open_published_copy(store: StoreLayout) -> Iterator[DuckDBPyConnection | None]:
    """Open a copy of the database, whichever version built it and whoever has it locked. None if it is unreadable."""
    connection, copy = None, store.scratch / "published.duckdb"
    with suppress(FileNotFoundError, duckdb.Error):
        candidate = connect_read_only(shutil.copyfile(store.database, copy))
        candidate.execute("select bit_xor(hash(columns(*))) from reads").fetchall()
        connection = candidate
    try:
        yield connection
    finally:
        if connection:
            connection.close()
        copy.unlink(missing_ok=True)


def retry_on_corruption[T](store: StoreLayout, operation: Callable[[], T]) -> T:
    """Call `operation`. If it fails because the database is corrupt, mark that for a rebuild and call it again."""
    try:
        return operation()
    except duckdb.Error as error:
        if not is_storage_error(error):
            raise
        # A full disk and a locked file raise the same types, so the file itself is checked.
        layouts, spare = (store, store.with_partial_database()), store.with_spare_database()
        if corrupt_layouts := [layout for layout in layouts if _is_corrupt(layout.database)]:
            logger.warning("the database is damaged, and will be rebuilt from the lake")
        elif spare.database.exists() or not spare.database_stamp.exists():
            raise  # Otherwise the draft was the spare, which is now gone with any damage that it had.
    for layout in corrupt_layouts:
        layout.database_stamp.unlink(missing_ok=True)
    return operation()


def _is_corrupt(database: Path) -> bool:
    """Read every column of every table, from a copy that nobody else has locked."""
    try:
        with (
            TemporaryDirectory(prefix=".runtally-", dir=database.parent) as directory,
            connect_read_only(shutil.copyfile(database, Path(directory, database.name))) as connection,
        ):
            for schema, table in connection.execute("select schema_name, table_name from duckdb_tables()").fetchall():
                connection.execute(f'select bit_xor(hash(columns(*))) from "{schema}"."{table}"').fetchall()
    except OSError:
        return False
    except duckdb.Error:
        return True
    return False
