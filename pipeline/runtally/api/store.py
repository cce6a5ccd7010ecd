"""The library's interface: `open_store`, and the `Store` that it returns."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path

lazy import polars as pl
lazy from duckdb import DuckDBPyRelation

from runtally.api.read_operations import measure_kpis, measure_usage
from runtally.api.request import ReportRequest, add_input_paths, create_request
from runtally.api.stages import load_store
from runtally.api.usage_dimensions import parse_usage_dimensions
from runtally.config import Config
from runtally.config_discovery import find_config, find_store_config, reload_config
from runtally.errors import UserError
from runtally.load_result import LoadResult, log_input_problems
from runtally.metrics.dimensions import parse_dimensions
from runtally.store.layout import StoreLayout
from runtally.store.published_database import retry_on_corruption
lazy from runtally.api.export import export_store
lazy from runtally.api.user_query import connect_to_store, execute_user_query
lazy from runtally.store.parquet_export import ExportResult

type PathArgument = str | PathLike[str]
type PathArguments = PathArgument | Iterable[PathArgument]
type TimeArgument = str | date | None  # A `datetime` is a `date`.
type FilterArgument = str | Sequence[str] | None


def open_store(path: PathArgument | None = None, config: PathArgument | None = None) -> Store:
    """Return the store in the directory `path`, with the config file `config`. Nothing is written before `load`.

    Both default as `--data` and `--config` do. Raise UserError if `config` cannot be read or is invalid.
    """
    return Store(StoreLayout(None if path is None else Path(path)), None if config is None else Path(config))


class Store:
    """A runtally store. It keeps no file open between calls, and any thread may call its methods."""

    def __init__(self, layout: StoreLayout, config_file: Path | None) -> None:
        self._layout = layout
        self._config = find_config(config_file.expanduser().absolute(), layout) if config_file else None
        self._last_load: tuple[Config, LoadResult] | None = None

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self._layout.directory

    def load(self, paths: PathArguments | None = None) -> LoadResult:
        """Load what is new under `paths`, and update the database.

        With None, load the config's sources, or else the agents' default directories.
        """
        config = reload_config(self._config, self._layout) if self._config else find_config(None, self._layout)
        request = add_input_paths(create_request(self._layout, config), _parse_paths(paths))
        result = retry_on_corruption(self._layout, lambda: load_store(request))
        log_input_problems(result)
        self._last_load = config, result
        return result

    def get_usage(
        self,
        by: str | Sequence[str] = "day",
        *,
        paths: PathArguments | None = None,
        since: TimeArgument = None,
        until: TimeArgument = None,
        timezone: str | None = None,
        **filters: FilterArgument,
    ) -> pl.DataFrame:
        """Return the rows of `runtally usage`: requests, tokens and cost per combination of the dimensions `by`.

        They cover the whole store, or what was loaded from under `paths`.
        """
        dimensions = parse_usage_dimensions([by] if isinstance(by, str) else by, "by")
        request, load_result = self._create_request(paths, since, until, timezone, filters)
        return retry_on_corruption(self._layout, lambda: measure_usage(request, dimensions, load_result)).rows

    def get_kpis(
        self,
        by: str | Sequence[str] = (),
        *,
        paths: PathArguments | None = None,
        since: TimeArgument = None,
        until: TimeArgument = None,
        timezone: str | None = None,
        **filters: FilterArgument,
    ) -> pl.DataFrame:
        """Return the rows of `report.parquet`, or only the totals and the breakdowns `by`. No report is written."""
        dimensions = parse_dimensions([by] if isinstance(by, str) else by, "by")
        request, load_result = self._create_request(paths, since, until, timezone, filters)
        return retry_on_corruption(self._layout, lambda: measure_kpis(request, dimensions, load_result))

    def run_query(self, sql: str) -> pl.DataFrame:
        """Run `sql` as `runtally sql` does: read-only, and without access to other files."""

        def fetch_frame() -> pl.DataFrame:
            with connect_to_store(self._layout, self._get_read_config()) as connection:
                return execute_user_query(sql, lambda text: _fetch_frame(connection.sql(text)))

        return retry_on_corruption(self._layout, fetch_frame)

    def export_tables(self, directory: PathArgument) -> ExportResult:
        """Do what `runtally export --to directory` does, and return the files written, unchanged and removed."""
        config = self._get_read_config()
        return retry_on_corruption(self._layout, lambda: export_store(self._layout, config, Path(directory)))

    def _get_read_config(self) -> Config:
        config = self._last_load[0] if self._last_load else self._config
        return reload_config(config, self._layout) if config else find_store_config(None, self._layout)

    def _create_request(
        self,
        paths: PathArguments | None,
        since: TimeArgument,
        until: TimeArgument,
        timezone: str | None,
        filters: Mapping[str, FilterArgument],
    ) -> tuple[ReportRequest, LoadResult]:
        """Return the request, and the result of the last load, whose unreadable inputs make figures lower bounds."""
        request = create_request(
            self._layout,
            self._get_read_config(),
            since=None if since is None else str(since),
            until=None if until is None else str(until),
            timezone=timezone,
            filters=filters,
        )
        if paths is not None:
            request = add_input_paths(request, _parse_paths(paths))
        return request, self._last_load[1] if self._last_load else LoadResult()


def _parse_paths(paths: PathArguments | None) -> list[Path]:
    if paths is None:
        return []
    parsed = [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]
    if not parsed:  # Such as a glob that matched nothing, which must not mean the default directories.
        raise UserError("paths is empty: pass at least one file or directory, or None for the default")
    return parsed


def _fetch_frame(relation: DuckDBPyRelation | None) -> pl.DataFrame:
    return pl.DataFrame() if relation is None else relation.pl()  # A statement such as `set` has no result.
