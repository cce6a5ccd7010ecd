"""Detect days far above the median day, and a lasting rise in daily spend. A spike that lasts becomes a rise."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from statistics import median
from typing import Any

import polars as pl
from polars import col

from runtally.analysis.context import BASELINE_PERIOD, MAX_BASELINE_DAYS, RECENT_PERIOD, AnalysisContext
from runtally.analysis.findings.finding import Detection
from runtally.analysis.outliers import (
    MIN_OUTLIER_BASELINE,
    UNIT_COLUMNS,
    UNITS_PER_DOLLAR,
    find_exceeded_baseline,
    is_periodic,
)
from runtally.analysis.shifts import CONFIRMATION_COUNT, Shift, ShiftRule, find_accepted_index, find_shifts
from runtally.metrics.catalog import TOTAL_COST
from runtally.times import get_midnight

KIND = "spend_spike"
MIN_DAY_RATIO = 3.0
_MIN_EXCESS_USD = 1.0
_RISE_RULE = ShiftRule(min_ratio=2.5, min_abrupt_ratio=MIN_DAY_RATIO, recovery_count=5)  # Longer than a long weekend.


class HighSpend(Detection, frozen=True, kw_only=True):
    unit: str  # `usd`, or `tokens` for work without a price.
    value: float  # Of one day.
    baseline_median: float
    day_count: int
    contributors: tuple[tuple[str, float], ...]  # Up to three tasks or repositories with a tenth of the spend or more.


class SpendSpike(HighSpend, frozen=True, kw_only=True):
    """Consecutive days that are outliers. `value` and `contributors` are those of the highest."""

    day: date


class SpendRise(HighSpend, frozen=True, kw_only=True):
    """`value` is the median of the latest days, and `contributors` has totals since the start."""


def find_spend_spikes(context: AnalysisContext) -> Iterator[HighSpend]:
    unit = "usd" if context.spend_metric == TOTAL_COST else "tokens"
    min_excess = _MIN_EXCESS_USD * UNITS_PER_DOLLAR[unit]
    costs = {day: figure.value for day, figure in context.daily_costs.items() if figure.value}
    days = [day for day in costs if day < context.report_day]  # A part of a day shows no recovery.
    values = [costs[day] for day in days]
    history = find_shifts(values, [_RISE_RULE], lambda shift: _find_accepted_index(context, days, shift))
    levels = dict.fromkeys(costs, date.min)  # For each day, the first day of the rise that holds on it.
    for shift in history.shifts:
        value, baseline = (median(values[i] for i in part) for part in (shift.level_indexes, shift.baseline_indexes))
        if value - baseline >= min_excess:
            rise_days = days[shift.indexes.start : shift.indexes.stop]
            is_lasting = shift.is_open or shift.is_accepted
            levels |= {
                day: rise_days[0] for day in costs if rise_days[0] <= day and (is_lasting or day <= rise_days[-1])
            }
            is_acknowledged = shift.is_accepted and context.alarms.list_accepted_times(KIND, (rise_days[0],))
            is_recent = rise_days[-1] >= context.recent_since_day
            if (shift.is_open and _is_current(context, rise_days)) or (is_acknowledged and is_recent):
                yield _build_rise(context, {day: costs[day] for day in rise_days}, value, baseline, unit)
    for medians in _list_spikes(context, costs, levels, min_excess):
        yield _build_spike(context, costs, medians, unit)


def _find_accepted_index(context: AnalysisContext, days: Sequence[date], shift: Shift) -> int | None:
    """Also accept a rise between occasional days, and one that is older than `BASELINE_PERIOD` and was never open."""
    key = (days[shift.indexes.start],)
    is_occasional = days[shift.indexes[CONFIRMATION_COUNT - 1]] - key[0] >= RECENT_PERIOD
    is_old = key[0] < context.today - BASELINE_PERIOD
    if is_occasional or (is_old and not context.alarms.get_open_since(KIND, key)):
        return shift.indexes.start
    return find_accepted_index(shift, list(map(_to_datetime, days)), context.alarms.list_accepted_times(KIND, key))


def _is_current(context: AnalysisContext, days: Sequence[date]) -> bool:
    return days[-1] >= context.recent_since_day or bool(context.alarms.get_open_since(KIND, (days[0],)))


def _list_spikes(
    context: AnalysisContext, costs: dict[date, float], levels: dict[date, date], min_excess: float
) -> list[dict[date, float]]:
    """Return, for each recent series of consecutive outliers, the median of each day's baseline."""
    spikes: list[dict[date, float]] = []
    # A spike that began before the recent period keeps its first day. The key of a rise is not reused.
    first_day = context.recent_since_day - timedelta(CONFIRMATION_COUNT)
    for day in (day for day in costs if day >= first_day and day != levels[day]):
        same_level = [(other, cost) for other, cost in costs.items() if levels[other] == levels[day]]
        earlier = [
            (other, cost) for other, cost in same_level if timedelta() < day - other < BASELINE_PERIOD - timedelta(1)
        ]
        continued = spikes[-1] if spikes and day - timedelta(1) in spikes[-1] else {}
        baseline = [cost for other, cost in earlier if other not in continued][-MAX_BASELINE_DAYS:]
        if levels[day] != date.min and len(baseline) < MIN_OUTLIER_BASELINE:
            baseline = [cost for _, cost in same_level[:MIN_OUTLIER_BASELINE]]
        baseline_median = find_exceeded_baseline(costs[day], baseline, MIN_DAY_RATIO)
        if baseline_median and costs[day] - baseline_median >= min_excess and not is_periodic(day, costs[day], earlier):
            spikes += [] if continued else [continued]
            continued[day] = baseline_median
    return [spike for spike in spikes if max(spike) >= context.recent_since_day]


