"""The verdict on two sets of costs, the gate, and their error rates."""

from math import exp, inf, sqrt

import pytest

from runtally.analysis.verdict import Cost, Direction, GateStatus, check_increase, compute_verdict
from scripts.simulate_verdicts import MAX_INCREASE_RATIO, SCENARIOS, Scenario, measure_outcome_rates


def build_costs(*values):
    return [Cost(usd, usd) for usd in values]


STEADY = build_costs(0.99, 1, 1.01)
UNKNOWN_COST = Cost(None, inf, True)


def test_interval_matches_student_t():
    verdict = compute_verdict(build_costs(9, 10, 11), build_costs(18, 20, 22))
    margin = 2.776 * sqrt(2 * 0.01 * 1.01 / 3)  # 4 degrees of freedom; each relative variance is 0.01, raised by 1%.
    assert (verdict.direction, verdict.change_ratio, verdict.is_robust) == (Direction.HIGHER, 1, True)
    assert (verdict.interval.low, verdict.interval.high) == pytest.approx(
        (2 / exp(margin) - 1, 2 * exp(margin) - 1), abs=1e-3
    )


@pytest.mark.parametrize(
    ("before", "after", "direction", "change_ratio"),
    [
        ([0.3] * 3, [0.1 + 0.2] * 9, Direction.WITHIN_NOISE, 0),
        ([1, 1, 1], [0, 0, 0], Direction.LOWER, -1),
        ([0, 0, 0], [1, 1, 1], Direction.UNKNOWN, None),
        ([1, 1], [2, 2, 2], Direction.UNKNOWN, 1),
        ([], [2, 2, 2], Direction.UNKNOWN, None),
        ([1] * 4, [1, 1, 1, 97], Direction.WITHIN_NOISE, 24),
    ],
)
def test_verdict_on_edge_cases(before, after, direction, change_ratio):
    verdict = compute_verdict(build_costs(*before), build_costs(*after))
    assert (verdict.direction, verdict.change_ratio) == (direction, change_ratio)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (STEADY, build_costs(1.09, 1.1, 1.11), GateStatus.PASSED),
        (STEADY, build_costs(1.29, 1.3, 1.31), GateStatus.EXCEEDED),
        (build_costs(1, 1, 1), build_costs(1.2, 1.2, 1.2), GateStatus.PASSED),
        (STEADY, build_costs(9, 9), GateStatus.TOO_FEW_RUNS),
        (STEADY, build_costs(0.1, 1, 3), GateStatus.TOO_NOISY),
        (build_costs(0, 0, 0), STEADY, GateStatus.ZERO_BASELINE),
        (STEADY, [UNKNOWN_COST] * 3, GateStatus.INCOMPLETE_COSTS),
        (STEADY, [*STEADY, UNKNOWN_COST], GateStatus.INCOMPLETE_COSTS),
        (STEADY, [*STEADY * 7, UNKNOWN_COST], GateStatus.PASSED),
        (STEADY, [Cost(1, 1.05, True)] * 3, GateStatus.PASSED),
        (STEADY, [Cost(1, 1.5, True)] * 3, GateStatus.INCOMPLETE_COSTS),
        (STEADY, [Cost(2, inf, True)] * 3, GateStatus.EXCEEDED),
        ([Cost(1, inf, True)] * 3, STEADY, GateStatus.PASSED),
        ([Cost(0.5, inf, True)] * 3, STEADY, GateStatus.INCOMPLETE_COSTS),
        ([*STEADY, UNKNOWN_COST], build_costs(2, 2, 2), GateStatus.EXCEEDED),
    ],
)
def test_gate_decides_only_what_noise_and_incomplete_costs_cannot_reverse(before, after, expected):
    assert check_increase(before, after, 0.2).status is expected


@pytest.mark.parametrize("scenario", SCENARIOS, ids=str)
def test_error_rates_stay_near_five_percent(scenario):
    assert measure_outcome_rates(scenario, 0, 400)["differs"] < 0.085
    at_limit = measure_outcome_rates(scenario, MAX_INCREASE_RATIO, 400)
    assert max(at_limit[GateStatus.PASSED], at_limit[GateStatus.EXCEEDED]) < 0.085


@pytest.mark.parametrize(
    ("scenario", "min_power"), [(Scenario(3, 3, 0.05), 0.99), (Scenario(10, 10, 0.3), 0.95), (Scenario(30, 30, 1), 0.4)]
)
def test_doubled_cost_is_detected(scenario, min_power):
    rates = measure_outcome_rates(scenario, 1, 400)
    assert min(rates["differs"], rates[GateStatus.EXCEEDED]) > min_power
