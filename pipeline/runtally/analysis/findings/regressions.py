"""Detect tasks and projects that have regressed or do far less than usual, and cold starts that grew with a version."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

import polars as pl
from polars import col

from runtally.analysis.cold_starts import ColdStartSplit, parse_split, split_cold_start_changes
from runtally.analysis.context import MIN_ROUTINE_DAYS, RECENT_PERIOD, AnalysisContext
from runtally.analysis.findings.finding import Detection
from runtally.analysis.shifts import LEVEL_WINDOW, MAX_BASELINE
from runtally.analysis.trends import ACTIVITY_DROP, REGRESSION, RunShift, SubjectTrends, Trend
from runtally.metrics.usage_metrics import COST_CAUSES

_MAX_COLD_START_FINDINGS = 3
_MIN_LATER_RUNS = 5


class ShiftedRuns(Detection, frozen=True, kw_only=True):
    shifts: Sequence[RunShift]


class Regression(ShiftedRuns, frozen=True, kw_only=True):
    trends: tuple[Trend, ...]  # The figures that regressed, in the order of `shifts`.
    largest_cause: tuple[str, float] | None  # The key in `COST_CAUSES` that grew most, and by how many dollars a run.
    cold_start_split: ColdStartSplit | None = None  # If the cold start regressed, and the logs list its items.


class ActivityDrop(ShiftedRuns, frozen=True, kw_only=True):
    median_turns: float
    baseline_median_turns: float
    run_count: int


class ColdStartGrowth(Detection, frozen=True, kw_only=True):
    surface: str | None
    model: str | None
    version: str | None
    previous_version: str | None
    median_tokens: float
    previous_median_tokens: float
    run_count: int
    previous_run_count: int
    split: ColdStartSplit | None = None


def find_regressions(context: AnalysisContext) -> Iterator[Regression]:
    for subject in context.subject_trends:
        regressions = [pair for pair in subject.regressions if _is_reported(context, REGRESSION, subject, pair[1])]
        if not (regressions := [pair for pair in regressions if pair[1].is_open] or regressions):
            continue
        trends, shifts = zip(*regressions, strict=True)
        rows = shifts[0].rows
        growth = _compute_cost_growth(context.runs[list(shifts[0].baseline_rows)], context.runs[list(rows)])
        extra_usd = growth.pop("cost", 0)
        yield Regression(
            usd=extra_usd * len(rows) if extra_usd > 0 else None,
            magnitude=max(shift.level / shift.baseline_level if shift.baseline_level else 1 for shift in shifts),
            trends=trends,
            cold_start_split=_split_cold_start_shift(context, shifts),
            largest_cause=max(growth.items(), key=lambda item: item[1], default=None) if extra_usd > 0 else None,
            **_summarise_shifts(context, subject, shifts),
        )


def _split_cold_start_shift(context: AnalysisContext, shifts: Sequence[RunShift]) -> ColdStartSplit | None:
    comparisons = [
        (context.runs[list(shift.baseline_rows)], context.runs[list(shift.rows[-LEVEL_WINDOW:])])
        for shift in shifts
        if shift.column == "cold_start_context_total"
    ]
    return next(iter(split_cold_start_changes(context.measurements.reader, comparisons[-1:])), None)


def find_activity_drops(context: AnalysisContext) -> Iterator[ActivityDrop]:
    for subject in context.subject_trends:
        for drop in subject.drops[-1:]:
            if _is_reported(context, ACTIVITY_DROP, subject, drop):
                yield ActivityDrop(
                    magnitude=(drop.baseline_level + 2) / (drop.level + 2),  # One turn fewer is not clearly worse.
                    run_count=len(drop.rows),
                    median_turns=drop.level,
                    baseline_median_turns=drop.baseline_level,
                    **_summarise_shifts(context, subject, [drop]),
                )


def _is_reported(context: AnalysisContext, kind: str, subject: SubjectTrends, shift: RunShift) -> bool:
    if shift.is_open and _is_outdated(context, subject, shift):
        return bool(context.alarms.get_open_since(kind, subject.key))  # For the batch that closes its alarm.
    if shift.is_open and subject.is_unattended:
        return context.is_active(shift.last_at, kind, subject.key)
    return (shift.is_open or shift.is_accepted) and shift.last_at >= context.recent_since


def _is_outdated(context: AnalysisContext, subject: SubjectTrends, shift: RunShift) -> bool:
    """Return whether the subject has gone on with runs that the shift's series omits, as on another surface."""
    is_later = col("is_unattended") & ~col("has_failed") & (col("at") > shift.last_at)
    later_times = context.compared_runs.filter(is_later, subject=subject.key[0])["at"]
    return len(later_times) >= _MIN_LATER_RUNS and bool(later_times[-1] - shift.last_at > RECENT_PERIOD)


def _summarise_shifts(context: AnalysisContext, subject: SubjectTrends, shifts: Sequence[RunShift]) -> dict[str, Any]:
    first = min(shifts, key=lambda shift: shift.started_at)
    is_current = not all(_is_outdated(context, subject, shift) for shift in shifts)
    baseline_day_count = context.runs["day"].gather(first.baseline_rows).n_unique()
    is_routine = subject.key[1] == "task" or baseline_day_count >= MIN_ROUTINE_DAYS
    latest_runs = context.runs[list(first.rows[-MAX_BASELINE:])]
    return {
        "subject": subject.name,
        "key": subject.key,
        "shifts": shifts,
        "since": context.to_local_day(first.started_at),
        "sessions": tuple(latest_runs["session"].fill_null(latest_runs["run_id"]).reverse()),
        "is_alarm": subject.is_unattended and is_routine and is_current,
        "can_recover": is_current,
        "occurred_at": max(shift.confirmed_at for shift in shifts),
        "last_seen_at": max(shift.last_at for shift in shifts),
    }


def _compute_cost_growth(earlier_runs: pl.DataFrame, recent_runs: pl.DataFrame) -> dict[str, float]:
    """Return the change in mean dollars per run of `cost` and of each cause, where both means are known."""
    names = [*(cause for cause in COST_CAUSES if cause != "other"), "cost"]
    earlier, recent = (
        runs.select(col(f"{n}_usd").mean() for n in names).row(0) for runs in (earlier_runs, recent_runs)
    )
    return {name: new - old for name, old, new in zip(names, earlier, recent, strict=True) if None not in (old, new)}


def find_cold_start_growth(context: AnalysisContext) -> Iterator[ColdStartGrowth]:
    # A new version needs several runs before it can be compared, so the period is twice as long.
    since = context.recent_since - (timedelta() if context.measurements.scope.since else RECENT_PERIOD)
    changes = context.cold_start_changes.filter("grew", col("first_at") >= since).sort("first_at", descending=True)
    for change in changes.head(_MAX_COLD_START_FINDINGS).iter_rows(named=True):
        yield ColdStartGrowth(
            subject=change["name"],
            key=(change["subject"], change["surface"], change["cold_start_model"], change["version"]),
            since=context.to_local_day(change["first_at"]),
            surface=change["surface"],
            model=change["cold_start_model"],
            version=change["version"],
            previous_version=change["previous_version"],
            median_tokens=change["median"],
            previous_median_tokens=change["previous_median"],
            run_count=change["sample"] - change["missing"],
            previous_run_count=change["previous_runs"],
            split=parse_split(change),
        )
