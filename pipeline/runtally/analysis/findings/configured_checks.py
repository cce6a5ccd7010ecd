"""Detect violations of the checks in the config that no other rule reports."""

import logging
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

import polars as pl
from msgspec.structs import astuple
from polars import col

from runtally.analysis.context import AnalysisContext
from runtally.analysis.findings.finding import Detection
from runtally.analysis.findings.missing_runs import find_missed_runs
from runtally.config import Limit
from runtally.metrics.catalog import METRICS
from runtally.metrics.dimensions import PERIODS, list_report_dimensions
from runtally.metrics.kpi_table import UNKNOWN, Figure, KpiTable
from runtally.metrics.schedules import NOT_CAPTURED
from runtally.times import get_midnight, get_period_start, parse_duration

logger = logging.getLogger(__name__)

type ViolationType = Literal["above_max", "below_min", "unknown", "too_many_missing", "no_breakdown", "no_segment"]


class CheckViolation(Detection, frozen=True, kw_only=True):
    is_alarm: bool = True


class LimitViolation(CheckViolation, frozen=True, kw_only=True):
    limit: Limit
    type: ViolationType
    segment: str | None
    figure: Figure
    value: float | None  # The figure's value or mean, as `limit.of` says.
    tasks: tuple[str, ...]  # For a limit on failed runs or on an outcome, up to five tasks that had such runs.


class NoNewData(CheckViolation, frozen=True, kw_only=True):
    max_age: str  # As the config has it.
    newest_at: datetime | None


class UncapturedRuns(CheckViolation, frozen=True, kw_only=True):
    run_count: int


def find_check_violations(context: AnalysisContext) -> Iterator[CheckViolation]:
    for limit in context.config.checks.limits:
        yield from _check_limit(context, limit)
    yield from _check_data_age(context)
    if uncaptured := list(check_captured_runs(context)):
        reported_tasks = {detection.subject for detection in find_missed_runs(context)}
        yield from (violation for violation in uncaptured if violation.subject not in reported_tasks)


def check_captured_runs(context: AnalysisContext) -> Iterator[UncapturedRuns]:
    if context.config.checks.not_captured:
        missed_runs = context.measurements.due_runs.filter(status=NOT_CAPTURED)
        for task, times in missed_runs.group_by("task").agg(col("at").sort()).sort("task").rows():
            yield UncapturedRuns(
                subject=task,
                key=("not_captured", task),
                since=context.to_local_day(times[0]),
                occurred_at=times[-1],
                last_seen_at=times[-1],
                run_count=len(times),
            )


def _check_data_age(context: AnalysisContext) -> Iterator[NoNewData]:
    if max_age := context.config.checks.no_new_data_for:
        # A stream carries no time, so its age is that of its load.
        load_times = context.runs.filter(col("at").is_null())["loaded_at"].drop_nulls().to_list()
        newest_at = max(filter(None, [context.newest_at, *load_times]), default=None)
        if not newest_at or context.now - newest_at > parse_duration(max_age, "checks.no_new_data_for"):
            yield NoNewData(
                subject="no new data",
                key=("no_new_data",),
                since=context.to_local_day(newest_at or context.now),
                occurred_at=newest_at,
                last_seen_at=newest_at,
                max_age=max_age,
                newest_at=newest_at,
            )


def _check_limit(context: AnalysisContext, limit: Limit) -> Iterator[LimitViolation]:
    kpi_table = _measure_limit(context, limit)
    figures = kpi_table.get_breakdown(limit.dimension, limit.metric)
    reader = context.measurements.reader
    segments = reader.match_values(limit.dimension, list(figures), limit.segment) if limit.segment else []
    if limit.segment and not segments and reader.scope.isolation:  # It can name something outside the filters.
        return
    if not figures and kpi_table.overall[limit.metric].sample:
        yield _build_violation(context, limit, "no_breakdown")
    if limit.segment:
        figures = {segment: figures[segment] for segment in segments}
        if not figures and limit.min is not None:
            yield _build_violation(context, limit, "no_segment", limit.segment)
        elif not figures and limit.dimension != "outcome":  # It is normal for no run to have a given outcome.
            logger.warning(
                "%s has no %s %s, so its limit was not checked", limit.metric, limit.dimension, limit.segment
            )
    for segment, figure in figures.items():
        value = _get_limited_value(limit, figure)
        violations: dict[ViolationType, bool] = {
            "unknown": value is None and limit.min is not None,  # It does not show that `min` was reached.
            "above_max": value is not None and limit.max is not None and value > limit.max,
            "below_min": value is not None and limit.min is not None and value < limit.min,
            "too_many_missing": limit.max_missing_share is not None
            and figure.missing > limit.max_missing_share * figure.sample,
        }
        for type in filter(violations.get, violations):
            yield _build_violation(context, limit, type, segment, figure)


def _measure_limit(context: AnalysisContext, limit: Limit) -> KpiTable:
    measurements, scope = context.measurements, context.measurements.scope
    if limit.dimension in PERIODS and scope.since:  # A period is checked whole, whatever the window.
        first_day = get_period_start(limit.dimension, scope.since.astimezone(scope.zone).date())
        measurements = measurements.with_scope(since=get_midnight(first_day, scope.zone))
    if measurements is context.measurements and limit.dimension in ("all", *list_report_dimensions()):
        return context.kpi_table
    return KpiTable(measurements.compute_kpis([METRICS[limit.metric]], [limit.dimension]))


def _get_limited_value(limit: Limit, figure: Figure) -> float | None:
    is_averaged = limit.of == "mean" and METRICS[limit.metric].kind == "total"
    return figure.value and figure.value / figure.denominator if is_averaged else figure.value


def _build_violation(
    context: AnalysisContext, limit: Limit, type: ViolationType, segment: str | None = None, figure: Figure = UNKNOWN
) -> LimitViolation:
    value = _get_limited_value(limit, figure)
    return LimitViolation(
        subject=segment if segment and limit.dimension != "all" else limit.metric,
        key=("limit", *astuple(limit), segment, type),
        since=context.report_day,
        magnitude=max(value / limit.max, 1) if value and limit.max else 1,
        limit=limit,
        type=type,
        segment=segment,
        figure=figure,
        value=value,
        tasks=_list_affected_tasks(context, limit, segment),
    )


def _list_affected_tasks(context: AnalysisContext, limit: Limit, segment: str | None) -> tuple[str, ...]:
    runs = context.runs.filter("is_in_window", is_counted_run(limit, segment), limit.dimension != "task")
    return tuple(runs["name"].unique().sort().head(5))


def is_counted_run(limit: Limit, segment: str | None) -> pl.Expr:
    """Select the runs that a limit on an outcome or on failed runs counts. Any other limit selects none."""
    if limit.dimension == "outcome":
        return col("outcome") == (segment or "")
    if limit.metric != "task_runs.failed":
        return pl.lit(False)
    return col("has_failed") & (col("task") == (segment or "") if limit.dimension == "task" else True)
