"""Find lasting changes in the settings of each task and repository, and compare its cost before and since.

A repository stands for its sessions that have no task, separately for each agent.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum, auto
from functools import cache
from typing import Any, NamedTuple

import polars as pl
from polars import col

from runtally.analysis.cost_samples import MAX_RATE_FACTOR, compute_run_costs, spread_over_requests
from runtally.analysis.shifts import CONFIRMATION_COUNT, MAX_BASELINE
from runtally.analysis.switches import MIN_SERIES_LENGTH, Switch, find_level_switches, find_switches
from runtally.analysis.verdict import Cost, Direction, Verdict, compute_verdict
from runtally.metrics.measurements import Measurements
from runtally.sources.contract import EARLIEST

RECENT_CHANGE_PERIOD = timedelta(days=30)  # A change needs time to show its effect, so it outlasts a shorter window.
MIN_BASELINE_PERIOD = timedelta(days=28)  # The side before a change has this period or `MAX_BASELINE` runs, if more.
_MIN_INTERACTIVE_DURATION = timedelta(days=2)  # People choose a model for a piece of work.
_MAX_UNCHANGED_RATIO = 0.1  # An interval within this of 0 shows that cost stayed the same.
_NO_COMPACTION = 1e9  # The compaction point of a session that grew beyond every observed one.
_SUBJECT_KEYS = ["task", "repository", "subject_agent"]


class Setting(StrEnum):
    MODEL = auto()
    SUBAGENT_MODEL = auto()
    COMPACTION_POINT = auto()
    CACHE_LIFETIME = auto()
    SUBAGENT_CACHE_LIFETIME = auto()
    OPENING_CONTEXT = auto()


_MIN_RATIOS = {Setting.COMPACTION_POINT: 1.2, Setting.OPENING_CONTEXT: 1.1}  # For the settings that are sizes.


class Result(StrEnum):
    CHEAPER = auto()
    COSTLIER = auto()
    UNCHANGED = auto()
    UNDECIDED = auto()


class ChangedSetting(NamedTuple):
    setting: Setting
    old_value: str | int | None  # A name, or tokens. None is no compaction.
    new_value: str | int | None


@dataclass(frozen=True)
class SettingChange:
    """The settings of one task or repository that changed at the same time. Times are naive and in UTC."""

    task: str | None
    repository: str | None
    agent: str | None  # Set for a repository.
    settings: Sequence[ChangedSetting]
    before_since: datetime
    changed_at: datetime  # The start of the first run with the new settings.
    after_until: datetime | None  # The next change.
    verdict: Verdict  # On the cost per run of a task, or per request of a repository.
    is_recent: bool

    @property
    def result(self) -> Result:
        direction, interval = self.verdict.direction, self.verdict.interval
        if direction in (Direction.LOWER, Direction.HIGHER):
            return Result.CHEAPER if direction is Direction.LOWER else Result.COSTLIER
        is_narrow = interval and max(map(abs, interval)) <= _MAX_UNCHANGED_RATIO
        return Result.UNCHANGED if is_narrow and self.verdict.is_robust else Result.UNDECIDED


class _Boundary(NamedTuple):
    """Settings that changed between two runs of a subject. A setting need not show in every run."""

    last_old_index: int
    first_new_index: int
    settings: list[ChangedSetting]


class _Sides(NamedTuple):
    before: range  # The indexes of its runs.
    after: range
    settings: list[ChangedSetting]
    has_successor: bool


def find_setting_changes(measurements: Measurements, history: pl.DataFrame, latest_at: datetime) -> list[SettingChange]:
    """Return the changes in the window or shortly before `latest_at`, the latest first. `history` has all runs."""
    since, recent_since = measurements.scope.naive_since, latest_at - RECENT_CHANGE_PERIOD
    first_at = min(since, recent_since) if since else EARLIEST.replace(tzinfo=None)
    if (runs := _select_runs(history, first_at)).is_empty():
        return []
    times = runs["at"].to_list()
    all_sides = [
        sides
        for indexes, boundaries in _find_boundaries(runs, times, measurements).items()
        for sides in _list_sides(indexes, _merge_boundaries(boundaries), times)
        if times[sides.after.start] >= first_at
    ]
    if not all_sides:
        return []
    if since:
        earliest_at = min(times[sides.before.start] for sides in all_sides)
        measurements = measurements.with_scope(since=earliest_at.replace(minute=0, second=0, microsecond=0, tzinfo=UTC))
    changes = [
        SettingChange(
            task=runs["task"][sides.after.start],
            repository=runs["repository"][sides.after.start],
            agent=runs["subject_agent"][sides.after.start],
            settings=sides.settings,
            before_since=times[sides.before.start],
            changed_at=times[sides.after.start],
            after_until=times[sides.after.stop] if sides.has_successor else None,
            verdict=verdict,
            is_recent=times[sides.after.start] >= recent_since,
        )
        for sides, verdict in zip(all_sides, _compare_sides(measurements, runs, all_sides), strict=True)
    ]
    return sorted(changes, key=lambda change: change.changed_at, reverse=True)


def _select_runs(history: pl.DataFrame, first_at: datetime) -> pl.DataFrame:
    """Return the runs that can be on a side of a change from `first_at` on, ordered by subject and time.

    A run includes its retries.
    """
    is_untasked = col("task").is_null()
    later_count = (col("at") < first_at).cum_sum(reverse=True).over(_SUBJECT_KEYS)
    return (
        history.lazy()
        .with_columns(at="first_attempt_at", turns=col("turns").sum().over("retry_group"))
        .filter(col("at").is_not_null(), ~col("was_retried"), ~is_untasked | col("repository").is_not_null())
        .with_columns(
            repository=pl.when(is_untasked).then("repository"), subject_agent=pl.when(is_untasked).then("agent")
        )
        .select(
            *_SUBJECT_KEYS,
            "at",
            "session",
            "agent",
            "surface",
            "model",
            "turns",
            "retry_group",
            "cold_start_context_total",
        )
        .sort(*_SUBJECT_KEYS, "at", maintain_order=True)
        .filter((col("at") >= first_at - MIN_BASELINE_PERIOD) | (later_count <= MAX_BASELINE))
        .filter(((pl.len() >= MIN_SERIES_LENGTH) & (col("at").max() >= first_at)).over(_SUBJECT_KEYS))
        .with_row_index()
        .with_columns(
            subject_start=col("index").min().over(_SUBJECT_KEYS),
            subject_stop=col("index").max().over(_SUBJECT_KEYS) + 1,
        )
        .collect()
    )


def _find_boundaries(
    runs: pl.DataFrame, times: Sequence[datetime], measurements: Measurements
) -> dict[range, list[_Boundary]]:
    """Return a boundary for each switch in a setting, by the indexes of its subject's runs."""
    threads = measurements.reader.run_query("session_settings")
    threads = runs.drop("model").join(threads, on=["agent", "session"], maintain_order="left")
    main, subagents = threads.filter(col("subagent_type").is_null()), threads.drop_nulls("subagent_type")
    compacting = main.filter(col("compaction_tokens").count().over("subject_start") >= CONFIRMATION_COUNT)
    opening_tokens = col("cold_start_context_total")
    # The runs that show a setting, its value, and the columns by which a subject has several series of it.
    sources: dict[Setting, tuple[pl.DataFrame, pl.Expr, list[str]]] = {
        Setting.MODEL: (runs, col("model"), []),
        Setting.SUBAGENT_MODEL: (subagents, col("model"), ["subagent_type"]),
        Setting.COMPACTION_POINT: (_add_compaction_points(compacting), col("compaction_point"), []),
        Setting.CACHE_LIFETIME: (main, col("cache_lifetime"), []),
        Setting.SUBAGENT_CACHE_LIFETIME: (subagents, col("cache_lifetime"), ["subagent_type"]),
        Setting.OPENING_CONTEXT: (runs, pl.when(opening_tokens > 0).then(opening_tokens), ["surface"]),
    }
    boundaries: dict[range, list[_Boundary]] = {}
    for setting, (frame, value, keys) in sources.items():
        for start, stop, is_task, indexes, values in _list_series(frame, value, keys, _MIN_RATIOS.get(setting)):
            min_duration = timedelta() if is_task else _MIN_INTERACTIVE_DURATION
            for position, *change in _find_switches(setting, values, [times[index] for index in indexes], min_duration):
                boundary = _Boundary(indexes[position - 1], indexes[position], [ChangedSetting(setting, *change)])
                boundaries.setdefault(range(start, stop), []).append(boundary)
    return dict(sorted(boundaries.items(), key=lambda item: item[0].start))


