"""Lasting switches in a series of names or sizes."""

import random
from datetime import datetime, timedelta

import pytest

from runtally.analysis.switches import find_level_switches, find_switches

TRIAL_COUNT = 200


def list_times(count, runs_per_day=1):
    return [datetime(2026, 1, 1) + timedelta(days=index / runs_per_day) for index in range(count)]


def list_switches(values, runs_per_day=1, min_days=0):
    return find_switches(values, list_times(len(values), runs_per_day), timedelta(days=min_days))


def list_level_switches(sizes):
    return list(find_level_switches(sizes, list_times(len(sizes)), timedelta(), 1.1))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("aaaaabbb", [(5, "a", "b")]),
        ("aaaabbbb", []),  # Too few runs before.
        ("aaaaaaabb", []),  # Too few runs since.
        ("aaaaabaaaaa", []),
        ("aaaaaabbbaaaaaaaa", []),
        ("ab" * 20, []),
        ("aaaaabb" * 8 + "bb", []),
        ("aaaaabbb" * 5, []),  # Streaks that are shorter than a week.
        ("aaabaaaa" + "bbbbbabbbb", [(8, "a", "b")]),  # One outlier on each side.
        ("a" * 6 + "b" * 5 + "c" * 3, [(6, "a", "b"), (11, "b", "c")]),
        ("a" * 6 + "b" * 3 + "c" * 6, [(9, "a", "c")]),
        ("a" * 10 + "b" * 10 + "a" * 3, [(10, "a", "b"), (20, "b", "a")]),  # A rollback.
        ("aab" * 4 + "c" * 5, [(12, "a", "c")]),
        ("a" * 8 + "bbb" + "ab" * 10, []),  # Alternation that starts with a streak.
    ],
)
def test_only_lasting_switches_are_found(values, expected):
    assert list_switches(values) == expected


def test_weekly_routine_of_hourly_task_is_no_switch():
    assert list_switches(("a" * 144 + "b" * 24) * 4, runs_per_day=24) == []


def test_each_side_spans_min_duration():
    assert list_switches("a" * 40 + "b" * 10, runs_per_day=10, min_days=2) == []
    assert list_switches("a" * 40 + "b" * 30, runs_per_day=10, min_days=2) == [(40, "a", "b")]


def test_steps_up_and_down_have_their_adjacent_levels():
    sizes = [20_000] * 10 + [30_000] * 12 + [15_000] * 9 + [90_000] + [15_000] * 3
    assert list_level_switches(sizes) == [(10, 20_000, 30_000), (22, 30_000, 15_000)]


@pytest.mark.parametrize("growth", [1.002, 1.02, 1.1])
def test_drift_is_no_step(growth):
    assert list_level_switches([20_000 * growth**index for index in range(60)]) == []


@pytest.mark.parametrize("run_count", [12, 60])
def test_noise_rarely_gives_a_switch(run_count):
    rng = random.Random(run_count)
    for share in (0.05, 0.2, 0.5):
        trials = ([rng.random() < share for _ in range(run_count)] for _ in range(TRIAL_COUNT))
        assert sum(bool(list_switches(values)) for values in trials) <= 0.03 * TRIAL_COUNT, share
    for sigma in (0.02, 0.1, 0.5):
        trials = ([20_000 * rng.lognormvariate(0, sigma) for _ in range(run_count)] for _ in range(TRIAL_COUNT))
        assert sum(bool(list_level_switches(sizes)) for sizes in trials) <= 0.03 * TRIAL_COUNT, sigma


def test_step_is_found_in_noise():
    rng = random.Random(1)
    for _ in range(TRIAL_COUNT):
        sizes = [size * rng.lognormvariate(0, 0.02) for size in [20_000] * 15 + [16_000] * 6]
        assert [switch.position for switch in list_level_switches(sizes)] == [15]
