"""Compare the latest runs of each task or project with its earlier runs on the same surface.

A figure with a shift (see `shifts.py`) is compared with the baseline before that. Any other is tested once, on its last
runs, which is more sensitive and less certain. The reported values are medians.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from statistics import median, mode
from typing import Any, NamedTuple

import polars as pl
from polars import col

from runtally.analysis.rank_test import compute_p_value
from runtally.analysis.shifts import (
    CONFIRMATION_COUNT,
    LEVEL_WINDOW,
    MAX_BASELINE,
    MIN_ABRUPT_BASELINE,
    MIN_BASELINE,
    Shift,
    ShiftHistory,
    ShiftRule,
    find_accepted_index,
    find_shifts,
)
from runtally.metrics.aggregation import ENGINE
from runtally.store.alarm_log import AlarmHistory

REGRESSION, ACTIVITY_DROP = "regression", "activity_drop"  # The kinds of finding.

# The values of `Trend.status`.
REGRESSED = "regressed"
STEADY = "steady"
IMPROVED = "improved"
INSUFFICIENT_DATA = "not enough data"
LOWER_BOUNDS = "lower bounds"

_KEYS = ["subject", "subject_kind", "surface"]
# Rises in turns are found as well, so that the return from one is no drop.
_DROP_RULE, _RISE_RULE = ShiftRule(4, 4, is_decrease=True), ShiftRule(2, 2)

type Runs = dict[str, Any]  # The `_KEYS` of one subject and surface, and a list for each other column.


class TrendMetric(NamedTuple):
    label: str
    column: str
    unit: str
    is_lower_bound: pl.Expr
    max_p_value: float = 0.012  # The one-sided significance level.
    rule: ShiftRule = ShiftRule(min_ratio=1.3, min_abrupt_ratio=1.8)


_IS_MOSTLY_LOWER_BOUND = col("lower_bound_share") > 0.5
TREND_METRICS = [
    TrendMetric("tokens", "total_tokens", "tokens", _IS_MOSTLY_LOWER_BOUND),
    TrendMetric("cost", "cost_usd", "usd", _IS_MOSTLY_LOWER_BOUND | (col("unpriced_turns") > 0)),
    TrendMetric("output", "output_tokens", "tokens", _IS_MOSTLY_LOWER_BOUND, 0.005, ShiftRule(1.8, 2)),
    TrendMetric("turns", "turns", "turns", col("is_cut_short")),
    TrendMetric("duration", "duration_ms", "milliseconds", col("is_cut_short")),
    TrendMetric("tool errors", "tool_errors", "errors", col("is_cut_short"), 0.005, ShiftRule(1.3, None)),
    TrendMetric("cold start", "cold_start_context_total", "tokens", pl.lit(False), 0.005, ShiftRule(1.2, 1.8)),
]


@dataclass(frozen=True)
class RunShift:
    """A shift in one figure. Runs are given by their `row` in the argument of `compute_trends`."""

    column: str
    rows: Sequence[int]
    baseline_rows: Sequence[int]
    level: float
    baseline_level: float
    started_at: datetime
    confirmed_at: datetime
    last_at: datetime
    is_open: bool
    is_accepted: bool


@dataclass(frozen=True)
class Trend:
    """One metric of one subject and surface. The fields in `REGRESSION_COLUMNS` are also keys in `report.json`."""

    subject: str
    subject_kind: str
    surface: str | None
    figure: str
    unit: str
    status: str
    earlier_runs: int
    recent_runs: int
    left_out: int  # Runs that failed or were in an activity drop, or whose figure is unknown or a lower bound.
    earlier_median: float | None = None
    recent_median: float | None = None
    earlier_model: str | None = None
    recent_model: str | None = None
    is_certain: bool = False  # It has an open shift.


@dataclass(frozen=True)
class SubjectTrends:
    key: tuple[str, str, str | None]  # The values of `_KEYS`.
    name: str  # The task, or the project's repository.
    is_unattended: bool
    trends: list[Trend]  # In the order of `TREND_METRICS`.
    regressions: list[tuple[Trend, RunShift]]  # Each open or accepted shift, with its comparison to its own baseline.
    shifts: list[RunShift]  # Those of all metrics, including the ones that have ended.
    drops: list[RunShift]


def compute_trends(history: pl.DataFrame, alarms: AlarmHistory) -> list[SubjectTrends]:
    """Compare each subject that has a run in the window, or an open alarm."""
    flags = {f"{metric.column}_is_lower_bound": metric.is_lower_bound.fill_null(False) for metric in TREND_METRICS}
    columns = ["row", "at", "model", "cold_start_model", "activity", "is_comparable"]
    alarm_subjects = [event.subject for event in alarms.list_open_events()]
    has_usage = col("session").is_not_null() | col("total_tokens").is_not_null()
    # An attempt that succeeded without starting a session took no turn. It has no surface of its own.
    is_empty_attempt = ~has_usage & (col("source") == "run") & (col("outcome") == "succeeded")
    is_unattended = col("is_unattended").last().over(_KEYS)
    subjects = (
        history.lazy()
        .filter(has_usage | is_empty_attempt)
        .with_columns(
            **flags,
            surface=pl.when(has_usage).then("surface").otherwise(col("surface").forward_fill().over("subject")),
            activity=pl.when(is_empty_attempt).then(0).when(col("is_cut_short").ne_missing(True)).then("turns"),
            is_comparable=has_usage & col("turns").ne_missing(0),
        )
        .filter(
            (col("is_in_window") | col("name").is_in(alarm_subjects)).any().over(_KEYS),
            col("is_comparable").any().over(_KEYS),
            # An alarm can have begun at any time, so all runs of an unattended subject are needed.
            is_unattended | (col("row").rank(descending=True).over(_KEYS) <= LEVEL_WINDOW + MAX_BASELINE),
        )
        .group_by(_KEYS)
        .agg(
            col("name", "is_unattended").last(),
            col(*columns, "has_failed", *flags, *(metric.column for metric in TREND_METRICS)),
        )
        .sort(_KEYS)
        .collect(engine=ENGINE)
    )
    return [_compute_subject_trends(runs, alarms) for runs in subjects.iter_rows(named=True, buffer_size=1)]


def _compute_subject_trends(runs: Runs, alarms: AlarmHistory) -> SubjectTrends:
    key = (runs["subject"], runs["subject_kind"], runs["surface"])
    accepted_times = alarms.list_accepted_times(REGRESSION, key)
    drops = _find_drops(runs, alarms.list_accepted_times(ACTIVITY_DROP, key), accepted_times)
    dropped_rows = {row for drop in drops if not drop.is_accepted for row in drop.rows}
    subject = SubjectTrends(key, runs["name"], bool(runs["is_unattended"]), [], [], [], drops)
    indexes = [index for index, is_comparable in enumerate(runs["is_comparable"]) if is_comparable]
    for metric in TREND_METRICS:
        series = _Series(runs, metric, indexes, dropped_rows)
        trend = series.compare_latest_runs(range(len(series.values)))
        # With a person present, runs vary too much for an old baseline to hold, so only a current rise is examined.
        if trend.status != LOWER_BOUNDS and (subject.is_unattended or trend.status == REGRESSED):
            find_index = partial(find_accepted_index, times=series.times, accepted_times=accepted_times)
            history = find_shifts(series.values, [metric.rule], find_index, _get_min_baseline(runs))
            subject.shifts.extend(_to_run_shift(runs, metric.column, series.indexes, shift) for shift in history.shifts)
            trend = series.compare_with_history(history) if history.shifts else trend
            if shift := history.current_shift:
                subject.regressions.append((series.compare_shift(shift), subject.shifts[-1]))
        subject.trends.append(trend)
    return subject


def _find_drops(runs: Runs, accepted_drops: Sequence[datetime], accepted_rises: Sequence[datetime]) -> list[RunShift]:
    if not runs["is_unattended"]:
        return []
    values, has_failed = runs["activity"], runs["has_failed"]
    indexes = [index for index, value in enumerate(values) if value is not None and not has_failed[index]]
    times = [runs["at"][index] for index in indexes]
    history = find_shifts(
        [values[index] for index in indexes],
        [_DROP_RULE, _RISE_RULE],
        lambda shift: find_accepted_index(shift, times, accepted_drops if shift.rule.is_decrease else accepted_rises),
        _get_min_baseline(runs),
    )
    return [_to_run_shift(runs, "activity", indexes, shift) for shift in history.shifts if shift.rule.is_decrease]


def _get_min_baseline(runs: Runs) -> int:
    """A project's runs can be different jobs, so more of them are needed to show their spread."""
    return MIN_ABRUPT_BASELINE if runs["subject_kind"] == "task" else MIN_BASELINE


