"""Compare two sides: the verdict, the causes of the change in cost, and the other figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from runtally.analysis.side_comparison import Side, SideComparison, compare_side_costs
from runtally.formatting import format_change, format_exact, format_figure, format_signed_usd
from runtally.metrics.catalog import METRICS, TOTAL_COST, TOTAL_TOKENS
from runtally.metrics.cost_change import CAUSES, attribute_cost_change
from runtally.metrics.kpi_table import UNKNOWN, Figure, KpiTable
from runtally.report.model import Cell, Document, Section, Table, TextCell
from runtally.report.tables import build_change_cell, build_section, build_table
from runtally.report.verdict_text import build_verdict_section

CHANGE_DIMENSIONS = ("repository", "task", "model")
_MAX_CHANGES = 5  # Per dimension.
_MAX_LENGTH_RATIO = 1.11  # Of two periods whose totals are comparable, such as any two whole months.
_COMPARED_METRICS = {
    "Cost": TOTAL_COST,
    "Tokens": TOTAL_TOKENS,
    "Requests": "requests.count",
    "Sessions started": "sessions.count",
    "Median cost": "sessions.cost_usd_median",
    "Median tokens": "sessions.total_tokens_median",
    "Median turns": "sessions.turns_median",
    "Median tool calls": "sessions.tool_calls_median",
    "Median active time": "sessions.active_ms_median",
    "Median cold start": "sessions.cold_start_context_total_median",
    "Cache hit rate": "requests.cache_hit_rate",
    "Subagents' tokens": "requests.subagent_token_share",
    "Tool error rate": "tool_calls.error_rate",
    "p95 tool time": "tool_calls.duration_ms_p95",
    "Attempt success": "attempts.success_rate",
    "Attempt tokens": "attempts.all.total_tokens",
    "Runs completed": "runs.strict_completed_rate",
}


@dataclass(frozen=True)
class Comparison:
    document: Document
    costs: SideComparison
    kpis: pl.DataFrame
    cost_change: tuple[dict[str, object], ...]
    largest_changes: tuple[dict[str, object], ...]


class _SegmentChange(NamedTuple):
    segment: str
    old_cost: Figure
    new_cost: Figure
    usd: float


def compare_sides(before: Side, after: Side, max_increase_ratio: float | None) -> Comparison:
    kpis = {side.label: _compute_side_kpis(side) for side in (before, after)}
    costs = compare_side_costs(before, after, max_increase_ratio)
    old_name, new_name = kpis
    old, new = map(KpiTable, kpis.values())
    old_cost, new_cost = old.overall.get(TOTAL_COST, UNKNOWN), new.overall.get(TOTAL_COST, UNKNOWN)
    is_priced = all(cost.value is not None or not cost.sample for cost in (old_cost, new_cost))
    usd_by_cause: Mapping[str, float] = {}
    has_own_costs = before.has_own_cost and after.has_own_cost
    if has_own_costs and is_priced and (old_cost.sample or new_cost.sample):
        old_spend, new_spend = (side.measurements.get_population("spend") for side in (before, after))
        usd_by_cause = attribute_cost_change(old_spend, new_spend)
    changes_by_dimension = {dimension: _find_largest_changes(old, new, dimension) for dimension in CHANGE_DIMENSIONS}
    columns = [old_name, new_name, "Change"]
    length_note = _describe_unequal_lengths(costs)
    sections = (
        build_verdict_section(costs, (old_name, new_name)),
        *(
            [_build_cause_section(old_cost, new_cost, usd_by_cause, changes_by_dimension, columns, length_note)]
            * has_own_costs
        ),
        _build_metric_section(old, new, columns, length_note),
    )
    return Comparison(
        document=Document("runtally compare", f"{new_name} against {old_name}", sections),
        costs=costs,
        kpis=pl.concat(rows.select(pl.lit(name).alias("side"), pl.all()) for name, rows in kpis.items()),
        cost_change=tuple({"cause": cause, "usd": usd} for cause, usd in usd_by_cause.items()),
        largest_changes=tuple(
            {"dimension": dimension, "segment": change.segment, "usd": change.usd}
            for dimension, changes in changes_by_dimension.items()
            for change in changes
        ),
    )


def _compute_side_kpis(side: Side) -> pl.DataFrame:
    metrics = (metric for metric in METRICS.values() if side.dimension != "skill" or metric.supports_dimension("skill"))
    return side.measurements.compute_kpis(metrics, CHANGE_DIMENSIONS)


def _describe_unequal_lengths(costs: SideComparison) -> str:
    if costs.is_of_periods and max(costs.day_counts) > _MAX_LENGTH_RATIO * min(costs.day_counts):
        return f"The periods cover {' and '.join(map(format_exact, costs.day_counts))} days."
    return ""


def _find_largest_changes(old: KpiTable, new: KpiTable, dimension: str) -> list[_SegmentChange]:
    old_costs, new_costs = old.get_breakdown(dimension, TOTAL_COST), new.get_breakdown(dimension, TOTAL_COST)
    zero_cost = Figure(0, "usd")
    changes = []
    for segment in sorted(old_costs.keys() | new_costs.keys()):
        old_cost, new_cost = old_costs.get(segment, zero_cost), new_costs.get(segment, zero_cost)
        if old_cost.value is not None and new_cost.value is not None:
            changes.append(_SegmentChange(segment, old_cost, new_cost, new_cost.value - old_cost.value))
    if [change.segment for change in changes] == ["unknown"]:
        return []
    return sorted(changes, key=lambda change: -abs(change.usd))[:_MAX_CHANGES]


def _build_cause_section(
    old_cost: Figure,
    new_cost: Figure,
    usd_by_cause: Mapping[str, float],
    changes_by_dimension: Mapping[str, Sequence[_SegmentChange]],
    columns: Sequence[str],
    length_note: str,
) -> Section:
    causes = sorted(usd_by_cause.items(), key=lambda item: -abs(item[1]))
    summary = "The cost of at least one side is unknown."
    if causes:
        total_change = format_signed_usd(sum(usd_by_cause.values()))
        summary = f"The total went from {format_figure(old_cost)} to {format_figure(new_cost)} ({total_change})."
        largest_cause, largest_usd = causes[0]
        if round(largest_usd, 2):
            summary += f" The largest cause: {CAUSES[largest_cause].lower()}, {format_signed_usd(largest_usd)}."
        if old_cost.missing or new_cost.missing:
            summary += " Requests without a price play no part."
    tables = [build_table("", ["Cause", "Change"], ([CAUSES[cause], build_change_cell(usd)] for cause, usd in causes))]
    for dimension, changes in changes_by_dimension.items():
        heading = dimension.capitalize()
        rows = ((change.segment, change.old_cost, change.new_cost, build_change_cell(change.usd)) for change in changes)
        tables.append(build_table(f"{heading}: what moved most", [heading, *columns], rows))
    return build_section("why", "Why the total changed", f"{length_note} {summary}".strip(), *tables)


def _build_metric_section(old: KpiTable, new: KpiTable, columns: Sequence[str], length_note: str) -> Section:
    def build_median_table(dimension: str, metric: str, title: str) -> Table:
        old_medians, new_medians = old.get_breakdown(dimension, metric), new.get_breakdown(dimension, metric)
        segments = sorted((old_medians.keys() & new_medians.keys()) - {"unknown"})
        rows = (_build_row(segment, old_medians[segment], new_medians[segment]) for segment in segments)
        return build_table(title, [dimension.capitalize(), *columns], rows)

    def build_overall_row(label: str, metric_id: str) -> list[Cell]:
        row = _build_row(label, old.overall[metric_id], new.overall[metric_id])
        return [*row[:-1], TextCell("")] if length_note and METRICS[metric_id].kind == "total" else row

    overall_rows = (
        build_overall_row(label, metric_id)
        for label, metric_id in _COMPARED_METRICS.items()
        if metric_id in old.overall.keys() & new.overall.keys()
        and (old.overall[metric_id].sample or new.overall[metric_id].sample)
    )
    return build_section(
        "figures",
        "Side by side",
        length_note and f"{length_note} So totals have no percentage.",
        build_table("", ["Figure", *columns], overall_rows, "Medians are per session."),
        build_median_table("model", "sessions.cold_start_context_total_median", "Median cold start, within one model"),
        build_median_table("task", "sessions.total_tokens_median", "Median tokens per run"),
    )


def _build_row(label: str, old: Figure, new: Figure) -> list[Cell]:
    if old.value is None or new.value is None or any(side.is_lower_bound and not side.value for side in (old, new)):
        return [label, old, new, UNKNOWN]
    if old.unit == "ratio":
        change = f"{(new.value - old.value) * 100:+z.1f} points"
    else:
        change = format_change(old.value, new.value)
    return [label, old, new, TextCell(f"about {change}" if old.is_lower_bound or new.is_lower_bound else change)]
