"""`runtally sql`: one query, a script on standard input, or a prompt."""

import logging
import signal
import sys
from contextlib import suppress
from importlib import import_module

from duckdb import DuckDBPyConnection

from runtally.api.user_query import connect_to_store, execute_user_query
from runtally.cli.query_results import print_rows
from runtally.config import Config
from runtally.errors import UserError
from runtally.queries import fetch_rows
from runtally.store.layout import StoreLayout
from runtally.store.published_database import retry_on_corruption

logger = logging.getLogger(__name__)


def run_sql(store: StoreLayout, config: Config, query: str | None, format: str) -> None:
    query = sys.stdin.read() if query is None and not sys.stdin.isatty() else query

    def run_session() -> None:
        with connect_to_store(store, config) as connection:
            if format == "text" and fetch_rows(connection, "has_files") == [(False,)]:
                logger.warning("the store is empty; `runtally report` loads your logs")
            if query is None:
                _run_prompt(connection, format)
            else:
                _print_query_result(connection, query, format)

    retry_on_corruption(store, run_session)


def _print_query_result(connection: DuckDBPyConnection, query: str, format: str) -> None:
    rows = execute_user_query(query, lambda text: connection.execute(text).fetchall())
    print_rows([column[0] for column in connection.description or ()], rows, format)


def _run_prompt(connection: DuckDBPyConnection, format: str) -> None:
    with suppress(ImportError):
        import_module("readline")  # Gives `input` line editing and history.
    print("End a query with a semicolon. Try `show tables;`. Ctrl-D exits.", file=sys.stderr)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Ctrl-C cancels a query, not the prompt.
    buffer = ""
    while True:
        try:
            buffer += input("     ...> " if buffer.strip() else "runtally> ") + "\n"
            if buffer.strip().rstrip(";").lower() in ("exit", "quit", ".quit", ".exit"):
                return
            if buffer.rstrip().endswith(";"):
                query, buffer = buffer, ""
                _print_query_result(connection, query, format)
        except UserError as error:
            logger.error("%s", error)
        except KeyboardInterrupt:
            buffer = ""
            print()
        except EOFError:
            print()
            return
