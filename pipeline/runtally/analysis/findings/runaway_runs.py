"""Detect a run far above the median of its task or project."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from typing import Any

import polars as pl
from polars import col

from runtally.analysis.context import BASELINE_PERIOD, AnalysisContext
from runtally.analysis.findings.finding import Detection
from runtally.analysis.outliers import (
    MIN_OUTLIER_BASELINE,
    UNIT_COLUMNS,
    UNITS_PER_DOLLAR,
    find_exceeded_baseline,
    is_periodic,
)
from runtally.analysis.shifts import MAX_BASELINE
from runtally.analysis.trends import RunShift

KIND = "runaway_run"
MIN_RUN_RATIO = 4.5
_MIN_EXCESS_USD = {"task": 0.05, "project": 5.0}

type Run = dict[str, Any]


class RunawayRuns(Detection, frozen=True, kw_only=True):
    """`day`, `value` and `baseline_median` describe the largest of the runs."""

    day: date
    unit: str  # `usd`, or `tokens` for runs that are not fully priced.
    value: float
    baseline_median: float
    is_task: bool
    run_count: int


def find_runaway_runs(context: AnalysisContext) -> Iterator[RunawayRuns]:
    reported_sessions: set[str] = set()
    is_unpriced = col("cost_usd").is_null() | (col("unpriced_turns") > 0)
    for unit, column in UNIT_COLUMNS.items():
        completed_value = pl.when(~col("has_failed")).then(column)  # A failed run may have ended early.
        earlier_minimum = completed_value.cum_min().forward_fill().shift().over("subject")
        runs = context.compared_runs.filter(col(column) > 0).select(
            *("row", "at", "day", "subject", "subject_kind", "name", "has_failed"),
            session=pl.coalesce("session", "run_id"),
            value=column,
            is_candidate=(col(column) >= MIN_RUN_RATIO * earlier_minimum) & (is_unpriced | (unit == "usd")),
            is_recent=col("at") >= context.recent_since,
            has_alarm=col("name").is_in(context.list_open_subjects(KIND)),
        )
        is_examined = col("is_candidate") & (col("is_recent") | col("has_alarm"))
        for subject_runs in runs.filter(is_examined.any().over("subject")).partition_by("subject"):
            if detection := _find_subject_runaways(context, subject_runs, unit, reported_sessions):
                reported_sessions.update(detection.sessions)
                yield detection


def _find_subject_runaways(
    context: AnalysisContext, frame: pl.DataFrame, unit: str, skipped_sessions: Collection[str]
) -> RunawayRuns | None:
    key, subject_kind = (frame["subject"][0], unit), frame["subject_kind"][0]
    # The runs of an open alarm are examined however old they are, so that they do not enter its baseline.
    open_since = context.alarms.get_open_since(KIND, key) or date.max
    is_examined = col("is_recent") | (col("day") >= open_since)
    frame = frame.with_columns(is_examined=is_examined)
    if not len(examined_indexes := frame["is_examined"].arg_true()):
        return None
    shifts = [
        shift
        for subject in context.subject_trends
        if subject.is_unattended and subject.key[:2] == (key[0], subject_kind)
        for shift in (*subject.shifts, *subject.drops)
        if shift.column in (UNIT_COLUMNS[unit], "activity")
    ]
    # Runs are compared within one level: that of a shift, or else the normal one.
    runs_by_level = defaultdict(list)
    for run in frame.slice(0 if shifts else max(examined_indexes[0] - 2 * MAX_BASELINE, 0)).iter_rows(named=True):
        runs_by_level[_get_level(run["row"], shifts)].append(run)
    min_excess = _MIN_EXCESS_USD[subject_kind] * UNITS_PER_DOLLAR[unit]
    first_day = frame["day"][examined_indexes[0]] - BASELINE_PERIOD
    earlier_runs = frame.filter(col("day").is_between(first_day, open_since, closed="left"))
    daily_maxima = earlier_runs.group_by("day").agg(col("value").max()).rows()
    runaways = [
        (run, baseline_median)
        for level, runs in runs_by_level.items()
        for run, baseline_median in _list_outliers(runs, is_shifted=bool(level))
        if run["value"] - baseline_median >= min_excess
        and run["session"] not in skipped_sessions
        and not is_periodic(run["day"], run["value"], daily_maxima)
    ]
    if not runaways:
        return None
    runaways.sort(key=lambda runaway: (-runaway[0]["value"], runaway[0]["row"]))
    (largest, largest_median), times = runaways[0], [run["at"] for run, _ in runaways]
    is_task = subject_kind == "task"
    return RunawayRuns(
        subject=frame["name"][-1],
        key=key,
        since=context.to_local_day(min(times)),
        usd=sum(run["value"] - baseline_median for run, baseline_median in runaways) if unit == "usd" else None,
        sessions=tuple(run["session"] for run, _ in runaways),
        is_alarm=context.is_in_alarm_period(max(times)) or (is_task and max(times) == frame["at"][-1]),
        magnitude=largest["value"] / largest_median,
        occurred_at=max(times),
        last_seen_at=max(times),
        day=largest["day"],
        unit=unit,
        value=largest["value"],
        baseline_median=largest_median,
        is_task=is_task,
        run_count=len(runaways),
    )


def _get_level(row: int, shifts: Sequence[RunShift]) -> tuple[int, ...]:
    """Return the first row of each shift that holds at `row`."""
    return tuple(
        shift.rows[0]
        for shift in shifts
        if shift.rows[0] <= row and (shift.is_open or shift.is_accepted or row <= shift.rows[-1])
    )


def _list_outliers(runs: Sequence[Run], is_shifted: bool) -> Iterator[tuple[Run, float]]:
    """Yield each outlier with its baseline's median. The first runs of a shift are their own baseline."""
    baseline: list[float] = []
    first_values = [run["value"] for run in runs[:MIN_OUTLIER_BASELINE]] if is_shifted else []
    for run in runs:
        values = max(baseline[-MAX_BASELINE:], first_values, key=len)
        is_tested = run["is_candidate"] and run["is_examined"]
        if is_tested and (baseline_median := find_exceeded_baseline(run["value"], values, MIN_RUN_RATIO)):
            yield run, baseline_median
        elif not run["has_failed"]:
            baseline.append(run["value"])
