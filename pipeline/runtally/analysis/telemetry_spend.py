"""The spend that only telemetry saw."""

from typing import NamedTuple

from polars import col

from runtally.analysis.context import AnalysisContext

_GAP_KINDS = ("lost_events", "unknown_cache_lifetime")


class TelemetrySpend(NamedTuple):
    """The requests of one `query_source` that are in no log."""

    has_log: bool  # Their sessions have a log, which misses these requests.
    query_source: str | None
    requests: int
    cost_usd: float | None
    is_lower_bound: bool


def measure_telemetry_spend(context: AnalysisContext) -> list[TelemetrySpend]:
    """Return the groups in scope, the most expensive first."""
    requests = context.measurements.get_population("requests")
    if (unlogged := requests.filter(source_type="telemetry")).is_empty():
        return []
    logged_sessions = requests.filter(source_type="log")["session"].unique()
    incomplete_sessions = context.measurements.gaps.filter(col("kind").is_in(_GAP_KINDS))["session"]
    groups = unlogged.group_by(col("session").is_in(logged_sessions.implode()).alias("has_log"), "query_source").agg(
        requests=col("weight").sum(),
        cost_usd=col("cost_usd").sum().round(8),
        is_lower_bound=(col("cost_usd").is_null() | col("session").is_in(incomplete_sessions.implode())).any(),
        is_priced=col("cost_usd").is_not_null().any(),
    )
    return [
        TelemetrySpend(has_log, source, count, cost_usd if is_priced else None, is_lower_bound)
        for has_log, source, count, cost_usd, is_lower_bound, is_priced in groups.sort(
            -col("cost_usd"), "has_log", "query_source"
        ).rows()
    ]
