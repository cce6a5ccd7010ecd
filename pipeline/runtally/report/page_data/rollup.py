"""The rollup behind the page's filters. The script selects rows, sums them, and ORs their lower-bound flags."""

from collections.abc import Iterable

import polars as pl
from polars import col

from runtally.metrics.catalog import METRICS, TOTAL_COST, TOTAL_TOKENS
from runtally.metrics.dimensions import PAGE_DIMENSIONS
from runtally.metrics.measurements import Measurements
from runtally.metrics.usage_metrics import COST_CAUSES, IS_SUMMARY

# The measures in the bit mask `short`, lowest bit first. A set bit means that the measure is a lower bound.
_FLAGGED_METRICS = {"cost": TOTAL_COST, "tokens": TOTAL_TOKENS, "requests": "requests.count"}
# The causes that have a column. `other` is what remains of the cost.
CAUSE_COLUMNS = tuple(f"{cause}_usd" for cause in COST_CAUSES if cause != "other")
DIMENSION_LABELS = [col(name).cast(pl.String).fill_null("unknown") for name in PAGE_DIMENSIONS]


def build_rollup(measurements: Measurements) -> pl.DataFrame:
    """Return one row per day and combination of `PAGE_DIMENSIONS`, and one for each such combination with a gap."""
    spend, gaps = measurements.get_population("spend"), measurements.gaps
    spend_rows = (
        spend.lazy()
        .group_by("day", *PAGE_DIMENSIONS)
        .agg(
            col(CAUSE_COLUMNS).sum(),
            requests=METRICS["requests.count"].value.sum(),
            priced=col("cost_usd").is_not_null().any().cast(pl.Int8),
            tokens=col("total_tokens").sum(),
            cost=col("cost_usd").sum(),
            summaries_usd=(col("cost_usd") * IS_SUMMARY).sum(),
            short=build_bit_mask(_is_lower_bound(id).any() for id in _FLAGGED_METRICS.values()),
        )
    )
    # A gap is a row with flags only. A filter on a dimension that gaps lack, such as the model, does not select it.
    gap_dimensions = [name for name in PAGE_DIMENSIONS if name in gaps.columns]
    gap_rows = gaps.group_by("day", *gap_dimensions).agg(
        short=build_bit_mask(
            col("figures").explode().eq(METRICS[id].gap_figure).any() for id in _FLAGGED_METRICS.values()
        )
    )
    gap_rows = gap_rows.with_columns(col(gap_dimensions).cast(pl.String).fill_null("unknown"))
    rows = pl.concat([spend_rows.with_columns(DIMENSION_LABELS).collect(), gap_rows], how="diagonal_relaxed")
    return rows.with_columns(pl.exclude("day", *PAGE_DIMENSIONS).fill_null(0)).sort(*PAGE_DIMENSIONS, "day", "short")


def build_bit_mask(conditions: Iterable[pl.Expr]) -> pl.Expr:
    """Return a number in which bit N is set if condition N is true."""
    return pl.sum_horizontal(
        condition.fill_null(False).cast(pl.Int8) * 2**bit for bit, condition in enumerate(conditions)
    )


def _is_lower_bound(metric_id: str) -> pl.Expr:
    metric = METRICS[metric_id]
    return metric.value.is_null() | (False if metric.partial is None else metric.partial)
