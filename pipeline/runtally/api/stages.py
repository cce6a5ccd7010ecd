"""Run the pipeline's stages. `run_report` runs them all; the other functions run the first few."""

import logging
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

# Each stage is imported when it starts. Workers can be forked only before polars is imported or DuckDB is opened.
lazy from duckdb import DuckDBPyConnection

from runtally.api.request import ReportRequest
from runtally.capture.masking import mask_destination
from runtally.concurrency import import_in_background, run_concurrently
from runtally.config import Config
from runtally.errors import UserError
from runtally.lake.exclusions import may_hold_matches
from runtally.lake.manifest import Lake
from runtally.lake.tombstones import MASKED_PATH, TombstoneIndex
from runtally.lake.verification import read_lake
from runtally.load_result import LoadResult
from runtally.locations import get_default_store_directory
from runtally.metrics.dimensions import DIMENSIONS, list_report_dimensions
from runtally.store.database_stamp import select_latest_database
from runtally.store.layout import StoreLayout
from runtally.store.output_directory import check_output_directory, write_report_files
from runtally.store.published_database import Connector, connect_in_place, connect_to_copy
from runtally.text import format_path
lazy from runtally.analysis.analyse import run_analysis
lazy from runtally.analysis.checks import validate_checks
lazy from runtally.analysis.context import AnalysisContext
lazy from runtally.analysis.replay.result_cache import open_cached_replayer
lazy from runtally.api.batch_record import record_alarm_events, record_batch
lazy from runtally.api.isolated_report import isolate_inputs
lazy from runtally.api.results import ReportResult
lazy from runtally.connections import connect_with_macros, release_memory
lazy from runtally.lake.recovery import open_lake
lazy from runtally.lake.tables import MERGED_READS
lazy from runtally.lake.update_times import UpdateTimes
lazy from runtally.load.loader import load_inputs
lazy from runtally.load.scheduling import ProgressCallback
lazy from runtally.metrics.catalog import METRICS
lazy from runtally.metrics.kpi_table import KpiTable
lazy from runtally.metrics.measurements import Measurements
lazy from runtally.metrics.path_scope import apply_path_scope, has_history
lazy from runtally.metrics.population_reader import PopulationReader, prepare_connection
lazy from runtally.model.database import is_partial_update_preferable, update_database, update_partial_database
lazy from runtally.model.fingerprint import has_segments, is_reusable
lazy from runtally.report.build import build_report
lazy from runtally.report.database_tables import restore_report_tables, write_report_tables
lazy from runtally.report.input_summary import InputSummary, require_data
lazy from runtally.report.renderers.report_files import publish_report_files, render_report_files
lazy from runtally.sources import get_lake_tables
lazy from runtally.sources.ad_sdlc.review import Review, read_review
lazy from runtally.store.alarm_log import ALARM_EVENTS, AlarmHistory
lazy from runtally.store.batch_log import append_batch, read_batches

logger = logging.getLogger(__name__)

_MAX_CONNECT_ATTEMPTS = 3
_USAGE_STAGES = ("runtally.metrics.usage", "runtally.report.input_summary")
_LATER_STAGES = ("polars", "runtally.report.build", "runtally.report.renderers.report_files")