def _add_compaction_points(threads: pl.DataFrame) -> pl.DataFrame:
    """Add `compaction_point`. A run that did not compact has one only if it outgrew its subject's lowest.

    It then gets the lowest observed point that it did not outgrow, or else `_NO_COMPACTION`.
    """
    points = threads.select("subject_start", next_point=col("compaction_tokens").cast(pl.Float64)).drop_nulls()
    has_outgrown = col("bound") > col("compaction_tokens").min().over("subject_start")
    point = pl.coalesce("compaction_tokens", pl.when(has_outgrown).then(col("next_point").fill_null(_NO_COMPACTION)))
    return (
        threads.with_columns(bound=col("peak_tokens").fill_null(0) / _MIN_RATIOS[Setting.COMPACTION_POINT])
        .sort("bound")
        .join_asof(
            points.sort("next_point"),
            left_on="bound",
            right_on="next_point",
            by="subject_start",
            strategy="forward",
            check_sortedness=False,
        )
        .with_columns(compaction_point=pl.when(point > 0).then(point))
        .sort("index")
    )


def _list_series(
    frame: pl.DataFrame, value: pl.Expr, keys: Sequence[str], min_ratio: float | None
) -> Iterator[tuple[Any, ...]]:
    """Yield the series that can have a switch, so that constant ones never reach Python."""
    varies = col("value").max() >= min_ratio * col("value").min() if min_ratio else col("value").n_unique() > 1
    return (
        frame.lazy()
        .with_columns(value=value)
        .drop_nulls("value")
        .group_by("subject_start", "subject_stop", *keys, maintain_order=True)
        .agg(col("task").first().is_not_null(), "index", "value", is_candidate=varies & (pl.len() >= MIN_SERIES_LENGTH))
        .filter("is_candidate")
        .drop(*keys, "is_candidate")
        .collect()
        .iter_rows()
    )


