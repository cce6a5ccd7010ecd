"""Find where a setting, observed in a series of runs, switches to another value and stays there.

Names are compared as they are. Sizes are first mapped to the levels that `shifts.py` finds.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from math import log, sqrt
from statistics import median, mode
from typing import NamedTuple

from runtally.analysis.shifts import (
    CONFIRMATION_COUNT,
    LEVEL_WINDOW,
    MAX_BASELINE,
    MAX_P_VALUE,
    MIN_ABRUPT_BASELINE,
    MIN_BASELINE,
    ShiftRule,
    find_shifts,
)

MIN_SERIES_LENGTH = MIN_ABRUPT_BASELINE + CONFIRMATION_COUNT
_MAX_OUTLIER_SHARE = 0.2  # Of the runs before a switch that have the new value, and of those after it that do not.
_MIN_STEP_SHARE = 0.5  # The part of a change in level that must happen from one run to the next. In a drift it is 0.2.
_MIN_STEP_TO_NOISE = 5  # In standard errors, estimated from the median change from one run to the next.
_ALTERNATION_PERIOD = timedelta(days=7)  # A value that comes and goes within this period is part of a routine.


class Switch[T](NamedTuple):
    position: int  # The index of the first run with the new value.
    old_value: T
    new_value: T


def find_switches[T: Hashable](
    values: Sequence[T], times: Sequence[datetime], min_duration: timedelta
) -> list[Switch[T]]:
    """Return the lasting switches in `values`. The runs on each side of one span at least `min_duration`."""
    starts = [0]
    streaks = _list_streak_starts(values)
    for number, (start, stop) in enumerate(pairwise([*streaks, len(values)])):
        value, before = values[start], range(starts[-1], start)[-MAX_BASELINE:]
        if len(before) < MIN_ABRUPT_BASELINE or times[start] - times[starts[-1]] < min_duration:
            continue
        # A value that had a streak before, or that the old value follows, can be alternation.
        recurs = any(values[index] == value for index in streaks[bisect_left(streaks, starts[-1]) : number])
        if stop < len(values):
            recurs |= values[stop] in values[before.start : start]
            min_count, duration = MIN_ABRUPT_BASELINE, times[stop] - times[start]
        else:
            min_count, duration = CONFIRMATION_COUNT, times[-1] - times[start]
        count = values[start:stop].count(value)
        earlier_share = values[before.start : start].count(value) / len(before)
        if (
            count >= (MIN_BASELINE if recurs else min_count)
            and duration >= (_ALTERNATION_PERIOD if recurs else min_duration)
            and earlier_share <= _MAX_OUTLIER_SHARE
            and earlier_share**count <= MAX_P_VALUE
        ):
            starts.append(start)
    sides = [values[start:stop] for start, stop in pairwise([*starts, len(values)])]
    return [
        Switch(start, mode(before[-MAX_BASELINE:]), after[0])
        for start, (before, after) in zip(starts[1:], pairwise(sides), strict=True)
        if len(after) - after.count(after[0]) <= _MAX_OUTLIER_SHARE * len(after)
    ]


def find_level_switches(
    sizes: Sequence[float], times: Sequence[datetime], min_duration: timedelta, min_ratio: float
) -> Iterator[Switch[float]]:
    """Yield the lasting steps of at least `min_ratio`, up or down, in `sizes`. A gradual drift has none."""
    if not (bounds := [sqrt(low * high) for low, high in pairwise(_list_levels(sizes, min_ratio))]):
        return
    for index, _, _ in find_switches([bisect_left(bounds, size) for size in sizes], times, min_duration):
        old_size, new_size = median(sizes[index - LEVEL_WINDOW : index]), median(sizes[index : index + LEVEL_WINDOW])
        step, last_step = log(new_size / old_size), log(sizes[index] / sizes[index - 1])
        adjacent_sizes = sizes[index - LEVEL_WINDOW : index + LEVEL_WINDOW]
        noise = median(abs(log(second / first)) for first, second in pairwise(adjacent_sizes))
        min_step = _MIN_STEP_TO_NOISE * noise * sqrt(1 / index + 1 / (len(sizes) - index))
        if abs(step) >= max(log(min_ratio), min_step) and last_step / step >= _MIN_STEP_SHARE:
            yield Switch(index, old_size, new_size)


def _list_streak_starts(values: Sequence[Hashable]) -> list[int]:
    """Return where each streak of `CONFIRMATION_COUNT` equal values starts, unless the last one had that value too."""
    starts: list[int] = []
    index = 0
    for value, members in groupby(values):
        length = len(list(members))
        if length >= CONFIRMATION_COUNT and not (starts and values[starts[-1]] == value):
            starts.append(index)
        index += length
    return starts


def _list_levels(sizes: Sequence[float], min_ratio: float) -> list[float]:
    """Return the levels before and after each shift in ascending order, at least `min_ratio` apart."""
    rules = [ShiftRule(min_ratio, min_ratio, is_decrease=is_decrease) for is_decrease in (False, True)]
    shifts = find_shifts(sizes, rules, lambda shift: shift.indexes.start).shifts
    medians = (
        median(sizes[index] for index in indexes)
        for shift in shifts
        if shift.is_accepted or len(shift.indexes) >= MIN_ABRUPT_BASELINE
        for indexes in (shift.baseline_indexes, shift.indexes)
    )
    levels: list[float] = []
    for level in sorted(medians):
        if not levels or level >= levels[-1] * min_ratio:
            levels.append(level)
    return levels