def run_report(
    request: ReportRequest,
    by: Sequence[str] = (),
    is_batch: bool = False,
    on_progress: ProgressCallback | None = None,
) -> ReportResult:
    """Load what is new and publish a report. A batch is also added to the batch log, and keeps a dated copy."""
    store, config, output_directory = request.store, request.config, request.output_directory
    if output_directory:
        check_output_directory(store, output_directory)
    review = read_review(request.review_file) if request.review_file else None
    with store.acquire_lock():
        # Open
        lake = open_lake(store, get_lake_tables)
        # Load
        load_result = _load_request(request, lake, on_progress)
        # Model
        with edit_database(store, lake, config, preload=_LATER_STAGES) as connection:
            # Measure
            validate_checks(config.checks)  # Not earlier: importing the metrics would prevent forking the workers.
            _check_missing_paths(request, connection, lake)
            measurements = _create_measurements(request, connection, lake, load_result, review)
            inputs = InputSummary(measurements, load_result)
            require_data(inputs)
            if is_isolated := bool(output_directory and request.scope.filters):
                inputs = isolate_inputs(inputs)
                measurements = inputs.measurements
            kpi_table = KpiTable(measurements.compute_kpis(METRICS.values(), list_report_dimensions(by)))
            release_memory(connection)
            # Analyse
            batches, alarms = read_batches(store), AlarmHistory(ALARM_EVENTS.read(store))
            context = AnalysisContext(measurements, kpi_table, config, inputs.load_result, batches, alarms, is_batch)
            with open_cached_replayer(connection, measurements, is_batch) as replayer:
                analysis = run_analysis(context, replayer)
            alarm_events, alarms = record_alarm_events(connection, analysis) if is_batch else ([], alarms)
            # Render
            report = build_report(analysis, inputs, alarms, "" if is_isolated else _format_store_option(store))
            files, _ = run_concurrently(
                lambda: render_report_files(report, store),
                lambda: None if output_directory else write_report_tables(connection, report),
            )
            # Publish: the database at the end of this block, and then the files.
            batch = record_batch(connection, request, analysis, report) if is_batch else None
        if output_directory:
            write_report_files(store, output_directory, files)
        else:
            publish_report_files(store, files, report.local_date if is_batch else None)
        if batch:
            ALARM_EVENTS.append(store, alarm_events)
            append_batch(store, batch)
    return ReportResult(report, load_result, files, batch)


def load_store(
    request: ReportRequest, on_progress: ProgressCallback | None = None, is_partial: bool = False
) -> LoadResult:
    """Open, load and model. With `is_partial`, only the marts that `usage` reads need to be current afterwards."""
    store, config = request.store, request.config
    with store.acquire_lock():
        lake = open_lake(store, get_lake_tables)
        load_result = _load_request(request, lake, on_progress)
        refresh_database(store, lake, config, is_partial)
        if request.missing_paths:
            with connect_while_locked(store, lake, config, connect_with_macros, is_partial) as connection:
                _check_missing_paths(request, connection, lake)
    return load_result


def refresh_database(store: StoreLayout, lake: Lake, config: Config, is_partial: bool = False) -> None:
    """Make the published database, or with `is_partial` the latest, current with `lake`. The caller holds the lock."""
    # Publishing removes a client's WAL, which other clients would replay or fail on.
    has_wal = store.database_wal.exists()
    if not has_wal and (latest := _find_database(store, lake, config, is_partial)) and has_segments(latest, lake):
        return
    if is_partial and not has_wal and is_partial_update_preferable(store, lake, config):
        update_partial_database(store, lake, config, preload=_USAGE_STAGES)
    else:
        with edit_database(store, lake, config):
            pass


def connect_to_database(
    store: StoreLayout, config: Config, connect: Connector, is_partial: bool = False
) -> DuckDBPyConnection:
    """Connect to read the database. This takes the lock only if it has to be completed, rebuilt or copied."""
    store.require_history()
    lake, _ = read_lake(store.lake)  # Refuses a newer format.
    if (layout := _find_database(store, lake, config, is_partial)) and (
        connection := connect_in_place(layout, connect)
    ):
        return connection
    with store.acquire_lock():
        return connect_while_locked(store, lake, config, connect, is_partial)


def connect_while_locked(
    store: StoreLayout, lake: Lake, config: Config, connect: Connector, is_partial: bool = False
) -> DuckDBPyConnection:
    """Connect to read the database, or a copy if another client uses it. The caller holds the lock."""
    for _ in range(_MAX_CONNECT_ATTEMPTS):
        if not (layout := _find_database(store, lake, config, is_partial)):
            recovered_lake = open_lake(store, get_lake_tables)
            if select_latest_database(store) is store:
                logger.info("rebuilding the database from the lake")
            refresh_database(layout := store, recovered_lake, config)
        if connection := connect_in_place(layout, connect) or connect_to_copy(layout, connect):
            return connection
    raise UserError(f"another program keeps writing to {store.database}: close it, or open the file read-only")


def _find_database(store: StoreLayout, lake: Lake, config: Config, is_partial: bool) -> StoreLayout | None:
    """Return the layout of the latest database if it can be read as it is. A partial one requires `is_partial`."""
    latest = select_latest_database(store)
    return latest if (is_partial or latest is store) and is_reusable(latest, lake, config.model_settings) else None


