"""Attribute the difference between each provider's bill and its logs to causes, which add up to that difference."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum, auto

import polars as pl
from polars import col

from runtally.metrics.bills import can_split_bill, fetch_bill_comparison
from runtally.metrics.measurements import Measurements

_TOLERANCE_USD = 1e-6


class Cause(StrEnum):
    DAYS_WITHOUT_LOGS = auto()
    MODELS_WITHOUT_LOGS = auto()
    LOGS_BELOW_BILL = auto()
    LOGS_ABOVE_BILL = auto()
    PARTIAL_DAYS = auto()  # The logs are above a bill that lacks part of the day.
    UNPRICED = auto()
    NON_TOKEN_CHARGES = auto()
    ROUNDING = auto()
    DISCOUNTS = auto()


@dataclass(frozen=True, kw_only=True)
class BillSummary:
    """One provider's bill. The field names are keys in `report.json`."""

    provider: str
    first_day: date
    last_day: date
    billed_usd: float  # `logged_usd` plus `differences`. A day that has only a token CSV counts at list prices.
    list_usd: float
    logged_usd: float
    explained_share: float | None  # `logged_usd` over `list_usd`. It can exceed 1.
    matched_usd: float  # `logged_usd`, without what exceeds the bill of its own day and model.
    differences: dict[Cause, float]
    excluded_usd: float
    undetermined_usd: float
    is_discount_assumed: bool  # The bill states no list price, so `list_usd` rests on the config's discount.
    is_lower_bound: bool  # Of the bill.
    logged_is_partial: bool
    partial_days: list[date]
    estimated_days: list[date]  # The days that have only a token CSV.
    missing_pages_after: list[date]


@dataclass(frozen=True)
class BillAnalysis:
    rows: pl.DataFrame  # Those of `bill_comparison`, with the `cause` and `difference_usd` of their token charges.
    summaries: list[BillSummary]


def analyse_bills(measurements: Measurements) -> BillAnalysis | None:
    """Return None if the scope's filters select something by which a bill cannot be split."""
    if not can_split_bill(reader := measurements.reader):
        return None
    rows = _add_causes(fetch_bill_comparison(reader))
    gap_times = measurements.cost_gaps["at"]
    # A gap without a time, such as an unreadable input, can be on any day.
    has_gap = col("day").is_in(gap_times.dt.date().implode()) | gap_times.has_nulls()
    rows = rows.with_columns(col("logged_is_partial") | has_gap)
    return BillAnalysis(rows, [_summarise_provider(part) for part in rows.partition_by("provider")])


def _add_causes(rows: pl.DataFrame) -> pl.DataFrame:
    day = ("provider", "day")
    # The logs' searches are set against the bill's only on a day for which it lists them separately.
    logged_non_token_usd = col("logged_non_token_usd") * (col("non_token_usd") != 0).any().over(day)
    rows = rows.with_columns(non_token_difference_usd=col("non_token_usd") - logged_non_token_usd).with_columns(
        difference_usd=col("list_usd").fill_null(0) - col("logged_usd").fill_null(0) - col("non_token_difference_usd")
    )
    conditions = {
        Cause.UNPRICED: col("list_usd").is_null() | col("logged_usd").is_null(),
        Cause.DAYS_WITHOUT_LOGS: col("logged_requests").sum().over(day) == 0,
        Cause.MODELS_WITHOUT_LOGS: col("logged_requests") == 0,
        Cause.ROUNDING: col("difference_usd").abs() <= col("rounding_usd") + _TOLERANCE_USD,
        Cause.LOGS_BELOW_BILL: col("difference_usd") > 0,
        Cause.PARTIAL_DAYS: col("is_partial"),
        Cause.LOGS_ABOVE_BILL: pl.lit(True),
    }
    return rows.with_columns(
        cause=pl.coalesce(pl.when(condition).then(pl.lit(cause.value)) for cause, condition in conditions.items())
    )


def _summarise_provider(rows: pl.DataFrame) -> BillSummary:
    def sum_usd(value: pl.Expr) -> float:
        return round(float(rows.select(value.sum()).item()), 9) + 0

    def list_days(condition: pl.Expr) -> list[date]:
        return rows.filter(condition)["day"].unique().sort().to_list()

    differences = {cause: sum_usd(col("difference_usd").filter(col("cause") == cause.value)) for cause in Cause}
    differences[Cause.NON_TOKEN_CHARGES] = sum_usd(col("non_token_difference_usd"))
    differences[Cause.DISCOUNTS] = sum_usd(col("billed_usd") - col("list_usd"))
    list_usd, logged_usd = sum_usd(col("list_usd")), sum_usd(col("logged_usd"))
    return BillSummary(
        provider=rows["provider"][0],
        first_day=rows["day"][0],
        last_day=rows["day"][-1],
        billed_usd=sum_usd(pl.coalesce("billed_usd", "list_usd")),
        list_usd=list_usd,
        logged_usd=logged_usd,
        explained_share=logged_usd / list_usd if list_usd > 0 else None,
        matched_usd=round(logged_usd + differences[Cause.LOGS_ABOVE_BILL] + differences[Cause.PARTIAL_DAYS], 9) + 0,
        differences={cause: usd for cause, usd in differences.items() if abs(usd) > _TOLERANCE_USD},
        excluded_usd=sum_usd(col("excluded_usd")),
        undetermined_usd=sum_usd(col("undetermined_usd")),
        is_discount_assumed=bool(rows["is_discount_assumed"].any()),
        is_lower_bound=bool(list_days(col("is_partial") | col("has_more") | col("list_usd").is_null())),
        logged_is_partial=bool(rows["logged_is_partial"].any()),
        partial_days=list_days(col("is_partial")),
        estimated_days=list_days(col("billed_usd").is_null()),
        missing_pages_after=list_days(col("has_more")),
    )
