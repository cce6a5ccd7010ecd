"""Find lasting changes of level in a series, such as the cost of a task's runs.

The series is replayed in order, so a shift has the same start on every later night. While it lasts, its baseline is
frozen, and its values never enter a baseline unless the shift is accepted.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import accumulate
from math import comb, sqrt
from statistics import median
from typing import NamedTuple

from runtally.analysis.rank_test import compute_p_value

MIN_BASELINE, MAX_BASELINE = 8, 60  # The baseline's size for the rank test.
CONFIRMATION_COUNT = 3  # A shift has at least this many values.
LEVEL_WINDOW = 5  # The median of this many values is the current level.
MAX_P_VALUE = 2e-4  # Every series is tested every night, so this is far below the usual significance level.
_RANK_WINDOWS = (LEVEL_WINDOW, 10, 20)
MIN_ABRUPT_BASELINE = 5
_THRESHOLD_PERIOD = 10
_RECOVERY_WINDOW = 10
_SPREAD_EXPONENT = 1.6  # From the 90th percentile to about the 98th, in a log-normal distribution.
_MIN_SEPARATED_RATIO = 1.8
_MIN_INVERTED_VALUE = 0.25  # Replaces 0 in a series whose decrease is tested.


class ShiftRule(NamedTuple):
    min_ratio: float  # Between the new median and the baseline's.
    min_abrupt_ratio: float | None  # For a shift to be certain after only `CONFIRMATION_COUNT` values.
    recovery_count: int = 3  # This many consecutive normal values end a shift.
    is_decrease: bool = False


@dataclass(frozen=True)
class Shift:
    rule: ShiftRule
    indexes: range  # Of its values in the series. Those of an accepted shift end with the accepted one.
    baseline_indexes: Sequence[int]
    is_open: bool = False  # It lasts to the end of the series, and is not accepted.
    is_accepted: bool = False  # Its level became the baseline.

    @property
    def level_indexes(self) -> range:
        return self.indexes[-LEVEL_WINDOW:]


class ShiftHistory(NamedTuple):
    shifts: list[Shift]
    normal_indexes: list[int]  # The values that are in no shift, from the last accepted shift on.

    @property
    def current_shift(self) -> Shift | None:
        """The last shift, unless the series has recovered from it."""
        return next((shift for shift in self.shifts[-1:] if shift.is_open or shift.is_accepted), None)


def find_shifts(
    values: Sequence[float],
    rules: Sequence[ShiftRule],
    find_acceptance: Callable[[Shift], int | None],
    min_baseline: int = MIN_ABRUPT_BASELINE,
) -> ShiftHistory:
    """`find_acceptance` returns the index up to which an open shift was accepted as the new level, if it was.

    `min_baseline` is the number of values that must precede an abrupt shift.
    """
    series: dict[ShiftRule, Sequence[float]] = {
        rule: [1 / max(value, _MIN_INVERTED_VALUE) for value in values] if rule.is_decrease else values
        for rule in rules
    }
    history, start = ShiftHistory([], []), 0
    while shift := _find_first_shift(series, range(start, len(values)), history.normal_indexes, min_baseline):
        history.normal_indexes.extend(range(start, shift.indexes.start))
        # Once the series has recovered, the earlier level is the baseline again, even if the shift was accepted.
        if not shift.is_open or (accepted_index := find_acceptance(shift)) is None:
            start = shift.indexes.stop
        else:
            # Its first values start the new baseline. A further shift before `accepted_index` is accepted in turn.
            history.normal_indexes[:] = shift.indexes[:CONFIRMATION_COUNT]
            start, min_baseline = history.normal_indexes[-1] + 1, CONFIRMATION_COUNT
            indexes = range(shift.indexes.start, max(accepted_index + 1, start))
            shift = replace(shift, indexes=indexes, is_open=False, is_accepted=True)
        history.shifts.append(shift)
    history.normal_indexes.extend(range(start, len(values)))
    return history


def find_accepted_index(shift: Shift, times: Sequence[datetime], accepted_times: Sequence[datetime]) -> int | None:
    """Return the last index of `shift`, once it was confirmed, at which one of `accepted_times` falls."""
    indexes = (bisect_right(times, accepted_at) - 1 for accepted_at in accepted_times)
    return max(filter(shift.indexes[CONFIRMATION_COUNT - 1 :].__contains__, indexes), default=None)


def _find_first_shift(
    series: dict[ShiftRule, Sequence[float]], indexes: range, normal_indexes: Sequence[int], min_abrupt_baseline: int
) -> Shift | None:
    """Return the first shift among `indexes`, which follow `normal_indexes`."""

    def list_baseline_indexes(stop: int) -> list[int]:
        return [*normal_indexes[-MAX_BASELINE:], *range(indexes.start, stop)[-MAX_BASELINE:]][-MAX_BASELINE:]

    def list_baseline(values: Sequence[float], stop: int) -> list[float]:
        return sorted(map(values.__getitem__, list_baseline_indexes(stop)))

    flags = (_flag_candidates(values, rule, indexes, partial(list_baseline, values)) for rule, values in series.items())
    for stop, rules in enumerate(zip(*flags, strict=True), indexes.start + 1):
        for rule in filter(None, rules):
            values = series[rule]
            for size in (size for size in (CONFIRMATION_COUNT, *_RANK_WINDOWS) if stop - size >= indexes.start):
                window, baseline = values[stop - size : stop], list_baseline(values, stop - size)
                if (
                    len(baseline) >= min_abrupt_baseline and _is_abrupt(window, baseline, rule)
                    if size == CONFIRMATION_COUNT
                    else len(baseline) >= MIN_BASELINE and _is_significant(window, baseline, rule)
                ):
                    onset = _find_onset(values, range(indexes.start, stop)[-MAX_BASELINE:], window, median(baseline))
                    if len(list_baseline_indexes(onset)) < min_abrupt_baseline:
                        continue
                    end = _find_end(values, rule, range(onset, stop), list_baseline(values, onset))
                    return Shift(rule, range(onset, end), list_baseline_indexes(onset), is_open=end == len(values))
    return None


def _flag_candidates(
    values: Sequence[float], rule: ShiftRule, indexes: range, list_baseline: Callable[[int], list[float]]
) -> Iterator[ShiftRule | None]:
    """For each of `indexes`, yield `rule` if its value is high, as are 2 of the 3 before. A shift opens only there."""
    recent_flags, threshold = deque[bool](maxlen=CONFIRMATION_COUNT + 1), 0.0
    for count, index in enumerate(indexes):
        if count % _THRESHOLD_PERIOD == 0 or count == MIN_ABRUPT_BASELINE:
            baseline = list_baseline(index - min(_THRESHOLD_PERIOD, count // 2))
            threshold = median(baseline) * sqrt(rule.min_ratio) if baseline else 0
        recent_flags.append(is_high := values[index] > threshold)
        yield rule if is_high and sum(recent_flags) >= CONFIRMATION_COUNT else None


def _is_abrupt(window: Sequence[float], baseline: Sequence[float], rule: ShiftRule) -> bool:
    return rule.min_abrupt_ratio is not None and min(window) >= _get_upper_limit(baseline, rule.min_abrupt_ratio) > 0


def _is_significant(window: Sequence[float], baseline: Sequence[float], rule: ShiftRule) -> bool:
    level, center = median(window), median(baseline)
    if level <= center * rule.min_ratio:
        return False
    # A baseline with a second mode, such as idle weekends, overlaps the window. Then its length is the evidence.
    if rule.min_abrupt_ratio and min(window) >= (limit := center * rule.min_abrupt_ratio):
        high_share = (sum(value >= limit for value in baseline) + 1) / (len(baseline) + 2)
        if high_share ** len(window) <= MAX_P_VALUE:
            return True
    # A small baseline cannot reach `MAX_P_VALUE`. It suffices that the values do not overlap, and are far apart.
    min_p_value = 1 / comb(len(window) + len(baseline), len(window)) if level >= center * _MIN_SEPARATED_RATIO else 0
    return compute_p_value(baseline, window) <= max(MAX_P_VALUE, min_p_value)


def _find_onset(values: Sequence[float], indexes: range, window: Sequence[float], center: float) -> int:
    """Return the one of `indexes` from which most values are nearer to the median of `window` than to `center`."""
    level = median(window)
    midpoint = sqrt(level * center) or level / 2
    scores = list(accumulate(1 if values[index] > midpoint else -1 for index in reversed(indexes)))
    size = scores.index(max(scores[CONFIRMATION_COUNT - 1 :]), CONFIRMATION_COUNT - 1) + 1
    return max(indexes[-size], min(indexes[-len(window)], CONFIRMATION_COUNT))  # A series does not start with a shift.


def _find_end(values: Sequence[float], rule: ShiftRule, indexes: range, baseline: Sequence[float]) -> int:
    """Return the index at which the shift that begins with `indexes` has recovered, or the length of `values`.

    `rule.recovery_count` normal values end it, if the baseline is so narrow that the two levels do not overlap.
    Otherwise low values also occur during the shift, by chance or on a long weekend, so a longer window must be normal.
    """
    center, level = median(baseline), median(values[indexes.start : indexes.stop])
    midpoint, max_normal = sqrt(center * level), _get_upper_limit(baseline, rule.min_ratio)
    lower_decile = baseline[len(baseline) // 10]
    is_separated = _get_upper_limit(baseline, 1) <= midpoint and lower_decile * level >= midpoint * center
    for stop in range(indexes.stop + rule.recovery_count, len(values) + 1):
        if values[stop - 1] > midpoint:
            continue
        window = values[stop - rule.recovery_count : stop]
        if is_separated and max(window) <= midpoint and median(window) <= max_normal:
            return stop - rule.recovery_count
        window = values[max(stop - _RECOVERY_WINDOW, indexes.start) : stop]
        is_normal = sum(value > midpoint for value in window) <= 2 and median(window) <= center * rule.min_ratio
        if is_normal and stop - LEVEL_WINDOW >= indexes.stop:
            return stop - LEVEL_WINDOW
    return len(values)


def _get_upper_limit(baseline: Sequence[float], min_ratio: float) -> float:
    """Return the top of the usual range of `baseline`, which is sorted: at least `min_ratio` times its median."""
    skipped_count = max(len(baseline) // 10, len(baseline) >= MIN_ABRUPT_BASELINE)  # One outlier never counts.
    center, upper_decile = median(baseline), baseline[-1 - skipped_count]
    return center and center * max(min_ratio, float((upper_decile / center) ** _SPREAD_EXPONENT))
