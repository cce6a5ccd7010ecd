"""Decide whether the mean of one set of costs differs from that of another by more than noise.

The estimate is the ratio of the means, because a bill is a sum. Its interval is Student's t on the logarithm of that
ratio, by the delta method. docs/compare.md states the measured error rates.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from math import exp, inf, sqrt, sumprod
from statistics import NormalDist, fmean
from typing import NamedTuple

MIN_SAMPLE_SIZE = 3
CONFIDENCE = 0.95  # Two-sided for a verdict, and one-sided for each bound of a gate.
# The share of a side's costs that may lack an upper estimate. It is lower for `after`, where they can hide an increase.
_MAX_UNBOUNDED_SHARE_BEFORE, _MAX_UNBOUNDED_SHARE_AFTER = 0.5, 0.05
_SKEW_CORRECTION = 3  # Calibrated on log-normal costs, with scripts/simulate_verdicts.py.
_RATIO_DECIMAL_PLACES = 6  # Ratios are rounded, so that floating-point error is no change.


class Cost(NamedTuple):
    """The cost of one run or day."""

    usd: float | None  # None if it is unknown.
    max_usd: float  # An upper estimate: `usd` if that is exact, and `inf` if nothing bounds it.
    is_lower_bound: bool = False  # More was spent than `usd`.


class Direction(StrEnum):
    HIGHER = auto()
    LOWER = auto()
    WITHIN_NOISE = auto()
    UNKNOWN = auto()  # There is no interval: a side has too few known costs, or the first mean is 0.


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Verdict:
    direction: Direction
    before_usd: float | None  # The mean of the known costs.
    after_usd: float | None
    before_count: int  # The number of known costs.
    after_count: int
    is_before_lower_bound: bool  # Some of its known costs may be short.
    is_after_lower_bound: bool
    change_ratio: float | None  # `after_usd` over `before_usd`, less 1.
    interval: Interval | None  # Of `change_ratio`.
    is_robust: bool  # `direction` also holds with either side at its upper estimates.


class GateStatus(StrEnum):
    PASSED = auto()
    EXCEEDED = auto()
    TOO_FEW_RUNS = auto()
    INCOMPLETE_COSTS = auto()
    ZERO_BASELINE = auto()
    TOO_NOISY = auto()


@dataclass(frozen=True)
class Gate:
    status: GateStatus
    max_increase_ratio: float
    interval: Interval | None = None  # The one-sided bounds of the change in the known costs.


def compute_verdict(before: Sequence[Cost], after: Sequence[Cost]) -> Verdict:
    before_values, after_values = _list_known_values(before), _list_known_values(after)
    before_usd, after_usd = (fmean(values) if values else None for values in (before_values, after_values))
    quantile = (1 + CONFIDENCE) / 2
    interval = _estimate_interval(before_values, after_values, quantile)
    direction = _get_direction(interval)
    return Verdict(
        direction=direction,
        before_usd=before_usd,
        after_usd=after_usd,
        before_count=len(before_values),
        after_count=len(after_values),
        is_before_lower_bound=any(cost.is_lower_bound for cost in before),
        is_after_lower_bound=any(cost.is_lower_bound for cost in after),
        change_ratio=_to_change_ratio(after_usd / before_usd) if before_usd and after_usd is not None else None,
        interval=interval,
        is_robust=_holds_at_upper_estimates(before, after, direction, quantile),
    )


def check_increase(before: Sequence[Cost], after: Sequence[Cost], max_increase_ratio: float) -> Gate:
    """Decide whether the mean of `after` exceeds that of `before` by more than `max_increase_ratio`."""
    before_values, after_values = _list_known_values(before), _list_known_values(after)
    interval = _estimate_interval(before_values, after_values, CONFIDENCE)
    direction = _get_direction(interval, max_increase_ratio)
    if interval and interval.high == max_increase_ratio:  # The limit is inclusive.
        direction = Direction.LOWER
    if min(len(before), len(after)) < MIN_SAMPLE_SIZE:
        status = GateStatus.TOO_FEW_RUNS
    elif min(len(before_values), len(after_values)) < MIN_SAMPLE_SIZE:
        status = GateStatus.INCOMPLETE_COSTS
    elif interval is None:
        status = GateStatus.ZERO_BASELINE
    elif direction is Direction.WITHIN_NOISE:
        status = GateStatus.TOO_NOISY
    elif not _holds_at_upper_estimates(before, after, direction, CONFIDENCE, max_increase_ratio):
        status = GateStatus.INCOMPLETE_COSTS
    else:
        status = GateStatus.EXCEEDED if direction is Direction.HIGHER else GateStatus.PASSED
    return Gate(status, max_increase_ratio, interval)


def _get_direction(interval: Interval | None, threshold: float = 0) -> Direction:
    if interval is None:
        return Direction.UNKNOWN
    if interval.low > threshold:
        return Direction.HIGHER
    return Direction.LOWER if interval.high < threshold else Direction.WITHIN_NOISE


def _holds_at_upper_estimates(
    before: Sequence[Cost], after: Sequence[Cost], direction: Direction, quantile: float, threshold: float = 0
) -> bool:
    """Return whether the change stays on its side of `threshold` if the side that could reverse it cost more."""
    highest = _estimate_interval(
        _list_known_values(before), _list_upper_values(after, _MAX_UNBOUNDED_SHARE_AFTER), quantile
    )
    lowest = _estimate_interval(
        _list_upper_values(before, _MAX_UNBOUNDED_SHARE_BEFORE), _list_known_values(after), quantile
    )
    if direction is Direction.HIGHER:
        return _get_direction(lowest, threshold) is direction
    if direction is Direction.LOWER:
        return highest is not None and highest.high <= threshold
    return _get_direction(lowest, threshold) is _get_direction(highest, threshold) is direction


def _list_known_values(costs: Sequence[Cost]) -> list[float]:
    return [cost.usd for cost in costs if cost.usd is not None]


def _list_upper_values(costs: Sequence[Cost], max_unbounded_share: float) -> list[float]:
    """Take an unbounded cost as the highest bounded one. Return no values if too many are unbounded."""
    bounded = [cost.max_usd for cost in costs if cost.max_usd < inf]
    if len(costs) - len(bounded) > max_unbounded_share * len(costs):
        return []
    highest = max(bounded, default=0)
    return bounded + [max(cost.usd or 0, highest) for cost in costs if cost.max_usd == inf]


def _estimate_interval(before: Sequence[float], after: Sequence[float], quantile: float) -> Interval | None:
    """Return the bounds of the change ratio, each at the one-sided level `quantile`.

    A few skewed costs often look steadier than they are. So the margin is the larger of Welch's, which trusts each
    side's own relative variance, and the pooled one, which assumes that both sides have the same.
    """
    if min(len(before), len(after)) < MIN_SAMPLE_SIZE or not any(before):
        return None
    sides = [(len(values), _compute_relative_variance(values)) for values in (before, after)]
    margin = 0.0
    if welch_variance := sum(variance / count for count, variance in sides):
        welch_degrees = welch_variance**2 / sum((variance / count) ** 2 / (count - 1) for count, variance in sides)
        pooled_degrees = len(before) + len(after) - 2
        pooled_variance = sum(variance * (count - 1) for count, variance in sides) / pooled_degrees
        margin = max(
            _compute_t_quantile(quantile, welch_degrees) * sqrt(welch_variance),
            _compute_t_quantile(quantile, pooled_degrees) * sqrt(pooled_variance * (1 / len(before) + 1 / len(after))),
        )
    ratio = fmean(after) / fmean(before)
    return Interval(_to_change_ratio(ratio / exp(margin)), _to_change_ratio(ratio * exp(margin)))


def _compute_relative_variance(values: Sequence[float]) -> float:
    """Return the squared coefficient of variation, raised because a small sample of skewed values understates it."""
    mean = fmean(values)
    deviations = [value / mean - 1 for value in values] if mean else []
    variance = sumprod(deviations, deviations) / (len(values) - 1)
    return variance * (1 + _SKEW_CORRECTION * variance / len(values))


def _compute_t_quantile(quantile: float, degrees_of_freedom: float) -> float:
    """The Cornish-Fisher expansion of Student's t. From 2 degrees of freedom on, its error here is below 1%."""
    z = NormalDist().inv_cdf(quantile)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / degrees_of_freedom**power for power, term in enumerate(terms))


def _to_change_ratio(ratio: float) -> float:
    return round(ratio - 1, _RATIO_DECIMAL_PLACES) + 0  # Adding 0 turns -0.0 into 0.0.
