"""Operations that read the published database, and load nothing."""

import logging
from collections.abc import Sequence
from dataclasses import replace

lazy import polars as pl

from runtally.api.request import ReportRequest
from runtally.api.stages import open_measurements
from runtally.api.stored_names import LAST_SESSION
from runtally.api.usage_dimensions import allows_partial_database
from runtally.errors import UserError
from runtally.load_result import LoadResult
from runtally.metrics.dimensions import list_report_dimensions
lazy from runtally.api.results import SessionResult
lazy from runtally.metrics.catalog import METRICS
lazy from runtally.metrics.usage import BLOCK_DIMENSIONS, UsageTable, compute_usage
lazy from runtally.report.input_summary import InputSummary, log_warnings, require_data, require_input
lazy from runtally.report.session_detail import build_session_details
lazy from runtally.sources.ad_sdlc.review import read_review

logger = logging.getLogger(__name__)

_USAGE_POPULATIONS = ("spend", "sessions", "task_runs", "attempts")  # Those that a partial database has.
_SESSION_DIMENSIONS = ("model", "task", "tool", "subagent_type", "skill")


def measure_usage(request: ReportRequest, by: Sequence[str], load_result: LoadResult) -> UsageTable:
    """Return requests, tokens and cost for each combination of the dimensions in `by`."""
    dimensions = [*by, *BLOCK_DIMENSIONS] if "block" in by else by
    with open_measurements(request, load_result, None, dimensions, allows_partial_database(by)) as measurements:
        measurements.counted_populations = _USAGE_POPULATIONS
        require_data(inputs := InputSummary(measurements, load_result))
        if "block" in by and not {"person", "machine"} & set(by):  # Each account has its own blocks.
            has_people = request.config.people or measurements.get_population("spend")["person"].count()
            by = [*by, "person" if has_people else "machine"]
        usage = compute_usage(measurements, by)
        log_warnings(inputs)
    if usage.has_unassigned_gap:
        logger.warning("the total is a lower bound: work that left no record belongs to none of these rows")
    return usage


def measure_kpis(request: ReportRequest, by: Sequence[str], load_result: LoadResult) -> pl.DataFrame:
    """Return the KPI rows of a report: the totals, and the breakdowns in `by` or else all default ones."""
    review = read_review(request.review_file) if request.review_file else None
    with open_measurements(request, load_result, review) as measurements:
        require_data(inputs := InputSummary(measurements, load_result))
        kpis = measurements.compute_kpis(METRICS.values(), by or list_report_dimensions())
        log_warnings(inputs)
    return kpis


def describe_session(request: ReportRequest, prefix: str, with_kpis: bool) -> SessionResult:
    """Describe the one session whose id starts with `prefix`, or the most recently active if that is `LAST_SESSION`.

    Without `with_kpis`, the KPI frame is empty.
    """
    with open_measurements(request, LoadResult()) as measurements:
        if prefix == LAST_SESSION:
            session_ids = measurements.reader.run_query("last_session_id", keyword=prefix)["session_id"].to_list()
        else:
            session_ids = [measurements.reader.resolve_session_id(prefix) or ""]
        if not (details := session_ids and build_session_details(measurements.reader, session_ids)):
            require_input(InputSummary(measurements, LoadResult()))
            problem = f"no session's id starts with {prefix!r}" if session_ids else "the store has no session"
            raise UserError(f"{problem}; `runtally usage --by session` loads new logs and lists their sessions")
        row = measurements.reader.query_sessions("sessions", session_ids).row(0, named=True)
        if not with_kpis:
            return SessionResult(details[0], row, pl.DataFrame())
        session = replace(measurements, schedules=()).with_scope(filters={"session": tuple(session_ids)})
        kpis = session.compute_kpis(METRICS.values(), _SESSION_DIMENSIONS)
    return SessionResult(details[0], row, kpis.filter(pl.col("sample") > 0))
