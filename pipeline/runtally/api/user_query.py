"""Run a user's SQL on the published database, read-only."""

from collections.abc import Callable

import duckdb
from duckdb import DuckDBPyConnection

from runtally.api.stages import connect_to_database
from runtally.config import Config
from runtally.connections import connect_read_only, is_storage_error
from runtally.errors import UserError
from runtally.store.layout import StoreLayout


def connect_to_store(store: StoreLayout, config: Config) -> DuckDBPyConnection:
    spill_directory = store.database.with_suffix(".duckdb.tmp")  # Also for a copy, whose directory is deleted.
    return connect_to_database(store, config, lambda database: connect_read_only(database, spill_directory))


def execute_user_query[T](query: str, execute: Callable[[str], T]) -> T:
    """Return `execute(query)`. Raise UserError if the query is at fault."""
    if not query.strip(" \t\r\n;"):
        raise UserError("the query is empty")
    try:
        return execute(query.lstrip("\ufeff"))
    except duckdb.Error as error:
        if is_storage_error(error):
            raise
        # DuckDB appends the query with a marker under the position.
        raise UserError(" ".join(str(error).partition("\n\nLINE ")[0].split())) from None