@contextmanager
def open_measurements(
    request: ReportRequest,
    load_result: LoadResult,
    review: Review | None = None,
    dimensions: Collection[str] = DIMENSIONS,
    is_partial: bool = False,
) -> Iterator[Measurements]:
    """Measure the database. Requests and tool calls have only `dimensions`.

    `load_result` names the unreadable inputs, which make figures lower bounds. With `is_partial`, the caller reads
    only what `usage` does.
    """
    store = request.store
    with (
        import_in_background(*_USAGE_STAGES),
        connect_to_database(store, request.config, connect_with_macros, is_partial) as connection,
    ):
        with nullcontext() if request.scope.paths is None else store.acquire_lock():
            lake, _ = read_lake(store.lake)
            _check_missing_paths(request, connection, lake)
            measurements = _create_measurements(request, connection, lake, load_result, review, dimensions)
        yield measurements


@contextmanager
def edit_database(
    store: StoreLayout, lake: Lake, config: Config, preload: Sequence[str] = ()
) -> Iterator[DuckDBPyConnection]:
    """Provide a writable connection with all tables, and publish on exit. The caller holds the store's lock."""
    with update_database(store, lake, config, preload) as connection:
        restore_report_tables(connection, store)
        yield connection


def _load_request(request: ReportRequest, lake: Lake, on_progress: ProgressCallback | None) -> LoadResult:
    store, config = request.store, request.config
    load_result = load_inputs(store, lake, request.roots, config, on_progress)
    if may_hold_matches(lake, config.exclude):
        config_option = f" --config {shlex.quote(config.path)}" if config.path not in (None, MASKED_PATH) else ""
        logger.warning(
            "the store holds data from before `exclude` matched it; to remove it, run: runtally forget --excluded%s%s",
            _format_store_option(store),
            config_option,
        )
    return load_result


def _create_measurements(
    request: ReportRequest,
    connection: DuckDBPyConnection,
    lake: Lake,
    load_result: LoadResult,
    review: Review | None,
    dimensions: Collection[str] = DIMENSIONS,
) -> Measurements:
    scope = request.scope
    prepare_connection(connection)
    if scope.paths is not None:
        earlier_defaults = lake.manifest.default_directories if request.covers_default_directories else ()
        paths = tuple(dict.fromkeys([*scope.paths, *earlier_defaults]))
        apply_path_scope(connection, lake, paths, list(map(format_path, request.store.list_record_directories())))
        mask_path = TombstoneIndex([], request.config.exclude).mask_path
        scope = replace(scope, paths=tuple(map(mask_path, paths)), named_paths=tuple(map(mask_path, scope.named_paths)))
    reader = PopulationReader(connection, scope, dimensions)
    config = request.config
    if config.discounts:
        _warn_of_unused_discounts(reader, config)
    return Measurements(
        reader,
        request.now,
        config.schedules,
        review,
        len(load_result.unreadable),
        has_discounts=bool(config.discounts),
        update_times=UpdateTimes.read_file(lake.directory) if lake.list_files(MERGED_READS.name) else None,
        machines=config.machines,
    )


def _warn_of_unused_discounts(reader: PopulationReader, config: Config) -> None:
    """A misspelt provider would otherwise leave its cost at list price without a sign."""
    providers = reader.run_query("billing_providers").to_series().to_list()
    for name in sorted(config.discounts.keys() - set(providers)) if providers else ():
        logger.warning("discounts.%s applies to no request; the providers are %s", name, ", ".join(providers))


def _check_missing_paths(request: ReportRequest, connection: DuckDBPyConnection, lake: Lake) -> None:
    """A path that no longer exists is valid if something was loaded from it. Otherwise it is probably mistyped."""
    for path in map(format_path, request.missing_paths):
        if not has_history(connection, lake, path):
            raise UserError(f"no such file or directory: {mask_destination(path)}")
        logger.warning("%s no longer exists; reporting the data previously loaded from it", path)


def _format_store_option(store: StoreLayout) -> str:
    is_default = store.given_directory == get_default_store_directory().expanduser().resolve()
    return "" if is_default else f" --data {shlex.quote(str(store.given_directory))}"
