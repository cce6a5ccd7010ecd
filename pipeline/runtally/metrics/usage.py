"""The usage table: requests, tokens and cost for each combination of the requested dimensions' values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import polars as pl
from polars import col

from runtally.concurrency import run_concurrently
from runtally.errors import UserError
from runtally.metrics.catalog import DISCOUNTED_COST, METRICS, SUMMARY_COST, TOTAL_COST, TOTAL_TOKENS
from runtally.metrics.dimensions import DIMENSIONS, OWNER_DIMENSIONS, PERIODS
from runtally.metrics.gaps import STALE_LAKE
from runtally.metrics.kpi_table import Figure
from runtally.metrics.kpis import compute_kpis
from runtally.metrics.measurements import Measurements
from runtally.metrics.metric import Metric
from runtally.metrics.segments import find_breakdown
from runtally.metrics.usage_metrics import IS_SUMMARY, TOKEN_KINDS

BLOCK_DURATION = timedelta(hours=5)
BLOCK_DIMENSIONS = ("machine", "person", "agent")  # With the hour, they determine the block.
# The metric of each column. The cost includes summaries; their tokens have a separate column.
COLUMNS = {
    "requests": replace(METRICS["requests.count"], where=None),  # 0 in a row that has only summaries.
    **{f"{kind}_tokens": METRICS[f"requests.{kind}_tokens"] for kind in (*TOKEN_KINDS, "total")},
    "cost_usd": METRICS[TOTAL_COST],
    "discounted_cost_usd": METRICS[DISCOUNTED_COST],
}
SUMMARY_COLUMNS = {
    "summary_cost_usd": replace(METRICS[SUMMARY_COST], zero_if_present=None),
    "summary_tokens": replace(METRICS[TOTAL_TOKENS], where=IS_SUMMARY, gap_figure=None),
}
_REQUEST_COST = METRICS["requests.cost_usd"]
_SEPARATOR = "\0"  # No segment name contains NUL.


@dataclass(frozen=True)
class UsageTable:
    dimensions: Sequence[str]
    # One row per combination and a final one for the total (`is_total`). `figures` holds each row's KPI rows.
    rows_with_total: pl.DataFrame

    @property
    def rows(self) -> pl.DataFrame:
        """The rows without the total, so that the sum of a column counts each request once."""
        return self.rows_with_total.filter(col("is_total").not_()).drop("is_total", "figures")

    @property
    def has_unassigned_gap(self) -> bool:
        """Whether the total is a lower bound although none of the rows is."""
        return self.rows_with_total["is_lower_bound"].to_list() == [*[False] * len(self.rows), True]


def compute_usage(measurements: Measurements, dimensions: Sequence[str]) -> UsageTable:
    """Return the rows in order of their periods, and within a period the most expensive first."""

    def select_kpi(metric: str, column: str = "value") -> pl.Expr:
        return col(column).filter(col("metric") == metric).first()

    def select_value(metric: Metric) -> pl.Expr:
        return select_kpi(metric.id).cast(pl.Float64 if metric.unit == "usd" else pl.Int64)

    columns = {name: metric for name, metric in COLUMNS.items() if measurements.has_metric(metric)}
    metrics = [*columns.values(), *SUMMARY_COLUMNS.values(), _REQUEST_COST]
    has_summaries = select_kpi(SUMMARY_COST, "sample") > 0
    rows = (
        compute_combination_kpis(measurements, metrics, dimensions)
        .group_by(*dimensions, is_total=col("dimension") == "all")
        .agg(
            **{name: select_value(metric) for name, metric in columns.items()},
            unpriced_requests=select_kpi(_REQUEST_COST.id, "missing").fill_null(0),
            is_lower_bound=select_kpi(TOTAL_COST, "is_lower_bound")
            | select_kpi("requests.total_tokens", "is_lower_bound").fill_null(False)
            | (select_kpi(TOTAL_COST, "missing") > 0),
            **{
                name: pl.when(has_summaries).then(select_value(metric)).otherwise(0)
                for name, metric in SUMMARY_COLUMNS.items()
            },
            figures=pl.struct("metric", *Figure.__dataclass_fields__),
        )
    )
    periods = [name for name in dimensions if name in (*PERIODS, "block")]
    other_dimensions = [name for name in dimensions if name not in periods]
    if set(dimensions).intersection(OWNER_DIMENSIONS) and len(measurements.merged_lakes):
        rows = _add_rows_of_stale_lakes(rows, measurements.gaps, dimensions)
    return UsageTable(dimensions, rows.sort("is_total", *periods, -col("cost_usd"), *other_dimensions, nulls_last=True))


def _add_rows_of_stale_lakes(rows: pl.DataFrame, gaps: pl.DataFrame, dimensions: Sequence[str]) -> pl.DataFrame:
    """Add a lower bound of 0 for each combination that has only a stale lake's gap, so that nobody is left out."""
    breakdowns = [find_breakdown(name, gaps.columns) for name in dimensions]
    labels = {breakdown.dimension: breakdown.build_label().cast(pl.String) for breakdown in breakdowns if breakdown}
    if len(labels) < len(dimensions):
        return rows
    combinations = gaps.filter(kind=STALE_LAKE).select(**labels).unique().join(rows, on=dimensions, how="anti")
    zeros = (pl.lit(0, data_type).alias(name) for name, data_type in rows.schema.items() if data_type.is_numeric())
    new_rows = combinations.with_columns(*zeros, is_total=False, is_lower_bound=True)
    return pl.concat([rows, new_rows], how="diagonal_relaxed")


