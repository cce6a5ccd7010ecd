"""List the cost of each run and of each day in a scope, as the input of a verdict."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import starmap
from math import inf
from statistics import fmean

import polars as pl
from polars import col

from runtally.analysis.verdict import Cost
from runtally.metrics.measurements import Measurements

# A summary without a cost is priced at its model's lowest rates. A one-hour cache write costs 1.6 times the lowest.
MAX_RATE_FACTOR = 1.6
_INEQUALITY_EXPONENT = 0.25  # Calibrated on log-normal run lengths, for about 5% false verdicts.
_IS_PRICED_FROM_TOKENS = col("is_summary") & col("cost_is_partial") & ~col("output_is_partial").fill_null(False)


def get_rate_factor(sides: Sequence[Measurements]) -> float:
    """Return by how much a cost that is priced from tokens may be short. If all are, that cancels in a ratio."""
    is_uniform = all(side.get_population("spend").select(_IS_PRICED_FROM_TOKENS.all()).item() for side in sides)
    return 1 if is_uniform else MAX_RATE_FACTOR


def list_run_costs(side: Measurements, attempts: pl.DataFrame, rate_factor: float) -> list[Cost]:
    """Return the cost of each run, with its retries, among `attempts`, which are rows of the population `run_costs`."""
    runs = compute_run_costs(side, attempts, rate_factor).select(Cost._fields)
    return [Cost(*row) for row in runs.sort(pl.all()).rows()]


def compute_run_costs(side: Measurements, attempts: pl.DataFrame, rate_factor: float) -> pl.DataFrame:
    """Return one row per `retry_group` in `attempts`, with the fields of `Cost` and `is_priced_from_tokens`.

    The cost of a run that failed does not bound that of a complete one.
    """
    summaries = side.get_population("spend").filter(_IS_PRICED_FROM_TOKENS)
    is_priced_from_tokens = col("session").is_in(summaries["session"].cast(pl.String).implode())
    gaps, is_unlogged = side.cost_gaps, col("kind") == "unlogged_spend"
    is_below_agent_total = col("session").is_in(gaps.filter(is_unlogged)["session"].implode())
    is_unbounded = col("session").is_in(gaps.remove(is_unlogged)["session"].implode()) | (col("unpriced_turns") > 0)
    max_usd = (
        pl.when(
            is_unbounded | (col("has_failed") & (col("retry_index") == col("retry_index").max().over("retry_group")))
        )
        .then(None)
        .when(is_below_agent_total)
        .then(col("agent_total_usd").clip(lower_bound=col("cost_usd")))
        .when(is_priced_from_tokens)
        .then(col("cost_usd") * rate_factor)
        .when(~col("cost_is_partial").fill_null(False))
        .then("cost_usd")
        .when(col("lower_bound_share").is_between(0, 1, closed="none"))
        .then(col("cost_usd") / (1 - col("lower_bound_share")))
    )
    attempts = attempts.with_columns(
        max_usd=max_usd.fill_null(inf), is_priced_from_tokens=is_priced_from_tokens | col("cost_usd").is_null()
    )
    return attempts.group_by("retry_group").agg(
        col("max_usd").sum(),
        col("is_priced_from_tokens").all(),
        usd=_sum_known_costs(),
        is_lower_bound=_is_lower_bound(),
    )


def spread_over_requests(costs: Sequence[Cost], request_counts: Sequence[int | None]) -> list[Cost]:
    """Convert the `costs` of runs to a sample whose mean is the cost per request.

    A run's requests are not independent, so the run stays the unit. The values are the jackknife's pseudo-values of the
    ratio of the totals, centred on that ratio. They are spread further if a few long runs have most of the requests.
    """
    runs = [(cost, count) for cost, count in zip(costs, request_counts, strict=True) if count]
    priced_runs = [(cost.usd, count) for cost, count in runs if cost.usd is not None]
    if not priced_runs:
        return [cost for cost, _ in runs]
    total_usd, total_count = sum(usd for usd, _ in priced_runs), sum(count for _, count in priced_runs)
    request_usd = total_usd / total_count
    size_inequality = len(priced_runs) * sum((count / total_count) ** 2 for _, count in priced_runs)
    scale: float = (len(priced_runs) - 1) * size_inequality**_INEQUALITY_EXPONENT

    def compute_influence(usd: float, count: int) -> float:
        return scale * (usd - request_usd * count) / max(total_count - count, 1)

    center = request_usd - fmean(starmap(compute_influence, priced_runs))

    def convert(cost: Cost, count: int) -> Cost:
        if cost.usd is None:
            return cost
        usd = center + compute_influence(cost.usd, count)
        return Cost(usd, usd + (cost.max_usd - cost.usd) * len(priced_runs) / total_count, cost.is_lower_bound)

    return list(starmap(convert, runs))


def list_session_shares(side: Measurements, rate_factor: float) -> list[Cost]:
    """Return the part of each session's cost that is in the scope of `side`."""
    return sorted(
        _sum_spend(side, col("session").cast(pl.String), rate_factor).values(), key=lambda cost: cost.usd or 0
    )


def list_interval_costs(side: Measurements, bounds: Sequence[datetime], rate_factor: float) -> list[Cost]:
    """Return the cost between each two consecutive `bounds`."""
    naive_bounds = pl.Series([bound.astimezone(UTC).replace(tzinfo=None) for bound in bounds], dtype=pl.Datetime("us"))
    index = pl.lit(naive_bounds).search_sorted(col("last_at"), side="right")
    costs = _sum_spend(side, pl.when(col("last_at").is_not_null()).then(index), rate_factor)
    # Unless no cost is known at all, an interval that has only unpriced requests counts as at least 0.
    if is_priced := any(cost.usd is not None for cost in costs.values()):
        costs = {index: cost._replace(usd=cost.usd or 0) for index, cost in costs.items()}
    return [costs.get(index, Cost(0, 0) if is_priced else Cost(None, inf)) for index in range(1, len(bounds))]


def _sum_spend(side: Measurements, key: pl.Expr, rate_factor: float) -> dict[object, Cost]:
    """Sum `spend` by `key`. Unfinished requests are taken to lack as much as the finished ones cost on average."""
    finished_share = (
        col("member_count").filter(~col("output_is_partial").fill_null(False)).sum() / col("member_count").sum()
    )
    max_usd = col("cost_usd") * pl.when(_IS_PRICED_FROM_TOKENS).then(rate_factor).otherwise(1)
    groups = side.get_population("spend").with_columns(key=key).group_by("key")
    rows = groups.agg(
        usd=_sum_known_costs(),
        max_usd=(max_usd.fill_null(inf).sum() / finished_share).fill_nan(inf),
        is_lower_bound=_is_lower_bound(),
    )
    gap_keys = set(side.cost_gaps.with_columns(last_at="at").select(key).to_series())
    return {key: Cost(usd, inf, True) if key in gap_keys else Cost(usd, *rest) for key, usd, *rest in rows.rows()}


def _sum_known_costs() -> pl.Expr:
    return pl.when(col("cost_usd").is_not_null().any()).then(col("cost_usd").sum())


def _is_lower_bound() -> pl.Expr:
    return (col("cost_is_partial") | col("cost_usd").is_null()).any()
