"""The names that a command line can refer to, for shell completion."""

import os
from contextlib import suppress

lazy import duckdb

from runtally.connections import connect_read_only
from runtally.queries import fetch_rows
from runtally.store.database_stamp import select_latest_database
from runtally.store.layout import StoreLayout

LAST_SESSION = "last"  # In place of an id, the most recently active session.


def list_stored_names(store: StoreLayout, dimension: str, prefix: str) -> list[str]:
    """Return the values of `dimension` that start with `prefix`, or none if the database is absent or unreadable.

    The database is read as it was last built: nothing is loaded or rebuilt, and the store's lock is not taken.
    """
    if os.path.isfile(database := select_latest_database(store).database):
        with suppress(duckdb.Error), connect_read_only(database) as connection:
            return [name for (name,) in fetch_rows(connection, "stored_names", dimension=dimension, prefix=prefix)]
    return []
