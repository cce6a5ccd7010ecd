"""Read a rollup: align its rows with a report's window and days, and give them the dimensions of their contexts."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from threading import Lock

import polars as pl
from duckdb import DuckDBPyConnection
from polars import col

from runtally import locations
from runtally.connections import create_cursor, quote_literal
from runtally.metrics.compact_frames import to_compact_frame
from runtally.metrics.populations import QUARTER_HOUR, Rollup
from runtally.metrics.scope import Scope


class ContextTable:
    """The columns of `context_dimensions`. Each is fetched once, since a rollup would repeat its text in every row."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self._connection, self._lock, self._frame = connection, Lock(), pl.DataFrame()

    @cached_property
    def columns(self) -> list[str]:
        with create_cursor(self._connection) as cursor:
            return [name for name in cursor.table("context_dimensions").columns if name != "context_id"]

    def add_columns(self, rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        """Replace `context_id` in `rows` by `columns`. Their text is categorical."""
        contexts = self._fetch_columns(["context_id", *columns])
        keys = contexts.select("context_id").with_row_index()
        indexes = rows.select("context_id").join(keys, on="context_id", how="left", maintain_order="left")["index"]
        rows = rows.drop("context_id")
        rows = pl.concat([rows, contexts.drop("context_id")[indexes]], how="horizontal")
        if "other_model" in rows.columns and "model" in columns:
            rows = rows.with_columns(model=pl.coalesce("other_model", "model"))
        return rows.drop("other_model", strict=False)

    def _fetch_columns(self, columns: Sequence[str]) -> pl.DataFrame:
        with self._lock:
            if not set(columns).issubset(self._frame.columns):
                with create_cursor(self._connection) as cursor:
                    relation = cursor.table("context_dimensions").select(*{*columns, *self._frame.columns})
                    self._frame = to_compact_frame(relation, is_categorical=True)
            return self._frame.select(col(columns))


def build_aligned_rollup(cursor: DuckDBPyConnection, rollup: Rollup, scope: Scope) -> str | None:
    """Return a query for the rollup's rows in the window, each within one local day. None if the mart's are aligned.

    Rows that contain a bound of the window or a midnight are replaced: the mart's own query runs on their members.
    """
    since, until = scope.naive_since, scope.naive_until
    mart_query = (locations.SQL_DIRECTORY / "marts" / f"{rollup.mart}.sql").read_text(encoding="utf-8")

    def aggregate_members(select: str, condition: str) -> str:
        """`{time}` in `select` and `condition` stands for the time column of a member."""
        members = (
            f"{table} as ({select} from main.{table} where {condition})".replace("{time}", time)
            for table, time in rollup.member_times.items()
        )
        return f"(with {', '.join(members)} from ({mart_query}))"

    rows = None
    if any(bound and bound != _floor_to_period(bound, rollup) for bound in (since, until)):
        whole_since = since and _floor_to_period(since - timedelta.resolution, rollup) + rollup.period
        whole_until = until and _floor_to_period(until, rollup)
        is_in_whole_period = build_range_condition("{time}", whole_since, whole_until)
        partial_ranges = [(since, whole_since)] * bool(since) + [(whole_until, until)] * bool(until)
        is_in_partial_period = " or ".join(build_range_condition("{time}", *bounds) for bounds in partial_ranges)
        condition = f"({is_in_partial_period}) and {build_range_condition('{time}', since, until)}"
        rows = f"""
            from internal.{rollup.mart} where {is_in_whole_period.format(time="period_start")} or period_start is null
            union all {aggregate_members("", condition)}
        """
    if rollup.period > QUARTER_HOUR and any(offsets := _list_utc_offsets(cursor, rollup, scope)):
        has_midnight = " or ".join(
            f"(first_at + to_seconds({offset}))::date <> (last_at + to_seconds({offset}))::date" for offset in offsets
        )
        # The mart groups by `file_id`, which no population returns. So that column separates the quarter hours.
        split_rows = aggregate_members(
            "select * replace (epoch_us(floor_to_quarter_hour({time})) as file_id)",
            "(context_id, date_trunc('day', {time})) in (select (context_id, period_start) from split_periods)"
            f" and {build_range_condition('{time}', since, until)}",
        )
        is_in_window = f"{build_range_condition('period_start', since, until)} or period_start is null"
        rows = f"""
            with split_periods as materialized (
                select distinct context_id, period_start from internal.{rollup.mart} where {has_midnight}
            )
            from ({rows or f"from internal.{rollup.mart} where {is_in_window}"})
            anti join split_periods using (context_id, period_start)
            union all {split_rows}
        """
    return rows


def build_range_condition(column: str, since: datetime | None, until: datetime | None) -> str:
    bounds = ((">=", since), ("<", until))
    conditions = [f"{column} {operator} {quote_literal(bound.isoformat())}" for operator, bound in bounds if bound]
    return f"({' and '.join(conditions) or 'true'})"


def _list_utc_offsets(cursor: DuckDBPyConnection, rollup: Rollup, scope: Scope) -> set[float]:
    """Return the offsets in seconds that the scope's zone has at the start and end of the rollup's periods."""
    query = f"select distinct period_start from internal.{rollup.mart} where period_start is not null"
    starts = [start.replace(tzinfo=UTC) for (start,) in cursor.execute(query).fetchall()]
    instants = [*starts, *(start + rollup.period for start in starts)]
    return {(instant.astimezone(scope.zone).utcoffset() or timedelta()).total_seconds() for instant in instants}


def _floor_to_period(instant: datetime, rollup: Rollup) -> datetime:
    return instant - (instant - datetime.min) % rollup.period
