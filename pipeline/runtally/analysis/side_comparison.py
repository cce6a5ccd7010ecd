"""Compare the two sides of `compare` by cost per day and per run."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum, auto
from functools import cached_property
from itertools import count, takewhile

import polars as pl
from polars import col

from runtally.analysis.cost_samples import get_rate_factor, list_interval_costs, list_run_costs, list_session_shares
from runtally.analysis.verdict import Cost, Gate, Verdict, check_increase, compute_verdict
from runtally.metrics.catalog import METRICS, TOTAL_COST
from runtally.metrics.measurements import Measurements
from runtally.times import get_midnight

DAYS_PER_MONTH = 365.25 / 12
_DAY = timedelta(days=1)
_MAX_LOAD_AGE = timedelta(hours=1)  # A store that was updated this recently counts as up to date.
# The populations in which a dimension without a cost of its own occurs, and their columns that identify a run.
_RUN_ID_COLUMNS = {
    "spend": ("session",),
    "tool_calls": ("session",),
    "api_errors": ("session",),
    "attempts": ("session", "sdk_session_id"),
    "attempt_tools": ("session", "sdk_session_id"),
}


@dataclass(frozen=True)
class Side:
    label: str
    measurements: Measurements
    dimension: str | None = None  # None for a period.

    @cached_property
    def has_own_cost(self) -> bool:
        """Whether cost can be split by the side's dimension."""
        return self.dimension is None or (
            METRICS[TOTAL_COST].supports_dimension(self.dimension)
            and self.dimension in self.measurements.reader.list_columns("spend")
        )

    @cached_property
    def time_range(self) -> tuple[datetime, datetime]:
        return _find_range(self)


class RunBasis(StrEnum):
    WHOLE_RUNS = auto()  # The runs that have the side's value, or that started in its period.
    SESSION_SHARES = auto()  # The part of each session's cost that has the side's value.
    CONTAINING_RUNS = auto()  # The runs in which the side's value occurs.


@dataclass(frozen=True)
class SideComparison:
    is_of_periods: bool
    day_counts: tuple[float, float]  # The length of each side.
    per_day: Verdict
    per_run: Verdict
    run_basis: RunBasis
    runs_per_month: float | None  # Of the first side.
    # For periods, the change per day. Otherwise the change per run, at `runs_per_month`.
    monthly_change_usd: float | None
    gate: Gate | None


def compare_side_costs(before: Side, after: Side, max_increase_ratio: float | None) -> SideComparison:
    sides = before, after
    rate_factor = get_rate_factor([side.measurements for side in sides])
    run_basis, run_costs = _list_run_costs(sides, rate_factor)
    per_run = compute_verdict(*run_costs)
    per_day = compute_verdict(*(_list_daily_costs(a, b, rate_factor) for a, b in (sides, sides[::-1])))
    is_of_periods = before.dimension is None and after.dimension is None
    before_days, after_days = (max((until - since) / _DAY, 0) for since, until in (before.time_range, after.time_range))
    runs_per_month = len(run_costs[0]) * DAYS_PER_MONTH / before_days if before_days else None
    verdict, monthly_count = (per_day, DAYS_PER_MONTH) if is_of_periods else (per_run, runs_per_month)
    monthly_change_usd = None
    if monthly_count and verdict.before_usd is not None and verdict.after_usd is not None:
        monthly_change_usd = round((verdict.after_usd - verdict.before_usd) * monthly_count, 6) + 0
    gate = None if max_increase_ratio is None else check_increase(run_costs[0], run_costs[1], max_increase_ratio)
    return SideComparison(
        is_of_periods, (before_days, after_days), per_day, per_run, run_basis, runs_per_month, monthly_change_usd, gate
    )


def _list_run_costs(sides: Sequence[Side], rate_factor: float) -> tuple[RunBasis, list[list[Cost]]]:
    """Compare whole runs, unless a side's value describes only parts of runs, as a subagent's model does."""
    attempts = [_select_attempts(side) for side in sides]
    is_part_of_runs = (
        side.dimension and side.has_own_cost and rows.is_empty() for side, rows in zip(sides, attempts, strict=True)
    )
    if any(is_part_of_runs) and all(side.has_own_cost for side in sides):
        return RunBasis.SESSION_SHARES, [list_session_shares(side.measurements, rate_factor) for side in sides]
    costs = [list_run_costs(_widen_scope(side), rows, rate_factor) for side, rows in zip(sides, attempts, strict=True)]
    return RunBasis.WHOLE_RUNS if all(side.has_own_cost for side in sides) else RunBasis.CONTAINING_RUNS, costs


