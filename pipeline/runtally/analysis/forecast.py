"""Forecast a month's cost from daily costs. docs/cost.md states the method and its measured coverage."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from math import sqrt, sumprod
from statistics import NormalDist, fmean
from typing import NamedTuple

from runtally.times import get_period_end, list_days

MIN_HISTORY_DAYS, MAX_HISTORY_DAYS = 3, 28
COVERAGE = 0.8  # The nominal coverage of the range.
_MIN_PACE_WORKING_DAYS = 4  # A new pace spans at least this many days from Monday to Friday.
_SPIKE_RATIO = 2  # Of a spike to the third highest day.
_MIN_CHANGE_SCORE = 14  # The F statistic from which a split of the history is a change of pace.
_DRIFT_VARIANCE = 0.04  # The variance of an undetected drift in the pace, as a share of the daily variance.
_Z = NormalDist().inv_cdf((1 + COVERAGE) / 2)

type _DailyCosts = Mapping[date, float]  # Consecutive days, in order.


class Forecast(NamedTuple):
    """The cost of a whole month, and the bounds of its range."""

    usd: float
    low_usd: float
    high_usd: float


def forecast_month(daily_costs: _DailyCosts, today: date, is_today_complete: bool = False) -> Forecast | None:
    """Forecast the month of `today`. An absent day costs 0. Return None without `MIN_HISTORY_DAYS` complete days."""
    last_day = today if is_today_complete else today - timedelta(1)
    first_day = max(min(daily_costs, default=today), last_day - timedelta(MAX_HISTORY_DAYS - 1))
    history = {day: daily_costs.get(day, 0) for day in list_days(first_day, last_day)}
    if len(history) < MIN_HISTORY_DAYS:
        return None
    spent_usd = sum(daily_costs.get(day, 0) for day in list_days(today.replace(day=1), today))
    remaining_days = list_days(last_day + timedelta(1), get_period_end("month", today))

    def estimate_remainder(costs: _DailyCosts, earlier_costs: _DailyCosts) -> tuple[float, float]:
        """Return the mean and the variance of the cost that is still to come, at the pace of `costs`."""
        expected = _estimate_weekday_costs(costs, earlier_costs)
        spent_today = {today: daily_costs.get(today, 0)}
        mean = sum(max(expected[day.weekday()] - spent_today.get(day, 0), 0) for day in remaining_days)
        return mean, _estimate_sum_variance(costs, len(remaining_days))

    pace_start = _find_pace_start(_cap_spikes(history))
    earlier = _cap_spikes({day: usd for day, usd in history.items() if day < pace_start})
    recent = {day: usd for day, usd in history.items() if day >= pace_start}
    estimates = [estimate_remainder(_cap_spikes(recent), earlier), estimate_remainder(recent, earlier)]
    if earlier and len(recent) <= 7:  # So new a pace may not last.
        estimates.append(estimate_remainder(earlier, {}))
    remainder = estimates[0][0]
    low = min(remainder, *(_compute_gamma_quantile(mean, variance, -_Z) for mean, variance in estimates))
    high = max(remainder, *(_compute_gamma_quantile(mean, variance, _Z) for mean, variance in estimates))
    return Forecast(spent_usd + remainder, spent_usd + low, spent_usd + high)


def _cap_spikes(costs: _DailyCosts) -> _DailyCosts:
    """Lower a spike of one or two days to the next highest cost, so that it does not set the pace."""
    cap = min(filter(None, sorted(costs.values(), reverse=True)[1:3]), default=0)
    return {day: cap if usd > _SPIKE_RATIO * cap else usd for day, usd in costs.items()}


def _find_pace_start(costs: _DailyCosts) -> date:
    """Return the day of the most likely change of pace, or the first day if no change is significant.

    This is a least-squares change point on the square roots of the costs, which are less skewed.
    """
    days, roots = list(costs), [(day, sqrt(usd)) for day, usd in costs.items()]
    working_day_indexes = [index for index, day in enumerate(days) if not _is_weekend(day)]
    latest_index = max(working_day_indexes[: 1 - _MIN_PACE_WORKING_DAYS], default=0)
    errors = {
        days[index]: _sum_squared_errors(roots[:index]) + _sum_squared_errors(roots[index:])
        for index in range(1, latest_index + 1)
    }
    start = min(errors, key=errors.__getitem__, default=days[0])
    if errors and (_sum_squared_errors(roots) - errors[start]) * (len(days) - 4) > _MIN_CHANGE_SCORE * errors[start]:
        return start
    return days[0]


def _sum_squared_errors(values: Sequence[tuple[date, float]]) -> float:
    """Return the residual sum of squares about one mean for working days and one for weekend days."""
    groups: tuple[list[float], list[float]] = [], []
    for day, value in values:
        groups[_is_weekend(day)].append(value)
    return sum(max(sumprod(group, group) - sum(group) ** 2 / len(group), 0) for group in groups if group)


def _is_weekend(day: date) -> bool:
    return day.weekday() >= 5


def _estimate_weekday_costs(costs: _DailyCosts, earlier_costs: _DailyCosts) -> list[float]:
    """Return the expected cost of each day of the week, from Monday.

    A day of the week that `costs` lacks takes its share of `earlier_costs`, scaled to the pace of `costs`.
    """
    means, earlier_means = _average_by_weekday(costs), _average_by_weekday(earlier_costs)
    earlier_total = sum(earlier_means.get(weekday, 0) for weekday in means)
    if len(earlier_means) == 7 and earlier_total:
        scale = sum(means.values()) / earlier_total
        return [means.get(weekday, earlier_means[weekday] * scale) for weekday in range(7)]
    return [means.get(weekday, fmean(costs.values())) for weekday in range(7)]


def _average_by_weekday(costs: _DailyCosts) -> dict[int, float]:
    days, values = list(costs), list(costs.values())
    return {day.weekday(): fmean(values[index::7]) for index, day in enumerate(days[:7])}


def _estimate_sum_variance(costs: _DailyCosts, day_count: int) -> float:
    """Return the variance of the error in the forecast of `day_count` days: their noise, and that of the pace."""
    degrees_of_freedom = max(len(costs) - len(set(map(_is_weekend, costs))), 1)
    daily_variance = _sum_squared_errors(list(costs.items())) / degrees_of_freedom
    return daily_variance * (day_count + day_count**2 * (1 / degrees_of_freedom + _DRIFT_VARIANCE))


def _compute_gamma_quantile(mean: float, variance: float, z: float) -> float:
    """Return the quantile of a gamma distribution at the normal score `z`, by the Wilson-Hilferty approximation."""
    if not mean:
        return 0
    spread = min(variance / mean**2, 4) / 9  # The approximation fails for a larger squared coefficient of variation.
    return mean * max(1 - spread + z * sqrt(spread), 0) ** 3