def _build_spike(
    context: AnalysisContext, costs: dict[date, float], medians: dict[date, float], unit: str
) -> SpendSpike:
    day, last_day = max(medians, key=costs.__getitem__), max(medians)
    midnight = get_midnight(last_day, context.measurements.scope.zone).replace(tzinfo=None)
    return SpendSpike(
        is_alarm=context.is_in_alarm_period(midnight),
        occurred_at=_to_datetime(last_day),
        day=day,
        **_summarise_days(context, {day: costs[day] for day in medians}, [day], costs[day], medians[day], unit),
    )


def _build_rise(
    context: AnalysisContext, costs: dict[date, float], value: float, baseline_median: float, unit: str
) -> SpendRise:
    return SpendRise(
        is_alarm=True,
        occurred_at=_to_datetime(list(costs)[CONFIRMATION_COUNT - 1]),
        **_summarise_days(context, costs, list(costs), value, baseline_median, unit),
    )


def _summarise_days(
    context: AnalysisContext,
    costs: dict[date, float],
    ranked_days: Sequence[date],
    value: float,
    baseline_median: float,
    unit: str,
) -> dict[str, Any]:
    """Return the fields that all `HighSpend` shares. Contributors and sessions are those of `ranked_days`."""
    spend = context.baseline.get_population("spend").filter(col("day").is_in(ranked_days))

    def rank_by(name: pl.Expr) -> pl.DataFrame:
        totals = spend.group_by(name=name).agg(value=col(UNIT_COLUMNS[unit]).sum())
        return totals.sort("value", "name", descending=True)

    contributors = rank_by(pl.coalesce("task", "repository", pl.lit("unknown")))
    return {
        "subject": str(min(costs)),
        "key": (min(costs),),
        "since": min(costs),
        "usd": sum(max(cost - baseline_median, 0) for cost in costs.values()) if unit == "usd" else None,
        "sessions": tuple(rank_by(col("session"))["name"].drop_nulls().head(3)),
        "magnitude": value / baseline_median,
        "last_seen_at": _to_datetime(max(costs)),
        "unit": unit,
        "value": value,
        "baseline_median": baseline_median,
        "day_count": len(costs),
        "contributors": tuple(contributors.filter(col("value") >= col("value").sum() / 10).head(3).rows()),
    }


def _to_datetime(day: date) -> datetime:
    return datetime.combine(day, time())
