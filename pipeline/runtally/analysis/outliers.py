"""Decide whether one value, such as a run's or a day's cost, is far above earlier ones.

Costs are skewed, so the threshold is a ratio. It grows with the spread of the baseline, because interactive work varies
far more than a scheduled task does.
"""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from math import exp, log
from statistics import median

UNITS_PER_DOLLAR = {"usd": 1, "tokens": 1e6}  # Converts a threshold in dollars for work without a price.
UNIT_COLUMNS = {"usd": "cost_usd", "tokens": "total_tokens"}
MIN_OUTLIER_BASELINE = 3
_SMALL_BASELINE = 5  # With fewer values than this, the ratio is doubled.
_Z_THRESHOLD, _STEADY_DEVIATION = 3.5, 0.2  # In logarithms.
_MAD_TO_DEVIATION = 1.4826
_SAME_LEVEL_RATIO = 1.5
_PERIODIC_LEVEL_RATIO = 2  # Wider, because the matching day is evidence too.
_MIN_FREQUENT_COUNT, _MIN_FREQUENT_SHARE = 3, 1 / 8


def find_exceeded_baseline(value: float, baseline: Sequence[float], min_ratio: float) -> float | None:
    """Return the median of `baseline` if `value` is an outlier above it, and otherwise None."""
    if len(baseline) < MIN_OUTLIER_BASELINE or value < min_ratio * (baseline_median := median(baseline)):
        return None
    reached_count = sum(value < _SAME_LEVEL_RATIO * earlier for earlier in baseline)
    if reached_count >= max(_MIN_FREQUENT_COUNT, _MIN_FREQUENT_SHARE * len(baseline)):
        return None
    deviation = _MAD_TO_DEVIATION * median(abs(log(earlier / baseline_median)) for earlier in baseline)
    ratio = max(min_ratio, exp(_Z_THRESHOLD * (deviation - _STEADY_DEVIATION)))
    ratio *= 2 if len(baseline) < _SMALL_BASELINE else 1
    return baseline_median if value >= ratio * baseline_median else None


def is_periodic(day: date, value: float, history: Iterable[tuple[date, float]]) -> bool:
    """Return whether `value` was reached on this weekday in 2 of the last 3 weeks, or on this date for 2 months."""
    days = {earlier_day for earlier_day, earlier in history if value < _PERIODIC_LEVEL_RATIO * earlier}
    weekly_count = sum(day - timedelta(weeks=count) in days for count in (1, 2, 3))
    monthly_count = sum(earlier.day == day.day and timedelta() < day - earlier <= timedelta(62) for earlier in days)
    return weekly_count >= 2 or monthly_count >= 2
