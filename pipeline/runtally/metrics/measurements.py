"""Everything that can be measured in one scope: its populations, its due runs, and the KPI rows of any metric."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import polars as pl
from polars import col

from runtally.concurrency import run_concurrently
from runtally.config import MachineRule, Schedule
from runtally.lake.update_times import UpdateTimes
from runtally.metrics.catalog import DISCOUNTED_COST, METRICS, TOTAL_COST
from runtally.metrics.gaps import combine_gaps
from runtally.metrics.kpis import compute_kpis
from runtally.metrics.merged_lakes import find_merged_lakes, find_replaced_lakes, find_stale_lake_gaps
from runtally.metrics.metric import Metric
from runtally.metrics.population_reader import PopulationReader
from runtally.metrics.populations import MEASURED_POPULATIONS
from runtally.metrics.schedules import CAPTURED, NOT_CAPTURED, PENDING, UNKNOWN, find_due_runs
from runtally.metrics.scope import Scope
from runtally.metrics.version_drift import find_version_gaps
lazy from runtally.metrics.supplied import build_supplied_populations
lazy from runtally.sources.ad_sdlc.review import Review

type _OptionalReview = Review | None  # `@dataclass` would resolve the lazy import.
# Large populations that a report needs only for their metrics.
_UNCACHED_POPULATIONS = ("attempts", "attempt_tools", "stages", "runs")
_TOOL_CALL_TOTALS = ("looping_calls", "loop_usd", "unbilled_searches")


@dataclass
class Measurements:
    reader: PopulationReader
    now: datetime
    schedules: Sequence[Schedule] = ()
    review: _OptionalReview = None
    unreadable_input_count: int = 0
    has_discounts: bool = False
    update_times: UpdateTimes | None = None  # None if the store has merged no lake.
    machines: Mapping[str, MachineRule] = field(default_factory=dict)
    counted_populations: Sequence[str] = MEASURED_POPULATIONS  # The scope is empty if all of these are.
    _populations: dict[str, pl.DataFrame] = field(default_factory=dict, init=False)

    @property
    def scope(self) -> Scope:
        return self.reader.scope

    def with_scope(self, **changes: Any) -> Measurements:
        """Return the measurements of the same paths under another window or other filters."""
        reader = self.reader.with_scope(**changes)
        return self if reader is self.reader else replace(self, reader=reader)

    def has_metric(self, metric: Metric) -> bool:
        return self.has_discounts or metric.id != DISCOUNTED_COST

    def compute_kpis(self, metrics: Iterable[Metric], dimensions: Collection[str]) -> pl.DataFrame:
        metrics = filter(self.has_metric, metrics)
        return compute_kpis(metrics, self.get_population, dimensions, lambda: self.gaps, self.reader.is_store_large)

    def get_population(self, name: str) -> pl.DataFrame:
        if name in _UNCACHED_POPULATIONS:
            return self.reader.fetch_population(name)
        if name == "tool_calls":  # Of this one, only the totals are cached.
            calls = self.reader.fetch_population(name).with_columns(weight="member_count")
            self._populations["tool_call_totals"] = calls.select(col(_TOOL_CALL_TOTALS).sum())
            return calls
        if name not in self._populations:
            self._populations[name] = self._build_population(name)
        return self._populations[name]

    def is_empty(self) -> bool:
        return all(self.get_population(name).is_empty() for name in self.counted_populations)

    @cached_property
    def history(self) -> Measurements:
        """The same scope without the window's start, for trends and baselines."""
        return self.with_scope(since=None)

    @cached_property
    def due_runs(self) -> pl.DataFrame:
        return self.reader.add_day_column(find_due_runs(self.reader, self.schedules, self.now))

    @cached_property
    def missed_runs(self) -> pl.DataFrame:
        """The time and dimensions of each due run that left no record."""
        missed = self.due_runs.filter(col("status").is_in([NOT_CAPTURED, UNKNOWN]))
        return missed.drop("status", "session_id", "delay_ms", "is_late", "deadline_at", "has_failed")

    @cached_property
    def merged_lakes(self) -> pl.DataFrame:
        return find_merged_lakes(self.reader, self.update_times, self.machines, self.now)

    @cached_property
    def stale_lakes(self) -> pl.DataFrame:
        """The rows of `merged_lakes` that leave a gap in this scope."""
        if not len(lakes := self.merged_lakes.filter("is_stale")):
            return lakes
        return lakes.join(self.gaps.select("origin_id"), on="origin_id", how="semi")

    @cached_property
    def gaps(self) -> pl.DataFrame:
        frames = run_concurrently(lambda: self.reader.get_population("gaps"), lambda: find_version_gaps(self.reader))
        replaced_lakes = find_replaced_lakes(self.reader, self.merged_lakes, self.update_times)
        lake_gaps = find_stale_lake_gaps(self.reader, pl.concat([self.merged_lakes, replaced_lakes]))
        session_gaps = pl.concat([*frames, lake_gaps], how="diagonal_relaxed")
        # An unreadable input could hold anything, so it is a gap under every filter and window.
        return combine_gaps(session_gaps, self.missed_runs, self.unreadable_input_count)

    @cached_property
    def cost_gaps(self) -> pl.DataFrame:
        """The rows of `gaps` that make the total cost a lower bound."""
        return self.gaps.filter(col("figures").list.contains(METRICS[TOTAL_COST].gap_figure))

    def _build_population(self, name: str) -> pl.DataFrame:
        match name:
            case "pull_requests" | "requirements":
                session_tokens = self.reader.run_query("session_tokens") if self.review else None
                return build_supplied_populations(self.review, session_tokens)[name]
            case "due_runs":
                is_captured = pl.when(col("status") != UNKNOWN).then(col("status") == CAPTURED)
                return self.due_runs.filter(col("status") != PENDING).with_columns(is_captured=is_captured)
            case "requests":
                return self.get_population("spend").filter(is_summary=False)
            case "spend":  # An advisor's row is no further request, unless the scope is that model's.
                is_counted = ~col("is_advisor") | ("model" in self.scope.filters)
                return self.reader.get_population(name).with_columns(weight=col("member_count") * is_counted)
            case "tool_call_totals":
                self.get_population("tool_calls")
                return self._populations[name]
            case "sessions":
                return self._build_sessions()
        return self.reader.get_population(name)

    def _build_sessions(self) -> pl.DataFrame:
        """Add to the sessions each missed run, with all values missing, and each attempt that left no session."""
        attempts = self.reader.get_population("task_runs").filter(col("session").is_null(), source="run")
        attempts = attempts.select(
            *self.missed_runs.columns,
            "outcome",
            "source",
            "cost_usd",
            "cost_is_partial",
            turns=pl.when(col("total_tokens").is_null()).then(0),
        )
        return pl.concat([self.reader.get_population("sessions"), self.missed_runs, attempts], how="diagonal_relaxed")
