"""Read-only, incremental access to SQLite databases."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from runtally.load.containers.sqlite import RowDigests, filter_supported_queries, open_database, read_changed_rows
from runtally.sources.contract import TableQuery
from scripts.synthetic_agents import write_database

QUERY = TableQuery("message", ["id", "data"], "data")


def write_messages(path, unselected="text", **counts_by_id):
    rows = [
        ("message", {"id": id, "data": f'{{\n"n": {count}}}', "unselected": unselected})
        for id, count in counts_by_id.items()
    ]
    return write_database(path, rows)


def read_records(path, cursors):
    """Return the rows that `cursors` do not cover, and append this read's cursor."""
    row_digests = RowDigests(cursors)
    with open_database(str(path)) as connection:
        lines = b"".join(read_changed_rows(connection, [QUERY], row_digests)).splitlines()
    cursors.append(row_digests.encode_cursor())
    return list(map(json.loads, lines))


def test_row_becomes_one_json_line_with_only_the_selected_columns(tmp_path):
    records = read_records(write_messages(tmp_path / "a #1?.db", a=1), [])
    assert records == [{"table": "message", "id": "a", "data": {"n": 1}}]


def test_cursors_select_exactly_the_rows_whose_selected_columns_changed(tmp_path):
    cursors = ['{"message": [99, 900000]}']  # An earlier release's watermarks prove nothing.

    def write_and_read_ids(**values):
        return [record["id"] for record in read_records(write_messages(tmp_path / "a.db", **values), cursors)]

    assert write_and_read_ids(a=1, b=1) == ["a", "b"]
    assert write_and_read_ids(a=1, unselected="other") == []
    assert write_and_read_ids(b=2, c=1) == ["b", "c"]
    assert write_and_read_ids(b=1) == ["b"]  # Back to a state that was read before.


def test_uncommitted_rows_of_an_interrupted_transaction_are_never_read(tmp_path, logs):
    with closing(sqlite3.connect(write_messages(logs / "a.db", a=1))) as connection:
        connection.execute("pragma cache_size = 1")  # Writes the transaction's pages to the file before its commit.
        connection.executemany("insert into message values (?, '{}', ?)", [(n, "x" * 4000) for n in range(100)])
        copy = shutil.copytree(logs, tmp_path / "copy")
    with pytest.raises(OSError, match="readonly"):
        read_records(copy / "a.db", [])


def test_query_with_a_missing_table_or_column_is_unsupported(tmp_path):
    queries = [TableQuery("absent", ["id"]), QUERY, TableQuery("message", ["id", "absent"])]
    with open_database(str(write_messages(tmp_path / "a.db", a=1))) as connection:
        assert filter_supported_queries(connection, queries) == [QUERY]


def test_write_raises_oserror_and_leaves_the_directory_unchanged(logs):
    path = write_messages(logs / "a.db", a=1)
    content = path.read_bytes()
    with pytest.raises(OSError, match="readonly"), open_database(str(path)) as connection:
        connection.execute("delete from message")
    assert (list(logs.iterdir()), path.read_bytes()) == ([path], content)


def test_blob_is_read_as_text(tmp_path):
    path = write_database(tmp_path / "a.db", [("message", {"id": b"a", "data": b'{"n": 1}'})])
    assert read_records(path, []) == [{"table": "message", "id": "a", "data": {"n": 1}}]


@pytest.mark.parametrize("damaged_word", [b"unselected", b"TABLE"])
def test_schema_that_is_not_utf8_raises_oserror(tmp_path, damaged_word):
    path = write_messages(tmp_path / "a.db", a=1)
    path.write_bytes(path.read_bytes().replace(damaged_word, b"\xff" + damaged_word[1:]))
    with pytest.raises(OSError, match="malformed database schema"):
        read_records(path, [])
