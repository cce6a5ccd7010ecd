"""Detect scheduled runs that left no record, and tasks or machines that have stopped running."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median, median_high
from typing import Any, NamedTuple

import polars as pl
from polars import col

from runtally.analysis.context import ARCHIVE_AGE, AnalysisContext
from runtally.analysis.findings.finding import Detection
from runtally.metrics.merged_lakes import find_retirement
from runtally.metrics.schedules import CAPTURED, NOT_CAPTURED

NOT_CAPTURED_KIND, STALE_KIND = "not_captured", "stale"
_WEEK = timedelta(weeks=1)
_COMPARED_WEEKS = 4
_MAX_INTERVAL_RATIO = 4
_MAX_INTERVALS = 20  # The latest ones decide whether activity was regular.
_MIN_INTERVAL, _MIN_IDLE_TIME = timedelta(minutes=5), timedelta(hours=6)


class _StaleRule(NamedTuple):
    key: str
    min_count: int  # Of runs, or of active days.
    min_missing_count: int  # How many of those the silence usually holds.
    min_interval_ratio: float  # An interval is regular from this to `_MAX_INTERVAL_RATIO` times the median.
    max_irregular_share: float  # Nights, holidays and outages. One is always allowed.


_TASK_RULE, _MACHINE_RULE = _StaleRule("task", 5, 2, 0, 0.2), _StaleRule("machine", 7, 3, 0.25, 0.1)


class MissedRuns(Detection, frozen=True, kw_only=True):
    missed_count: int
    due_count: int
    last_due_at: datetime  # In the report's time zone.


class StaleActivity(Detection, frozen=True, kw_only=True):
    """A task, or all of an agent's activity on a machine, that was regular and has stopped."""

    is_task: bool
    idle_time: timedelta
    median_interval: timedelta
    included_tasks: tuple[str, ...]  # The stale tasks of that agent and machine, which get no finding of their own.

    def list_subjects(self) -> tuple[str, ...]:
        return (self.subject, *self.included_tasks)


def get_examined_due_runs(context: AnalysisContext) -> pl.DataFrame:
    """An open alarm outlasts the window, if that holds no due run of its task. Then earlier ones are included."""
    return (context.baseline if context.list_open_subjects(NOT_CAPTURED_KIND) else context.measurements).due_runs


def find_missed_runs(context: AnalysisContext) -> Iterator[MissedRuns]:
    decided_runs = get_examined_due_runs(context).filter(col("status").is_in([CAPTURED, NOT_CAPTURED]))
    is_missed = col("status") == NOT_CAPTURED
    for (task,), due_runs in (
        decided_runs.filter(is_missed.any().over("task")).partition_by("task", as_dict=True).items()
    ):
        streak = due_runs.with_columns(streak=is_missed.rle_id()).filter(is_missed).filter(streak=col("streak").max())
        first_at, last = streak["at"][0], streak.row(-1, named=True)
        has_recovered = due_runs["status"][-1] == CAPTURED or str(task).lower() in _list_retired_tasks(context)
        is_outstanding = not has_recovered and context.is_active(last["at"], NOT_CAPTURED_KIND, (task,))
        if is_outstanding or last["at"] >= context.recent_since:
            counted_runs = due_runs.filter(col("at") >= min(first_at, context.recent_since))
            missed_times = counted_runs.filter(is_missed)["at"]
            yield MissedRuns(
                subject=str(task),
                key=(task,),
                since=context.to_local_day(first_at if is_outstanding else missed_times[0]),
                is_alarm=is_outstanding or context.is_unreported(last["at"], last["deadline_at"]),
                occurred_at=first_at,
                last_seen_at=last["at"],
                missed_count=len(missed_times),
                due_count=len(counted_runs),
                last_due_at=context.to_local_time(last["at"]),
            )


def find_stale_tasks(context: AnalysisContext) -> Iterator[StaleActivity]:
    is_retired = col("task").str.to_lowercase().is_in(_list_retired_tasks(context)).fill_null(False)
    runs = context.compared_runs.filter(col("retry_index") == 0, ~is_retired)
    is_compared = (col("at") >= col("at").max() - (_COMPARED_WEEKS + 1) * _WEEK) | (
        col("at").rank(descending=True) <= _MAX_INTERVALS + 1
    )
    tasks = (
        runs.drop_nulls("task")
        .group_by("task")
        .agg(
            col("at").filter(is_compared),
            col("machine", "agent").drop_nulls().last(),
            last_run=pl.coalesce("session", "run_id").last(),
        )
        .filter(col("at").list.last() < context.now - _MIN_IDLE_TIME)
        .sort("task")
    )
    stale_tasks: dict[str, dict[str, Any]] = {
        task["task"]: task | {"at": times}
        for task in tasks.to_dicts()
        # Runs that come in groups are regular only by the day.
        for times in (_list_last_of_days(context, task["at"]), task["at"])
        if _is_stale(context, _TASK_RULE, task["task"], times)
    }

    # One outage is one alarm, so a task with missed runs is no further alarm, of its own or of its machine.
    missed_tasks = [missed.subject.lower() for missed in find_missed_runs(context) if missed.is_alarm]
    runs = runs.filter(~col("task").str.to_lowercase().is_in(missed_tasks).fill_null(False))
    activity = pl.concat(runs.select("machine", "agent", at=column) for column in ("at", "ended_at")).drop_nulls()
    activity = context.measurements.reader.add_day_column(activity)
    daily_activity = activity.group_by("machine", "agent", "day").agg(col("at").max()).sort("at")
    origins = daily_activity.group_by("machine", "agent").agg(col("at").filter(is_compared))
    for machine, agent, times in origins.sort("machine", "agent").rows():
        subject = f"{agent} on {machine}"
        if _is_expected(context, machine) and _is_stale(context, _MACHINE_RULE, subject, times):
            names = [name for name, task in stale_tasks.items() if (task["machine"], task["agent"]) == (machine, agent)]
            last_runs = [stale_tasks.pop(name)["last_run"] for name in names]
            yield _build_stale_activity(context, _MACHINE_RULE, subject, times, last_runs, included_tasks=names)
    for name, task in stale_tasks.items():
        is_alarm = name.lower() not in missed_tasks
        yield _build_stale_activity(context, _TASK_RULE, name, task["at"], [task["last_run"]], is_alarm)