def compute_combination_kpis(
    measurements: Measurements, metrics: Sequence[Metric], dimensions: Sequence[str]
) -> pl.DataFrame:
    """Return the KPI rows of `metrics` on `spend`, overall and per combination, with a column for each dimension."""
    spend, gaps = run_concurrently(lambda: measurements.get_population("spend"), lambda: measurements.gaps)
    if "block" in dimensions:
        blocks = _find_blocks(measurements, by_machine="machine" in dimensions and "person" not in dimensions)
        spend, gaps = (_add_block_column(frame, blocks) for frame in (spend, gaps))
    for name in dimensions:
        if name == "skill" or not find_breakdown(name, spend.columns):
            columns = ["day", *measurements.reader.list_columns("spend")]
            supported_dimensions = (name for name in DIMENSIONS if name != "skill" and find_breakdown(name, columns))
            raise UserError(
                f"--by: cost cannot be split by {name}; choose from {', '.join(supported_dimensions)}, block"
            )

    def add_combination_column(frame: pl.DataFrame) -> pl.DataFrame:
        breakdowns = (find_breakdown(name, frame.columns) for name in dimensions)
        labels = [breakdown.build_label() for breakdown in breakdowns if breakdown]
        if len(labels) < len(dimensions):  # Gaps that lack a dimension's column affect only the total.
            return frame
        return frame.with_columns(combination=pl.concat_str(labels, separator=_SEPARATOR))

    spend, gaps = add_combination_column(spend), add_combination_column(gaps)
    kpis = compute_kpis(metrics, lambda _: spend, ["combination"], lambda: gaps)
    segment_names = pl.when(col("dimension") != "all").then(col("segment").str.split(_SEPARATOR))
    return kpis.with_columns(segment_names.list.get(index).alias(name) for index, name in enumerate(dimensions))


def _find_blocks(measurements: Measurements, by_machine: bool) -> pl.DataFrame:
    """Return one row per account and hour that has a request, with the start of its block.

    A block starts at the hour of the first request after the previous block, and lasts `BLOCK_DURATION`. Blocks are
    computed from all of the account's requests in the store, regardless of the report's scope.
    """
    hours = measurements.reader.run_query("active_hours", by_machine=by_machine)
    starts: list[datetime] = []
    previous_key = None
    for *key, hour in hours.select("account", "agent", "hour").iter_rows():
        starts.append(starts[-1] if key == previous_key and hour < starts[-1] + BLOCK_DURATION else hour)
        previous_key = key
    local_starts = pl.Series(starts, dtype=pl.Datetime("us", "UTC")).dt.convert_time_zone(measurements.scope.zone.key)
    blocks = hours.select(*BLOCK_DIMENSIONS, "hour", block=local_starts.dt.strftime("%Y-%m-%d %H:%M"))
    return blocks.unique([*BLOCK_DIMENSIONS, "hour"])


def _add_block_column(frame: pl.DataFrame, blocks: pl.DataFrame) -> pl.DataFrame:
    keyed_frame = frame.with_columns(col(BLOCK_DIMENSIONS).cast(pl.String), hour=col("at").dt.truncate("1h"))
    return keyed_frame.join(blocks, on=[*BLOCK_DIMENSIONS, "hour"], how="left", nulls_equal=True)
