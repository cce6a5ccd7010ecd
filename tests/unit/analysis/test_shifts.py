"""Lasting changes of level in a series."""

import random

import pytest

from runtally.analysis.shifts import ShiftRule, find_shifts

RULE = ShiftRule(min_ratio=1.3, min_abrupt_ratio=1.8)


def list_shifts(values, accepted_index=None):
    history = find_shifts(values, [RULE], lambda shift: accepted_index if accepted_index in shift.indexes else None)
    return [(shift.indexes, shift.is_open, shift.is_accepted) for shift in history.shifts]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], []),
        ([10] * 4 + [30] * 3, []),
        ([10] * 5 + [30] * 2, []),
        ([10] * 5 + [30] * 3, [(range(5, 8), True, False)]),
        ([10] * 5 + [30] * 3 + [10] * 2, [(range(5, 10), True, False)]),
        ([10] * 5 + [30] * 3 + [10] * 3, [(range(5, 8), False, False)]),
        ([10] * 5 + [100] * 3 + [25] * 9, [(range(5, 17), True, False)]),
        ([10] * 5 + [30] * 99 + [10] * 3 + [30] * 3, [(range(5, 104), False, False), (range(107, 110), True, False)]),
        ([10] * 4 + [50] + [10] * 4 + [30] * 3, [(range(9, 12), True, False)]),
        ([10] * 30 + [30, 30, 10] * 7, [(range(30, 51), True, False)]),
        (([10] * 6 + [50]) * 8 + [10] + [30] * 5, [(range(57, 62), True, False)]),
        ([10] * 30 + [14] * 5, [(range(30, 35), True, False)]),
        ([0] * 30 + [4] * 5, [(range(30, 35), True, False)]),
    ],
)
def test_shift_starts_and_ends(values, expected):
    assert list_shifts(values) == expected


def test_acceptance_covers_each_level_up_to_its_index():
    values = [10] * 5 + [30] * 20 + [90] * 4
    assert [shift[1:] for shift in list_shifts(values, accepted_index=28)] == [(False, True), (False, True)]
    assert list_shifts(values, accepted_index=24) == [(range(5, 25), False, True), (range(25, 29), True, False)]


def test_recovery_restores_the_baseline_before_an_accepted_shift():
    values = [10] * 5 + [30] * 20 + [10] * 3 + [30] * 3
    assert list_shifts(values, accepted_index=9) == [(range(5, 25), False, False), (range(28, 31), True, False)]


@pytest.mark.parametrize("seed", range(20))
def test_later_values_never_move_the_start_of_a_shift(seed):
    rng = random.Random(seed)
    levels = [level for _ in range(6) for level in [rng.choice([1, 1, 2, 5])] * rng.randrange(1, 30)]
    values = [level * rng.lognormvariate(0, 0.2) for level in levels]
    final_starts = [indexes.start for indexes, *_ in list_shifts(values)]
    for stop in range(len(values)):
        starts = [indexes.start for indexes, *_ in list_shifts(values[:stop])]
        assert starts == final_starts[: len(starts)]


@pytest.mark.parametrize(("factor", "run_count", "sigma"), [(3, 3, 0.25), (2, 20, 0.25), (3, 20, 0.4)])
def test_9_in_10_shifts_are_found(factor, run_count, sigma):
    rng = random.Random(0)
    series = ([level * rng.lognormvariate(0, sigma) for level in [1] * 30 + [factor] * run_count] for _ in range(500))
    assert sum(any(is_open for _, is_open, _ in list_shifts(values)) for values in series) >= 450
