"""Replay one combination of settings on every thread in scope."""

from collections.abc import Mapping
from dataclasses import dataclass

from polars import col

from runtally.analysis.replay.replayer import Outcome, Replayer, sum_outcome
from runtally.analysis.replay.scenarios import Settings, parse_model_changes, select_settings
from runtally.metrics.catalog import METRICS, TOTAL_COST
from runtally.metrics.kpi_table import Figure, KpiTable
from runtally.metrics.measurements import Measurements
from runtally.metrics.scope import Scope

_MAX_WORKLOADS = 10


@dataclass(frozen=True)
class WhatIfResult:
    scope: Scope
    settings: Settings
    actual: Figure  # The cost in scope. What cannot be replayed stays as it is.
    outcome: Outcome
    workloads: list[tuple[str, Outcome]]  # The tasks or repositories whose cost changes most.
    own_kept_tokens: Mapping[str, int]
    oversized_threads: list[tuple[str, int, int]]  # A new model, its context window, and the threads that exceed it.
    unreplayed_usd: float  # The part of `actual` that has no rates, no requests, or no thread.


def replay_scope(
    measurements: Measurements, replayer: Replayer, settings: Settings, context_windows: Mapping[str, int]
) -> WhatIfResult:
    """`context_windows` has the largest prompt that each new model accepts."""
    results = replayer.replay_ranges(replayer.threads.with_columns(select_settings(settings)))
    actual = KpiTable(measurements.compute_kpis([METRICS[TOTAL_COST]], [])).overall[TOTAL_COST]
    is_unreplayed = col("is_summary") | (col("price_source") == "log")
    if settings._replace(models=None) != Settings():  # The other settings need a request's place in its thread.
        is_unreplayed |= col("carried_tokens").is_null()
    unreplayed_spend = measurements.get_population("spend").filter(is_unreplayed)
    oversized_counts = [
        (new, window, replayer.threads.filter(col("model") == old, col("max_context_tokens") > window).height)
        for old, new in parse_model_changes(settings.models or "")
        if (window := context_windows.get(new)) and (settings.compact_at or window) >= window
    ]
    largest = (
        results.filter(case="expected")
        .group_by("workload")
        .agg(col("saving_usd").sum().abs().round(6))
        .filter(col("saving_usd") > 0)
        .sort(-col("saving_usd"), "workload")
        .head(_MAX_WORKLOADS)
    )
    return WhatIfResult(
        scope=measurements.scope,
        settings=settings,
        actual=actual,
        outcome=sum_outcome(results),
        workloads=[(name, sum_outcome(results.filter(workload=name))) for name in largest["workload"]],
        own_kept_tokens=replayer.own_kept_tokens,
        oversized_threads=[counts for counts in oversized_counts if counts[-1]],
        unreplayed_usd=float(unreplayed_spend["cost_usd"].sum()),
    )
