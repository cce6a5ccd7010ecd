"""The conversion of runs' costs to a cost per request."""

import random
from math import inf

import pytest

from runtally.analysis.cost_samples import spread_over_requests
from runtally.analysis.verdict import Cost, Direction, compute_verdict


def test_mean_is_total_cost_over_requests_of_priced_runs():
    costs = [Cost(1, 1), Cost(9, inf, True), Cost(None, inf, True), Cost(5, 5)]
    sample = spread_over_requests(costs, [10, 30, 7, None])
    assert (sample[0].usd + sample[1].usd) / 2 == pytest.approx(10 / 40) and sample[2].usd is None
    assert [cost.max_usd == inf for cost in sample] == [False, True, True]


def test_correlated_requests_rarely_give_a_verdict():
    rng = random.Random(1)

    def draw_side():
        counts = [1 + int(rng.lognormvariate(3, 1)) for _ in range(15)]
        costs = [0.02 * count**1.2 * rng.lognormvariate(0, 0.3) for count in counts]
        return spread_over_requests([Cost(usd, usd) for usd in costs], counts)

    directions = [compute_verdict(draw_side(), draw_side()).direction for _ in range(400)]
    assert directions.count(Direction.WITHIN_NOISE) >= 0.92 * len(directions)
