"""Read the parts of a SQLite database that no `TableQuery` selects, to look for schema drift in them."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from runtally.parsing.repair import DECODE_ERRORS

# Tables and columns with such a name are never read.
_SENSITIVE_NAME = re.compile(r"account|auth|credential|key|password|secret|share", re.IGNORECASE)
_TEXT_COLUMNS = ("id", "session_id", "type")  # Other text is read only if it is a JSON object.


def list_columns_by_table(connection: sqlite3.Connection) -> dict[str, list[str]]:
    """Return the columns of each ordinary table, without sensitive names."""
    rows = connection.execute(r"""
        select tables.name, columns.name from sqlite_master as tables, pragma_table_info(tables.name) as columns
        where tables.type = 'table' and tables.name not like 'sqlite\_%' escape '\'
            and tables.sql not like 'create virtual%'
    """)
    columns_by_table: dict[str, list[str]] = {}
    for table, column in ((name.decode(errors="replace") for name in row) for row in rows):
        if not (_SENSITIVE_NAME.search(table) or _SENSITIVE_NAME.search(column)):
            columns_by_table.setdefault(table, []).append(column)
    return columns_by_table


def read_rows(connection: sqlite3.Connection, table: str, columns: Sequence[str], limit: int = -1) -> Iterator[bytes]:
    """Yield up to `limit` rows as JSON lines, newest first if `table` has rowids. An unreadable table has none."""
    values = ", ".join(
        name
        if column in _TEXT_COLUMNS
        else f"iif(typeof({name}) in ('integer', 'real') or {name} like '{{%', {name}, null)"
        for column, name in zip(columns, map(_quote_identifier, columns), strict=True)
    )
    query = f"select {values} from {_quote_identifier(table)}"
    with suppress(sqlite3.Error):
        try:
            rows = connection.execute(f"{query} order by rowid desc limit ?", [limit])
        except sqlite3.OperationalError:
            rows = connection.execute(f"{query} limit ?", [limit])
        for row in rows:
            yield msgspec.json.encode(dict(zip(columns, map(_convert_value, row), strict=True)))


def _convert_value(value: Any) -> Any:
    if not isinstance(value, bytes):
        return value
    if not value.startswith(b"{"):
        return value.decode(errors="replace")
    with suppress(*DECODE_ERRORS):
        return msgspec.json.decode(value, type=msgspec.Raw)
    return None


def _quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