def _select_attempts(side: Side) -> pl.DataFrame:
    if side.has_own_cost:
        return side.measurements.get_population("run_costs")
    run_ids = pl.concat(
        side.measurements.get_population(population)[column].cast(pl.String)
        for population, columns in _RUN_ID_COLUMNS.items()
        for column in columns
    )
    return _widen_scope(side).get_population("run_costs").filter(col("session").is_in(run_ids.implode()))


def _widen_scope(side: Side) -> Measurements:
    """Return the scope that holds the side's runs: its own, or without its dimension if that has no cost."""
    filters = side.measurements.scope.filters
    if side.has_own_cost:
        return side.measurements
    return side.measurements.with_scope(filters={name: filters[name] for name in filters if name != side.dimension})


def _find_range(side: Side) -> tuple[datetime, datetime]:
    """Return the part of a period that the store has observed, or the days from a value's first cost to its last."""
    measurements = side.measurements
    scope, now = measurements.scope, measurements.now
    if side.dimension:
        rows = measurements.get_population("spend") if side.has_own_cost else _select_attempts(side)
        if not (days := rows["day"].drop_nulls().unique().to_list()):
            return now, now
        return get_midnight(min(days), scope.zone), get_midnight(max(days) + _DAY, scope.zone)
    first_at, updated_at = (
        time.replace(tzinfo=UTC) if time else now for time in measurements.reader.run_query("observed_range").row(0)
    )
    history_start = get_midnight(first_at.astimezone(scope.zone).date(), scope.zone)
    observed_until = now if now - updated_at < _MAX_LOAD_AGE else updated_at
    return max(scope.since or history_start, history_start), min(scope.until or observed_until, observed_until)


def _list_day_bounds(side: Side) -> list[datetime]:
    """Return the bounds of the side's complete days, which last 23 or 25 hours at a DST transition."""
    since, until = side.time_range
    local_since = since.astimezone(side.measurements.scope.zone)
    return list(takewhile(lambda bound: bound <= until, (local_since + offset * _DAY for offset in count())))


def _list_daily_costs(side: Side, other_side: Side, rate_factor: float) -> list[Cost]:
    """Return the costs of the complete days. Without one, scale up the part of a day that `side` has."""
    if not side.has_own_cost:
        return []
    if len(bounds := _list_day_bounds(side)) > 1:
        return list_interval_costs(side.measurements, bounds, rate_factor)
    since, until = side.time_range
    if until <= since or not (share := _estimate_share_of_day(since, until, other_side)):
        return []
    [cost] = list_interval_costs(side.measurements, [since, until], rate_factor)
    return [cost._replace(usd=cost.usd and cost.usd / share, max_usd=cost.max_usd / share)]


def _estimate_share_of_day(since: datetime, until: datetime, reference: Side) -> float:
    """Return the share of a day's cost that falls in these hours on the complete days of `reference`, if any."""
    day_bounds = _list_day_bounds(reference)
    if len(day_bounds) < 2:
        return (until - since) / _DAY
    zone = reference.measurements.scope.zone
    spend = reference.measurements.get_population("spend").with_columns(col("last_at").dt.replace_time_zone("UTC"))
    spend = spend.filter(col("last_at") < day_bounds[-1].astimezone(UTC))
    wall_time = col("last_at").dt.convert_time_zone(zone.key).dt.replace_time_zone(None)
    seconds = (wall_time - since.astimezone(zone).replace(tzinfo=None)).dt.total_seconds() % _DAY.total_seconds()
    part_usd, total_usd = spend.select(
        part=col("cost_usd").filter(seconds < (until - since).total_seconds()).sum(), total=col("cost_usd").sum()
    ).row(0)
    return float(part_usd / total_usd) if total_usd else (until - since) / _DAY
