"""Fetch a query's rows in as little memory as their values allow."""

from contextlib import suppress

import duckdb
import polars as pl
from duckdb import DuckDBPyRelation

from runtally.queries import to_frame

_MIN_ROW_COUNT = 50_000  # Smaller frames are not worth the time.


def to_compact_frame(relation: DuckDBPyRelation, is_categorical: bool = False) -> pl.DataFrame:
    """Run `relation`. With `is_categorical`, text columns are categorical."""
    frame = _fetch_with_narrow_lists(relation)
    text_type = pl.Categorical() if is_categorical else pl.String()
    if len(frame) < _MIN_ROW_COUNT:
        return frame.cast({pl.String: text_type}) if is_categorical else frame
    columns = [_compact_column(column, text_type) for column in frame]
    return pl.DataFrame(height=len(frame)).with_columns(columns)


def _fetch_with_narrow_lists(relation: DuckDBPyRelation) -> pl.DataFrame:
    """Fetch lists of integers with 32 bits per value if all values fit, as they usually do."""
    types = zip(relation.columns, map(str, relation.types), strict=True)
    if casts := [f'"{name}"::uinteger[] as "{name}"' for name, type in types if type == "BIGINT[]"]:
        with suppress(duckdb.ConversionException, pl.exceptions.ComputeError):  # The latter after the first batch.
            return to_frame(relation.select(f"* replace ({', '.join(casts)})"))
    return to_frame(relation)


def _compact_column(column: pl.Series, text_type: pl.DataType) -> pl.Expr | pl.Series:
    """Return a copy, since any use of DuckDB's buffers would keep those of all columns in memory."""
    data_type = text_type if column.dtype == pl.String else column.dtype
    if not data_type.is_nested() and column.eq_missing(column.head(1)).all():
        # A literal takes no memory, also after sorting, filtering and joining.
        return pl.lit(column[0], data_type).alias(column.name)
    if column.dtype == pl.String:
        return (column + "" if data_type == pl.String else column.cast(data_type)).rechunk()
    return column.rechunk() if column.n_chunks() > 1 else column.gather(pl.int_range(len(column), eager=True))