def _is_expected(context: AnalysisContext, machine: str) -> bool:
    """Return False if `machine` is retired, or its lake is stale, which is a finding of its own."""
    measurements = context.measurements
    is_retired = find_retirement(measurements.machines, machine, measurements.scope.zone) <= context.now
    return not is_retired and machine not in measurements.stale_lakes["machine"]


def _list_last_of_days(context: AnalysisContext, times: Sequence[datetime]) -> list[datetime]:
    return list({context.to_local_day(instant): instant for instant in times}.values())


def _list_retired_tasks(context: AnalysisContext) -> set[str]:
    """Return the lower-case names of the tasks whose schedules have all ended."""
    schedules, today = context.config.schedules, context.report_day
    active = {schedule.task.lower() for schedule in schedules if not schedule.end or schedule.end >= today}
    return {schedule.task.lower() for schedule in schedules} - active


def _is_stale(context: AnalysisContext, rule: _StaleRule, subject: str, times: Sequence[datetime]) -> bool:
    """Return whether `times` were regular, and the silence since is neither short nor usual at this time of the week.

    Activity that stopped more than `ARCHIVE_AGE` before everything else counts as retired, unless its alarm is open.
    """
    is_retired = times[-1] < (context.newest_at or context.now) - ARCHIVE_AGE
    if len(times) < rule.min_count or (
        is_retired and not context.alarms.get_open_since(STALE_KIND, (rule.key, subject))
    ):
        return False
    intervals, idle_time = _list_intervals(times), context.now - times[-1]
    typical = intervals[len(intervals) // 2]
    irregular_count = sum(
        not rule.min_interval_ratio * typical <= interval <= _MAX_INTERVAL_RATIO * typical for interval in intervals
    )
    is_regular = irregular_count <= max(rule.max_irregular_share * len(intervals), 1) and typical >= _MIN_INTERVAL
    if not is_regular or idle_time <= max(2.5 * typical, _MIN_IDLE_TIME):
        return False
    return idle_time >= _WEEK or _count_usual_activity(context, times, typical) >= rule.min_missing_count


def _count_usual_activity(context: AnalysisContext, times: Sequence[datetime], interval: timedelta) -> float:
    """Return how many of `times` usually fall in the part of the week from the last one to now."""
    start = times[-1] + interval / 2
    shifts = (
        count * _WEEK for count in range(1, _COMPARED_WEEKS + 1) if times[-1] - count * _WEEK + interval >= times[0]
    )
    if counts := [bisect_right(times, context.now - shift) - bisect_right(times, start - shift) for shift in shifts]:
        return median_high(counts)
    # With less than a week of history, a weekend without earlier activity is assumed to be off.
    off_days = {5, 6} - {context.to_local_day(instant).weekday() for instant in times}
    expected_times = (times[-1] + count * interval for count in range(1, (context.now - times[-1]) // interval + 1))
    return sum(context.to_local_day(instant).weekday() not in off_days for instant in expected_times)


def _list_intervals(times: Sequence[datetime]) -> list[timedelta]:
    return sorted(later - earlier for earlier, later in pairwise(times[-_MAX_INTERVALS - 1 :]))


def _build_stale_activity(
    context: AnalysisContext,
    rule: _StaleRule,
    subject: str,
    times: Sequence[datetime],
    last_runs: Sequence[str],
    is_alarm: bool = True,
    included_tasks: Sequence[str] = (),
) -> StaleActivity:
    return StaleActivity(
        subject=subject,
        key=(rule.key, subject),
        since=context.to_local_day(times[-1]),
        sessions=tuple(last_runs),
        is_alarm=is_alarm,
        occurred_at=times[-1],
        last_seen_at=times[-1],
        is_task=rule is _TASK_RULE,
        idle_time=context.now - times[-1],
        median_interval=timedelta(seconds=median(map(timedelta.total_seconds, _list_intervals(times)))),
        included_tasks=tuple(included_tasks),
    )