def _find_switches(
    setting: Setting, values: Sequence[Any], times: Sequence[datetime], min_duration: timedelta
) -> list[Switch[Any]]:
    if setting not in _MIN_RATIOS:
        return find_switches(values, times, min_duration)
    return [
        Switch(position, *(round(size) if size < _NO_COMPACTION / 2 else None for size in sizes))
        for position, *sizes in find_level_switches(values, times, min_duration, _MIN_RATIOS[setting])
    ]


def _merge_boundaries(boundaries: Sequence[_Boundary]) -> list[_Boundary]:
    """Merge those that can have happened at once, or that are too close for a side between them."""
    merged: list[_Boundary] = []
    for boundary in sorted(boundaries, key=lambda boundary: boundary.first_new_index):
        if merged and boundary.last_old_index + 1 - merged[-1].first_new_index < CONFIRMATION_COUNT:
            merged[-1].settings.extend(change for change in boundary.settings if change not in merged[-1].settings)
        else:
            merged.append(boundary)
    return merged


def _list_sides(indexes: range, boundaries: Sequence[_Boundary], times: Sequence[datetime]) -> Iterator[_Sides]:
    """Yield the runs on both sides of each of a subject's `boundaries`, up to the neighbouring ones."""
    starts = [indexes.start, *(boundary.first_new_index for boundary in boundaries), indexes.stop]
    for boundary, previous, start, stop in zip(boundaries, starts, starts[1:], starts[2:], strict=False):
        period_start = bisect_left(times, times[start] - MIN_BASELINE_PERIOD, previous, start)
        before = range(max(previous, min(period_start, start - MAX_BASELINE)), start)
        yield _Sides(before, range(start, stop), boundary.settings, stop < indexes.stop)


def _compare_sides(measurements: Measurements, runs: pl.DataFrame, all_sides: Sequence[_Sides]) -> Iterator[Verdict]:
    """Yield the verdict on each of `all_sides`. The costs of all runs are computed at once."""

    @cache
    def get_costs(rate_factor: float) -> pl.DataFrame:
        costs = compute_run_costs(measurements, measurements.get_population("run_costs"), rate_factor)
        return runs.select("task", "retry_group", "turns").join(costs, "retry_group", "left", maintain_order="left")

    for before, after, *_ in all_sides:
        costs = get_costs(MAX_RATE_FACTOR)
        if costs["is_priced_from_tokens"][before.start : after.stop].all():  # What they lack cancels in a ratio.
            costs = get_costs(1)
        yield compute_verdict(*(_list_costs(costs[side.start : side.stop]) for side in (before, after)))


def _list_costs(runs: pl.DataFrame) -> list[Cost]:
    costs = list(map(Cost._make, zip(*(runs[name].to_list() for name in Cost._fields), strict=True)))
    return costs if runs["task"][0] else spread_over_requests(costs, runs["turns"].to_list())
