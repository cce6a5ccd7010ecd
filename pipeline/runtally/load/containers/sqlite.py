"""Read a SQLite database that another process may be writing, limited to the tables and columns of a format."""

import os
import sqlite3
from array import array
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path

import msgspec
from xxhash import xxh3_64_intdigest

from runtally.sources.contract import TableQuery

MAGIC = b"SQLite format 3\0"
_ROWS_PER_CHUNK = 500


@contextmanager
def open_database(path: str) -> Iterator[sqlite3.Connection]:
    """Open the database at `path` read-only, in one transaction. SQLite errors are raised as OSError."""
    real_path = os.path.realpath(path)  # The write-ahead log is beside the target of a symbolic link.
    # Without a log or a journal, the file holds exactly the committed rows. Use `immutable` then, because `mode=ro`
    # would leave a log file behind.
    mode = "mode=ro" if any(os.path.exists(real_path + suffix) for suffix in ("-wal", "-journal")) else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{Path(real_path).as_uri()}?{mode}", uri=True)) as connection:
            connection.text_factory = bytes
            connection.execute("begin")  # One snapshot for all tables.
            yield connection
    except sqlite3.Error as error:
        raise OSError(0, f"SQLite: {error}") from None
    except UnicodeDecodeError:  # In the name of a column, or in an error message that quotes the schema.
        raise OSError(0, "SQLite: malformed database schema") from None


def filter_supported_queries(connection: sqlite3.Connection, queries: Sequence[TableQuery]) -> list[TableQuery]:
    """Return the `queries` whose table and columns all exist in the database."""

    def get_column_names(table: str) -> set[str]:
        return {name.decode() for (name,) in connection.execute("select name from pragma_table_info(?)", [table])}

    return [query for query in queries if set(query.columns) <= get_column_names(query.table)]


class _Cursor(msgspec.Struct):
    """The row checksums that one read added and removed, as arrays of 64-bit integers."""

    added: bytes
    removed: bytes


class RowDigests:
    """The checksums of a database's rows, restored from the `cursors` of its earlier reads, oldest first.

    Only content shows that a row was loaded: rowids are reused, clocks are wrong, and the file can be replaced.
    """

    def __init__(self, cursors: Sequence[str] = ()) -> None:
        self._previous: set[int] = set()
        self._current: set[int] = set()
        for text in cursors:
            with suppress(msgspec.DecodeError):  # Without a usable cursor, that read's rows are loaded again.
                cursor = msgspec.json.decode(text, type=_Cursor)
                self._previous.difference_update(array("Q", cursor.removed))
                self._previous.update(array("Q", cursor.added))

    def add_row(self, prefix: bytes, content: bytes = b"") -> bool:
        """Record that the database has the row `prefix + content`, and return whether that row is new or changed."""
        self._current.add(digest := xxh3_64_intdigest(content, xxh3_64_intdigest(prefix)))
        return digest not in self._previous

    def had_row(self, prefix: bytes) -> bool:
        return xxh3_64_intdigest(b"", xxh3_64_intdigest(prefix)) in self._previous

    @property
    def is_unchanged(self) -> bool:
        return self._current == self._previous

    @property
    def is_continuation(self) -> bool:
        """Whether the database still has any row of the earlier reads."""
        return not self._current.isdisjoint(self._previous)

    def encode_cursor(self) -> str:
        removed = self._previous - self._current if self.is_continuation else ()
        cursor = _Cursor(array("Q", self._current - self._previous).tobytes(), array("Q", removed).tobytes())
        return msgspec.json.encode(cursor).decode()


def read_changed_rows(
    connection: sqlite3.Connection, queries: Sequence[TableQuery], row_digests: RowDigests
) -> Iterator[bytes]:
    """Yield the rows that `row_digests` lacks, as chunks of JSON lines. Each line has a `table` key."""
    for query in filter_supported_queries(connection, queries):
        rows = connection.execute(_build_select(query))
        lines = ((b"%b%b}" % row).replace(b"\n", b" ") + b"\n" for row in rows if row_digests.add_row(*row))
        while chunk := b"".join(islice(lines, _ROWS_PER_CHUNK)):
            yield chunk


def _build_select(query: TableQuery) -> str:
    """Return SQL for each row's JSON line, less the last brace, in two parts: the long `json_column` is not copied."""
    prefix, json_value = [f"""'{{"table":"{query.table}"'"""], "''"
    for column in query.columns:
        if column != query.json_column:  # `json_quote` would fail the whole query on a blob.
            prefix += f"""',"{column}":'""", f"json_quote(iif(typeof({column}) = 'blob', {column} || '', {column}))"
    if query.json_column:
        prefix.append(f"""',"{query.json_column}":'""")
        json_value = f"coalesce(cast({query.json_column} as text), '')"
    return f"select {' || '.join(prefix)}, {json_value} from {query.table} not indexed"
