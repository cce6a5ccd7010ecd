"""The one-sided Mann-Whitney U test. It uses only ranks, so it suits skewed values with outliers."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from math import comb, sqrt
from statistics import NormalDist

_MAX_EXACT_SIZE = 5  # For more values, the normal approximation is used. It overstates small p-values.


def compute_p_value(baseline: Sequence[float], values: Sequence[float], is_decrease: bool = False) -> float:
    """Return the probability of `values` this far above (or below) `baseline` by chance. `baseline` must be sorted."""
    # The number of (baseline, value) pairs whose value is higher. A tie counts 0.5.
    u_higher = sum(bisect_left(baseline, value) + bisect_right(baseline, value) for value in values) / 2
    m, n = len(baseline), len(values)
    u = u_higher if is_decrease else m * n - u_higher
    if n > _MAX_EXACT_SIZE:
        return NormalDist(m * n / 2, sqrt(m * n * (m + n + 1) / 12)).cdf(u)
    return _compute_u_distribution(m, n)[int(u)]


@cache
def _compute_u_distribution(m: int, n: int) -> list[float]:
    """Return P(U <= u) for each u, for samples of sizes `m` and `n` from one distribution.

    The frequencies of U are the coefficients of the Gaussian binomial coefficient (m + n choose n).
    """
    counts = [1] + [0] * (m * n)
    for step in range(1, n + 1):
        for u in range(m * n, m + step - 1, -1):
            counts[u] -= counts[u - m - step]
        for u in range(step, m * n + 1):
            counts[u] += counts[u - step]
    total = comb(m + n, n)
    return [count / total for count in accumulate(counts)]
