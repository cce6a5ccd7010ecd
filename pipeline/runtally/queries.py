"""Read the queries in `sql/queries/`, and run them."""

from functools import cache
from typing import Any

lazy import polars as pl
lazy from duckdb import DuckDBPyConnection, DuckDBPyRelation

from runtally import locations


@cache
def read_query(name: str) -> str:
    """Return the text of `sql/queries/<name>.sql`."""
    return (locations.SQL_DIRECTORY / "queries" / f"{name}.sql").read_text(encoding="utf-8")


def fetch_rows(connection: DuckDBPyConnection, name: str, /, **parameters: object) -> list[tuple[Any, ...]]:
    """Run the query `name` with its named `parameters`, and return tuples."""
    return connection.execute(read_query(name), parameters).fetchall()


def fetch_records(connection: DuckDBPyConnection, name: str, /, **parameters: object) -> list[dict[str, Any]]:
    """Run the query `name` with its named `parameters`, and return one dict per row."""
    result = connection.execute(read_query(name), parameters)
    columns = [column[0] for column in result.description or ()]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]


def fetch_frame(connection: DuckDBPyConnection, name: str, /, **parameters: object) -> pl.DataFrame:
    """Run the query `name` with its named `parameters`, and return a polars frame."""
    return to_frame(connection.sql(read_query(name), params=parameters or None))


def to_frame(relation: DuckDBPyRelation) -> pl.DataFrame:
    """Run `relation`. Unlike its method `pl`, this does not import pyarrow."""
    return pl.DataFrame(relation)
