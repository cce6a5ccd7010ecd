"""Match the scheduled runs that were due with the sessions that were recorded."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from itertools import islice, takewhile
from typing import NamedTuple

import polars as pl
lazy from cronsim import CronSim

from runtally.config import Schedule
from runtally.metrics.population_reader import PopulationReader
from runtally.metrics.scope import Scope
from runtally.times import parse_duration, parse_zone

CAPTURED, NOT_CAPTURED, PENDING, UNKNOWN = "captured", "not captured", "pending", "unknown"
CLOCK_SKEW = timedelta(minutes=2)  # A run's recorded start may precede its due time by this much.
MAX_DELAY = timedelta(hours=23)  # A run that starts later than this, and than its grace period, answers for no due run.
_DELAY_HISTORY = timedelta(days=14)  # Runs from this long before the window show how late a task usually starts.
_RECENT_DELAY_COUNT, _DELAY_MARGIN = 10, 1.25
MAX_DUE_RUNS = 50_000  # Per schedule. The latest are retained.
_SCHEMA = pl.Schema(
    {
        "task": pl.String(),
        "at": pl.Datetime("us"),
        "status": pl.String(),
        "session_id": pl.String(),
        "delay_ms": pl.Int64(),
        "is_late": pl.Boolean(),
        "deadline_at": pl.Datetime("us"),  # Until then, it is pending if no run has started.
        "has_failed": pl.Boolean(),
    }
)
# As in `schedules/tasks.sql`.
_TASK_DIMENSIONS = ("project", "repository", "machine", "person", "team", "agent", "surface")


class _DueRun(NamedTuple):
    """The columns of `_SCHEMA` from `at` to `deadline_at`."""

    at: datetime
    status: str
    session_id: str | None
    delay_ms: int | None
    is_late: bool | None
    deadline_at: datetime


def find_due_runs(reader: PopulationReader, schedules: Sequence[Schedule], now: datetime) -> pl.DataFrame:
    """Return one row per run that was due in the window, with its status and the run that matches it.

    Any run in the store can match, but the history starts with the first run under the scope's paths.
    """
    frames = [pl.DataFrame(schema={**_SCHEMA, **dict.fromkeys(_TASK_DIMENSIONS, pl.String)})]
    if not schedules:
        return frames[0]
    runs = reader.with_scope(since=None, until=None, filters={}, isolation=None).get_population("task_runs")
    history_start = runs.select(pl.col("at").min().dt.replace_time_zone("UTC")).item() or now
    first_attempts = reader.with_scope(isolation=None).run_query("schedules/first_attempts")
    since, until = reader.scope.since, reader.scope.until
    task_names = list(dict.fromkeys(schedule.task for schedule in schedules))
    tasks = reader.run_filtered_query("schedules/tasks", tasks=task_names)

    for task in filter(tasks["task"].__contains__, task_names):
        attempts = first_attempts.filter(task=task.lower())
        has_failed = dict(attempts.select("session_id", "has_failed").rows())
        due_times = sorted(
            due_time
            for schedule in schedules
            if schedule.task == task
            for due_time in _list_due_times(schedule, reader.scope, history_start, now)
        )
        starts = attempts.select(pl.col("at").dt.replace_time_zone("UTC"), "session_id").rows()
        rows = [
            (task, *due_run, has_failed.get(due_run.session_id))
            for due_run in _match_runs(due_times, starts, history_start, now)
            if (since or due_run.at) <= due_run.at and not (until and due_run.at >= until)
        ]
        dimensions = tasks.filter(task=task).select(_TASK_DIMENSIONS)
        frames.append(pl.DataFrame(rows, _SCHEMA, orient="row").join(dimensions, how="cross"))
    # Runs that were due before the history starts are listed only if the scope has an explicit `since`.
    due_runs = pl.concat(frames).filter((pl.col("status") != UNKNOWN) | bool(reader.scope.since))
    if reader.scope.isolation:  # The run that matches can be outside the filters.
        visible_ids = reader.run_query("schedules/first_attempts")["session_id"].to_list()
        return due_runs.with_columns(pl.when(pl.col("session_id").is_in(visible_ids)).then("session_id"))
    return due_runs


def _list_due_times(
    schedule: Schedule, scope: Scope, history_start: datetime, now: datetime
) -> Iterator[tuple[datetime, timedelta]]:
    """Return each due time of `schedule` in or near the window, latest first, with its grace period."""
    zone = parse_zone(schedule.timezone) if schedule.timezone else scope.zone
    grace = parse_duration(schedule.grace, "grace")
    start = scope.since - _DELAY_HISTORY if scope.since else history_start - grace
    end = min(scope.until + MAX_DELAY, now) if scope.until else now
    if schedule.start:
        start = max(start, datetime.combine(schedule.start, time(), zone))
    if schedule.end:
        end = min(end, datetime.combine(schedule.end, time.max, zone))
    due_times = (due_at.astimezone(UTC) for due_at in CronSim(schedule.cron, end.astimezone(zone), reverse=True))
    return ((due_at, grace) for due_at in islice(takewhile(lambda due_at: due_at >= start, due_times), MAX_DUE_RUNS))


def _match_runs(
    due_times: Sequence[tuple[datetime, timedelta]],
    starts: Sequence[tuple[datetime, str]],
    history_start: datetime,
    now: datetime,
) -> Iterator[_DueRun]:
    """Yield a due run for each distinct time in `due_times`.

    A session matches at most one due time: the last one before its start. A due run without one is pending for its
    grace period, or for as long as the task's runs have recently been late.
    """
    delays: deque[timedelta] = deque(maxlen=_RECENT_DELAY_COUNT)
    for index, (due_at, grace) in enumerate(due_times):
        next_due_at = due_times[index + 1][0] if index + 1 < len(due_times) else None
        if next_due_at == due_at:
            continue
        tolerance = CLOCK_SKEW
        if index and (previous_due_at := due_times[index - 1][0]) < due_at:
            tolerance = min(CLOCK_SKEW, (due_at - previous_due_at) / 4)
        latest_start = due_at + max(grace, MAX_DELAY)
        if next_due_at:
            next_tolerance = min(CLOCK_SKEW, (next_due_at - due_at) / 4)
            latest_start = min(latest_start, next_due_at - next_tolerance - timedelta(microseconds=1))
        usual_delay = sorted(delays)[-2:][0] if delays else timedelta()  # The longest may be a rerun by hand.
        deadline = min(due_at + max(grace, usual_delay * _DELAY_MARGIN), latest_start)
        start_index = bisect_left(starts, due_at - tolerance, key=lambda start: start[0])
        if start_index < len(starts) and starts[start_index][0] <= latest_start:
            started_at, session_id = starts[start_index]
            delays.append(delay := max(started_at - due_at, timedelta()))
            yield _DueRun(due_at, CAPTURED, session_id, delay // timedelta(milliseconds=1), delay > grace, deadline)
        else:
            status = PENDING if now <= deadline else UNKNOWN if due_at < history_start else NOT_CAPTURED
            yield _DueRun(due_at, status, None, None, None, deadline)