def _to_run_shift(runs: Runs, column: str, indexes: Sequence[int], shift: Shift) -> RunShift:
    """`indexes` maps an index in the shift's series to one in `runs`."""

    def select_values(name: str, series_indexes: Sequence[int]) -> list[Any]:
        return [runs[name][indexes[index]] for index in series_indexes]

    times = select_values("at", shift.indexes)
    return RunShift(
        column=column,
        rows=select_values("row", shift.indexes),
        baseline_rows=select_values("row", shift.baseline_indexes),
        level=median(select_values(column, shift.level_indexes)),
        baseline_level=median(select_values(column, shift.baseline_indexes)),
        started_at=times[0],
        confirmed_at=times[CONFIRMATION_COUNT - 1],
        last_at=times[-1],
        is_open=shift.is_open,
        is_accepted=shift.is_accepted,
    )


class _Series:
    """The valid values of one metric. `indexes` has the index in `runs` of each."""

    def __init__(self, runs: Runs, metric: TrendMetric, candidates: Sequence[int], dropped_rows: Collection[int]):
        values, is_lower_bound = runs[metric.column], runs[f"{metric.column}_is_lower_bound"]
        rows, has_failed, models = runs["row"], runs["has_failed"], runs["model"]
        indexes = [
            index
            for index in candidates
            if not (values[index] is None or is_lower_bound[index] or has_failed[index] or rows[index] in dropped_rows)
        ]
        if metric.label == "cold start" and indexes:  # Models tokenise the same prompt differently.
            models = runs["cold_start_model"]
            indexes = [index for index in indexes if models[index] == models[indexes[-1]]]
        self.metric, self.indexes, self._models = metric, indexes, models
        self.values: list[float] = [values[index] for index in indexes]
        self.times: list[datetime] = [runs["at"][index] for index in indexes]
        latest = candidates[-LEVEL_WINDOW - MAX_BASELINE :]
        # Up to 2 invalid values among the last `LEVEL_WINDOW` are replaced by the preceding runs, but by no older ones.
        self._first_recent_index = latest[-LEVEL_WINDOW - 2 :][0]
        lower_bound_count = sum(is_lower_bound[index] and values[index] is not None for index in latest)
        self._empty_trend = Trend(
            **{key: runs[key] for key in _KEYS},
            figure=metric.label,
            unit=metric.unit,
            status=LOWER_BOUNDS if 2 * lower_bound_count > len(latest) else INSUFFICIENT_DATA,
            earlier_runs=0,
            recent_runs=0,
            left_out=len(set(latest).difference(indexes[-len(latest) :])),
        )

    def compare_with_history(self, history: ShiftHistory) -> Trend:
        shift = history.shifts[-1]
        is_current = shift.is_open and self.indexes[-1] >= self._first_recent_index
        return self.compare_shift(shift) if is_current else self.compare_latest_runs(history.normal_indexes)

    def compare_shift(self, shift: Shift) -> Trend:
        trend = self._compare_medians(shift.baseline_indexes, shift.level_indexes)
        return replace(trend, status=REGRESSED, is_certain=True)

    def compare_latest_runs(self, positions: Sequence[int]) -> Trend:
        """Test the last values at `positions` against those before."""
        recent = [p for p in positions[-LEVEL_WINDOW:] if self.indexes[p] >= self._first_recent_index]
        earlier = positions[: len(positions) - len(recent)][-MAX_BASELINE:]
        if self._empty_trend.status == LOWER_BOUNDS or len(recent) < LEVEL_WINDOW or len(earlier) < MIN_BASELINE:
            return replace(self._empty_trend, earlier_runs=len(earlier), recent_runs=len(recent))
        earlier_values, recent_values = sorted(self.values[p] for p in earlier), [self.values[p] for p in recent]
        is_decrease = median(recent_values) < median(earlier_values)
        smaller, larger = sorted([median(earlier_values), median(recent_values)])
        has_changed = (
            larger > smaller * self.metric.rule.min_ratio
            and compute_p_value(earlier_values, recent_values, is_decrease) <= self.metric.max_p_value
        )
        status = (IMPROVED if is_decrease else REGRESSED) if has_changed else STEADY
        return replace(self._compare_medians(earlier, recent), status=status)

    def _compare_medians(self, earlier: Sequence[int], recent: Sequence[int]) -> Trend:
        return replace(
            self._empty_trend,
            earlier_runs=len(earlier),
            recent_runs=len(recent),
            earlier_median=median(self.values[position] for position in earlier),
            recent_median=median(self.values[position] for position in recent),
            earlier_model=mode(self._models[self.indexes[position]] for position in earlier),
            recent_model=mode(self._models[self.indexes[position]] for position in recent),
        )
