"""Measure the error rates of `compare`: `python -m scripts.simulate_verdicts` prints docs/compare.md's table."""

from collections import Counter
from random import Random
from typing import NamedTuple

from runtally.analysis.verdict import Cost, Direction, GateStatus, check_increase, compute_verdict

MAX_INCREASE_RATIO = 0.2


class Scenario(NamedTuple):
    before_count: int
    after_count: int
    sigma: float  # Of the log-normal costs.


SCENARIOS = [
    Scenario(3, 3, 0.05),
    Scenario(5, 5, 0.1),
    Scenario(30, 3, 0.3),
    Scenario(10, 10, 0.3),
    Scenario(5, 5, 1),
    Scenario(30, 3, 1),
    Scenario(30, 30, 1),
    Scenario(100, 10, 1.5),
]


def measure_outcome_rates(scenario: Scenario, change_ratio: float, trial_count: int) -> dict[str, float]:
    """Return the share of trials with each gate status, and under "differs" of those with a difference beyond noise."""
    rng, counts = Random(f"{scenario} {change_ratio}"), Counter[str]()

    def draw_costs(count: int, factor: float) -> list[Cost]:
        return [Cost(usd := factor * rng.lognormvariate(0, scenario.sigma), usd) for _ in range(count)]

    for _ in range(trial_count):
        before, after = draw_costs(scenario.before_count, 1), draw_costs(scenario.after_count, 1 + change_ratio)
        counts["differs"] += compute_verdict(before, after).direction is not Direction.WITHIN_NOISE
        counts[check_increase(before, after, MAX_INCREASE_RATIO).status] += 1
    return {outcome: counts[outcome] / trial_count for outcome in ("differs", *GateStatus)}


if __name__ == "__main__":
    for scenario in SCENARIOS:
        same, at_limit, doubled = (measure_outcome_rates(scenario, ratio, 2000) for ratio in (0, MAX_INCREASE_RATIO, 1))
        rates = same["differs"], doubled["differs"], same["passed"], doubled["exceeded"]
        rates_at_limit = at_limit["passed"], at_limit["exceeded"]
        counts = f"{scenario.before_count} and {scenario.after_count}"
        print(counts, scenario.sigma, *(f"{rate:.0%}" for rate in (*rates, *rates_at_limit)), sep=" | ")
