"""Fetch the members of a population that are in scope. DuckDB applies the paths, the time window and the filters."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
from duckdb import DuckDBPyConnection
from polars import col

from runtally.connections import create_cursor, create_isolated_cursor, quote_literal
from runtally.errors import UserError
from runtally.metrics.compact_frames import to_compact_frame
from runtally.metrics.dimensions import DIMENSIONS, Filters, get_filter
from runtally.metrics.populations import ROLLUPS
from runtally.metrics.rollups import ContextTable, build_aligned_rollup, build_range_condition
from runtally.metrics.scope import Scope
from runtally.queries import fetch_frame, fetch_rows, read_query, to_frame

type Tables = Mapping[str, pl.DataFrame]

_PATH_CONDITION = "has_copy_in_scope(members.read_id, members.read_ids)"
_LARGE_ROW_COUNT = 300_000
_CONTEXT_COLUMNS = ("context_id", "thread_id", "provider", "speed", "is_sidechain")  # Needed beside the dimensions.


def prepare_connection(connection: DuckDBPyConnection) -> None:
    """Define the macros and tables that population queries use. The scope is the whole store until it is narrowed."""
    context_columns = ", ".join(map(quote_literal, [*DIMENSIONS, *_CONTEXT_COLUMNS]))
    connection.execute(f"""
        {read_query("macros")}
        {read_query("scope/whole_store")}
        create table shadowed_sessions as {read_query("dimensions/shadowed_sessions")};
        create view session_dimensions as {read_query("dimensions/sessions")};
        create view context_dimensions as
        select columns(lambda name: name in ({context_columns})) from ({read_query("dimensions/contexts")})
    """)


def to_local_time(column: str, zone: ZoneInfo) -> pl.Expr:
    return col(column).dt.replace_time_zone("UTC").dt.convert_time_zone(zone.key)


class PopulationReader:
    """Reads populations under one scope, from a connection that `prepare_connection` has set up."""

    def __init__(
        self,
        connection: DuckDBPyConnection,
        scope: Scope,
        dimensions: Collection[str] = DIMENSIONS,
        contexts: ContextTable | None = None,
    ) -> None:
        self.connection, self.scope, self._contexts = connection, scope, contexts or ContextTable(connection)
        self._dimensions = dimensions  # The rollups are large, so they are fetched with only these.
        self.undated_counts: dict[str, int] = {}  # By population, the members that the window left out as undated.
        self._frames: dict[str, pl.DataFrame] = {}

    def with_scope(self, **changes: Any) -> PopulationReader:
        """Return a reader of the same paths under another window or other filters."""
        scope = replace(self.scope, **changes)
        return (
            self if scope == self.scope else PopulationReader(self.connection, scope, self._dimensions, self._contexts)
        )

    def with_dimensions(self, dimensions: Collection[str]) -> PopulationReader:
        """Return a reader of the same scope whose rollups have `dimensions`."""
        return PopulationReader(self.connection, self.scope, dimensions, self._contexts)

    def get_population(self, name: str) -> pl.DataFrame:
        """Return the members in scope, with each one's UTC time as `at` and its day in the scope's zone as `day`."""
        if name not in self._frames:
            self._frames[name] = self.fetch_population(name)
        return self._frames[name]

    def open_cursor(self, tables: Tables | None = None, is_filtered: bool = False) -> DuckDBPyConnection:
        """Return a cursor that has `tables`, and obeys the scope's isolation unless the query `is_filtered`."""
        isolation = self.scope.isolation
        is_isolated = isolation and not (is_filtered and self.scope.filters == isolation)
        cursor = (create_isolated_cursor if is_isolated else create_cursor)(self.connection)
        for name, frame in (tables or {}).items():
            cursor.register(name, frame)
        return cursor

    @cached_property
    def is_store_large(self) -> bool:
        with create_cursor(self.connection) as cursor:
            return bool(cursor.execute(f"select count(*) > {_LARGE_ROW_COUNT} from spend").fetchall()[0][0])

    def list_columns(self, population: str) -> list[str]:
        with create_cursor(self.connection) as cursor:
            return cursor.sql(read_query(f"populations/{population}")).columns

    def run_query(self, name: str, /, tables: Tables | None = None, **parameters: object) -> pl.DataFrame:
        """Run `sql/queries/<name>.sql`, to which neither the window nor the filters apply. It can read `tables`."""
        with self.open_cursor(tables) as cursor:
            return fetch_frame(cursor, name, **parameters)

    def query_sessions(self, name: str, session_ids: Iterable[str]) -> pl.DataFrame:
        """Run `sql/queries/session_detail/<name>.sql`, which covers the whole of each session in `session_ids`."""
        selected_sessions = pl.DataFrame({"session_id": session_ids}, {"session_id": pl.String})
        return self.run_query(f"session_detail/{name}", {"selected_sessions": selected_sessions})

    def flag_members(self, name: str, columns: Sequence[str], tables: Tables, **parameters: object) -> pl.DataFrame:
        """Return `columns` of all rows of a query that has a population's columns, and whether each `is_in_scope`."""
        with self.open_cursor(tables) as cursor:
            rows = cursor.sql(read_query(name), params=parameters).set_alias("members")
            conditions = (
                _PATH_CONDITION,
                self.build_filter_condition(rows.columns),
                build_range_condition('"at"', self.scope.naive_since, self.scope.naive_until),
            )
            selected = ", ".join(f'"{column}"' for column in columns)
            return to_frame(rows.select(f"{selected}, {' and '.join(conditions)} as is_in_scope"))

    def run_filtered_query(self, name: str, /, **parameters: object) -> pl.DataFrame:
        """Run `sql/queries/<name>.sql`, and keep the rows that match the filters."""
        with self.open_cursor(is_filtered=True) as cursor:
            rows = cursor.sql(read_query(name), params=parameters)
            return to_frame(rows.filter(self.build_filter_condition(rows.columns)))

    def aggregate_population(self, population: str, name: str, /, **parameters: object) -> pl.DataFrame:
        """Run `sql/queries/<name>.sql` on `members`: those of `population` that match the paths and the filters."""
        conditions = f"{_PATH_CONDITION} and {self.build_filter_condition(self.list_columns(population))}"
        members = f"from ({read_query(f'populations/{population}')}) as members where {conditions}"
        query = f"with members as ({members}) from ({read_query(name)})"
        with create_cursor(self.connection) as cursor:
            return to_frame(cursor.sql(query, params=parameters))

    def filter_frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return the rows of `frame` that match the filters."""
        if self.scope.filters:
            with create_cursor(self.connection) as cursor:
                frame = cursor.from_arrow(frame.to_arrow()).filter(self.build_filter_condition(frame.columns)).pl()
        return frame

    def add_day_column(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(day=to_local_time("at", self.scope.zone).dt.date())

    def match_values(self, dimension: str, values: Sequence[str], expected: str) -> list[str]:
        """Return those of `values` that a filter on `dimension` with the value `expected` would keep."""
        condition = _build_match_condition(dimension, "value", expected)
        query = f"select value from unnest($1::varchar[]) as _(value) where {condition}"
        return [value for (value,) in self.connection.execute(query, [list(values)]).fetchall()]

    def resolve_session_id(self, prefix: str) -> str | None:
        """Return the one session id that starts with `prefix`, or None. Raise UserError if there are several."""
        with create_cursor(self.connection) as cursor:
            ids: list[str] = [id for (id,) in fetch_rows(cursor, "session_ids_by_prefix", prefix=prefix.strip())]
        if len(ids) > 1 and ids[0].lower() != prefix.strip().lower():
            raise UserError(f"{prefix!r} matches several sessions, such as {', '.join(ids)}")
        return next(iter(ids), None)

    def fetch_population(self, name: str) -> pl.DataFrame:
        """Return what `get_population` does, without caching it."""
        since, until = self.scope.naive_since, self.scope.naive_until
        query, rollup = read_query(f"populations/{name}"), ROLLUPS.get(name)
        window_condition = f'({build_range_condition('"at"', since, until)} or "at" is null)'
        filter_condition = self.build_filter_condition(self.list_columns(name) if self.scope.filters else ())
        excluded_columns, context_columns = {"read_id", "read_ids"}, self._contexts.columns if rollup else []
        with self.open_cursor(is_filtered=True) as cursor:
            if rollup:
                if rows := build_aligned_rollup(cursor, rollup, self.scope):
                    query = f"with {rollup.mart} as ({rows}) from ({query})"
                    window_condition = "true"  # A row's time can precede the window that its members are in.
                unused_dimensions = DIMENSIONS.keys() - {*self._dimensions, *self.scope.filters}
                excluded_columns.update(unused_dimensions, context_columns)
                context_columns = [name for name in context_columns if name not in unused_dimensions]
            frame = to_compact_frame(
                cursor.sql(f"""
                    select columns(lambda name: name not in ({", ".join(map(quote_literal, excluded_columns))}))
                    from ({query}) as members where {_PATH_CONDITION} and {window_condition} and {filter_condition}
                """),
                is_categorical=bool(rollup),
            )
        if rollup:
            frame = self._contexts.add_columns(frame, context_columns)
        if self.scope.has_window:
            undated = frame.filter(col("at").is_null())
            if name == "spend":  # An undated summary is counted as a session or an attempt.
                name, undated = "requests", undated.filter(is_summary=False)
            self.undated_counts[name] = int(undated["member_count"].sum()) if rollup else len(undated)
            frame = frame.drop_nulls("at")
        return self.add_day_column(frame)

    def build_filter_condition(self, columns: Sequence[str]) -> str:
        """Rows match no filter on a dimension that is not among their `columns`."""
        conditions = ["true"]
        for dimension, values in self._resolved_filters.items():
            matches = [
                _build_match_condition(dimension, f"coalesce(\"{column}\"::varchar, 'unknown')", value)
                for column in (dimension, *get_filter(dimension).other_columns)
                if column in columns
                for value in values
            ]
            conditions.append(f"({' or '.join(matches) or 'false'})")
        return " and ".join(conditions)

    @cached_property
    def _resolved_filters(self) -> Filters:
        filters = dict(self.scope.filters)
        if "session" in filters:
            filters["session"] = tuple(self.resolve_session_id(prefix) or prefix for prefix in filters["session"])
        return filters


def _build_match_condition(dimension: str, expression: str, expected: str) -> str:
    return f"{get_filter(dimension).matcher}({expression}, {quote_literal(expected.strip())})"
