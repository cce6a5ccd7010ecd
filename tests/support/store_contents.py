"""Read the files and tables of a store."""

import json
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from runtally.model.graph import ModelGraph
from runtally.store.page_data import expand_page_data

USAGE_QUERY = (
    "select input_tokens, cache_read_tokens, output_tokens from requests order by requested_at, output_tokens desc"
)


def read_directory_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file() and path.name != "verified"}


def read_page(path):
    """Return a page's text, with its embedded data decompressed."""
    return expand_page_data(Path(path).read_text(encoding="utf-8"))


def find_files_containing(directory, *texts):
    """Return the files under `directory` whose name or content has any of `texts`. All are decompressed."""

    def read_content(path):
        if path.suffix == ".parquet":
            return str(pq.read_table(path).to_pydict()).encode()
        if path.suffix == ".html":
            return read_page(path).encode()
        if path.suffix != ".duckdb":
            return b""
        with duckdb.connect(path, read_only=True) as connection:
            names = connection.execute("select schema_name, table_name from duckdb_tables()").fetchall()
            return str([connection.execute(f"from {schema}.{name}").fetchall() for schema, name in names]).encode()

    contents = {
        path: raw + path.name.encode() + read_content(path) for path, raw in read_directory_tree(directory).items()
    }
    return [path for path, content in contents.items() if any(text.encode() in content for text in texts)]


def read_model_tables(store):
    """Return the sorted rows of every model table, without the columns that differ between stores."""
    with duckdb.connect(store / "runtally.duckdb", read_only=True) as connection:
        names = connection.execute("select schema_name, table_name from duckdb_tables()").fetchall()
        columns = "columns(lambda name: not regexp_matches(name, '^(file|read|context)_id|^loaded_at'))"
        read_keyed_tables = {
            "links",
            "read_partitions",
            "reads",
            "contexts",
            "spend",
            "tool_call_rollups",
            "listing_rollups",
            "threads",
        }
        model_names = ModelGraph().models.keys() - read_keyed_tables
        return {
            name: sorted(
                str([round(value, 6) if isinstance(value, float) else value for value in row])
                for row in connection.execute(f"select {columns} from {schema}.{name}").fetchall()
            )
            for schema, name in names
            if name in model_names
        }


def read_single_record(directory):
    [path] = Path(directory).iterdir()
    return path.name, json.loads(path.read_text())
