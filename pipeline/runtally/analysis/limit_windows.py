"""The windows of plans' limits that a report covers, and what filled those that ran out.

A window is whole under any time filter, and its `used_percent` is its account's. Its usage is what the paths and the
other filters keep.
"""

from dataclasses import dataclass, field

import polars as pl
from polars import col

from runtally.metrics.measurements import Measurements

MAX_EXPLAINED_WINDOWS, MAX_SHARES = 10, 5
_WINDOW_COLUMNS = (
    *("agent", "person", "window_machine", "limit_id", "plan", "window_minutes", "resets_at"),
    *("used_percent", "first_used_percent", "exhausted_at"),
)
_SHARE_KEYS = {
    "subject": pl.coalesce("task", "repository"),
    "model": col("model"),
    "session": col("session"),
}


@dataclass(frozen=True)
class LimitUsage:
    # One row per window, the latest first. Its columns, less `window_id`, are keys in `report.json`.
    windows: pl.DataFrame = field(default_factory=pl.DataFrame)
    # The largest parts of the latest windows that ran out: one row per `window_id`, `dimension` and `name`.
    shares: pl.DataFrame = field(default_factory=pl.DataFrame)


def measure_limit_usage(measurements: Measurements) -> LimitUsage:
    if not measurements.reader.run_query("has_limit_statements").item():
        return LimitUsage()
    usage = measurements.reader.with_scope(until=None).get_population("limit_usage")
    if until := measurements.scope.naive_until:
        started_at = pl.coalesce("first_observed_at", col("resets_at") - pl.duration(minutes="window_minutes"))
        usage = usage.filter(started_at < until)
    windows = (
        usage.group_by("window_id")
        .agg(col(*_WINDOW_COLUMNS).first(), *_sum_usage())
        .rename({"window_machine": "machine"})
        .with_columns(is_exhausted=(col("used_percent") >= 100).fill_null(False))
        .sort("resets_at", "window_minutes", "agent", "person", "machine", "limit_id", "plan", descending=True)
    )
    explained_ids = windows.filter("is_exhausted")["window_id"].head(MAX_EXPLAINED_WINDOWS)
    return LimitUsage(windows, _list_shares(usage.filter(col("window_id").is_in(explained_ids.implode()))))


def _list_shares(usage: pl.DataFrame) -> pl.DataFrame:
    usage = usage.filter(col("total_tokens") > 0)
    return pl.concat(
        usage.group_by("window_id", name=key.fill_null("unknown"))
        .agg(_sum_usage())
        .with_columns(
            dimension=pl.lit(dimension),
            token_share=col("total_tokens") / col("total_tokens").sum().over("window_id"),
            cost_share=(col("cost_usd") / col("cost_usd").sum().over("window_id")).fill_nan(None),
        )
        .sort("total_tokens", "name", descending=[True, False])
        .filter(pl.int_range(pl.len()).over("window_id") < MAX_SHARES)
        for dimension, key in _SHARE_KEYS.items()
    )


def _sum_usage() -> list[pl.Expr]:
    totals = col("request_count", "total_tokens", "cost_usd")
    return [pl.when(totals.count() > 0).then(totals.sum()), col("cost_is_partial").any()]
