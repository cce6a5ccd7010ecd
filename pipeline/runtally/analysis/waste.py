"""Costs that bought nothing. They overlap with each other and with the plan."""

import polars as pl
from msgspec import Struct
from polars import col

from runtally.analysis.context import AnalysisContext, sum_column


class Waste(Struct, frozen=True):
    kind: str
    count: int  # Of pauses, calls or runs.
    usd: float


def find_waste(context: AnalysisContext) -> list[Waste]:
    pauses = context.measurements.get_population("requests").filter(cache_miss_reason="idle")
    calls = context.measurements.get_population("tool_call_totals")
    runs = context.runs.filter("is_in_window", "is_unattended", col("has_failed") | col("was_retried"))
    if runs["cost_usd"].has_nulls():
        runs = runs.with_columns(
            col("cost_usd").fill_null(col("total_tokens") * pl.lit(context.mean_token_price, pl.Float64))
        )
    wastes = [
        Waste("idle_cache_misses", int(sum_column(pauses, "weight")), sum_column(pauses, "cache_misses_usd")),
        Waste("failure_loops", int(sum_column(calls, "looping_calls")), sum_column(calls, "loop_usd")),
        Waste("failed_attempts", len(runs), sum_column(runs, "cost_usd")),
    ]
    return sorted((waste for waste in wastes if waste.usd >= 0.01), key=lambda waste: -waste.usd)
