"""Decompose the cost difference between two sets of requests into causes that sum to it.

Cost is a sum over token categories of: request count x tokens per request x price per token. Each factor gets its
Shapley share of a product's change, so the result does not depend on the order of the factors.
"""

from collections import Counter
from typing import NamedTuple

import polars as pl
import polars.selectors as cs
from polars import col

from runtally.metrics.usage_metrics import IS_SUMMARY, PROMPT_TOKENS, SUMMARY_LABEL

CAUSES = {
    "requests": "Number of requests",
    "context": "Context per request",
    "output": "Output per request",
    "price": "Model and price",
    "cache_misses": "Cache misses",
    "summaries": SUMMARY_LABEL,
}
# The (cause, token count, USD) of each token category. The USD amounts sum to the total cost.
_TOKEN_CATEGORIES = [
    ("output", col("output_tokens").sum(), col("generated_usd").sum()),
    ("cache_misses", col("missed_tokens").sum(), col("cache_misses_usd").sum()),
    ("context", col("carried_tokens").sum(), col("carried_usd").sum()),
    (
        "context",
        PROMPT_TOKENS.sum() - col("carried_tokens").sum(),
        col("cost_usd").sum() - col("generated_usd").sum() - col("cache_misses_usd").sum() - col("carried_usd").sum(),
    ),
]


class _Factors(NamedTuple):
    request_count: float
    tokens_per_request: float
    usd_per_token: float


def attribute_cost_change(
    before: pl.DataFrame, after: pl.DataFrame, day_counts: tuple[int, int] = (1, 1)
) -> dict[str, float]:
    """Return USD by cause for two `spend` populations, each divided by its `day_counts`. Unpriced rows are ignored."""
    amounts = cs.matches("^weight$|_tokens$|_usd$")
    before, after = (
        rollup.select("is_summary", amounts / count) for rollup, count in zip((before, after), day_counts, strict=True)
    )
    priced_rollups = [rollup.filter(col("cost_usd").is_not_null(), ~IS_SUMMARY) for rollup in (before, after)]
    causes: Counter[str] = Counter({cause: 0 for cause in CAUSES if cause != "summaries"})
    for cause, tokens, usd in _TOKEN_CATEGORIES:
        sums = [rollup.select(col("weight").sum(), tokens=tokens, usd=usd).row(0) for rollup in priced_rollups]
        shares = _compute_shapley_shares(*_compute_factors(*sums))
        for name, share in zip(("requests", cause, "price"), shares, strict=True):
            causes[name] += share  # type: ignore[assignment]
    result: dict[str, float] = dict(causes)
    # Cost without tokens, such as web searches in a category whose token count is 0, is attributed to "price".
    result["price"] += (
        float(priced_rollups[1]["cost_usd"].sum()) - float(priced_rollups[0]["cost_usd"].sum()) - sum(result.values())
    )
    summary_costs = [rollup.filter(IS_SUMMARY)["cost_usd"] for rollup in (before, after)]
    if any(map(len, summary_costs)):
        result["summaries"] = float(summary_costs[1].sum()) - float(summary_costs[0].sum())
    return result


def _compute_factors(*sums: tuple[float, ...]) -> list[_Factors]:
    """Return the factors of both sides. An undefined factor takes the other side's value, so its share is 0."""
    tokens = [count / requests if requests else None for requests, count, _ in sums]
    prices = [usd / count if count else None for _, count, usd in sums]

    def get_factor(values: list[float | None], side: int) -> float:
        return next((value for value in (values[side], values[1 - side]) if value is not None), 0)

    return [_Factors(sums[side][0], get_factor(tokens, side), get_factor(prices, side)) for side in (0, 1)]


def _compute_shapley_shares(old: _Factors, new: _Factors) -> list[float]:
    shares = []
    for index in range(3):
        (y0, y1), (z0, z1) = ((old[other], new[other]) for other in range(3) if other != index)
        shares.append((new[index] - old[index]) * ((y0 * z0 + y1 * z1) / 3 + (y0 * z1 + y1 * z0) / 6))
    return shares
