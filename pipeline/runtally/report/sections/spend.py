"""The summary tables and the spend section: cost by dimension, cause, token kind and session."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl
from polars import col

from runtally.analysis.context import AnalysisContext
from runtally.formatting import format_figure, format_list
from runtally.metrics.catalog import SUMMARY_COST, TOTAL_COST
from runtally.metrics.dimensions import PAGE_DIMENSIONS
from runtally.metrics.kpi_table import Figure
from runtally.metrics.usage_metrics import BILLED_TOKEN_KINDS, COST_CAUSES, SUMMARY_LABEL
from runtally.report.model import Section, SessionLink, Table
from runtally.report.sections.months import build_month_table
from runtally.report.tables import (
    MAX_SECTION_ROWS,
    USAGE_COLUMNS,
    build_breakdown,
    build_section,
    build_segment_cell,
    build_table,
    clear_if_all_unknown,
    drop_unknown_segment,
    mark_as_detail,
)


def build_summary_tables(context: AnalysisContext) -> list[Table]:
    """Return usage by each of `PAGE_DIMENSIONS`. Requests count by their own time, so each table sums to the total."""
    tables = [build_breakdown(context.kpi_table, name, USAGE_COLUMNS, max_rows=8) for name in PAGE_DIMENSIONS]
    return [
        table
        for table in tables
        if drop_unknown_segment(table).rows and (len(table.rows) > 1 or table.columns[0] in ("Repository", "Model"))
    ]


def build_spend_section(context: AnalysisContext) -> Section:
    kpi_table, overall = context.kpi_table, context.kpi_table.overall
    title = "What the money paid for"
    if not (total_usd := overall[TOTAL_COST].value):
        daily_table = build_breakdown(kpi_table, "day", USAGE_COLUMNS, max_rows=MAX_SECTION_ROWS)
        return build_section("spend", title, "Nothing in this report has a price.", mark_as_detail(daily_table))

    cause_costs = {label: overall[f"spend.{cause}_usd"] for cause, label in COST_CAUSES.items()}
    billed_costs = {label: overall[f"billed.{kind}_usd"] for kind, label in BILLED_TOKEN_KINDS.items()}
    cause_costs[SUMMARY_LABEL] = billed_costs[SUMMARY_LABEL] = overall[SUMMARY_COST]
    remainder_usd = total_usd - sum(figure.value or 0 for figure in billed_costs.values())
    billed_costs["Searches, and cost without a split"] = Figure(round(remainder_usd, 6), "usd")
    cache_miss_costs = {
        "under 2,048 tokens each" if reason == "unknown" else reason.replace("_", " "): cost
        for reason, cost in kpi_table.get_breakdown("cache_miss_reason", "spend.cache_misses_usd").items()
    }
    cause_table = _build_share_table("Cause", cause_costs, total_usd)
    largest_causes = [
        f"{str(label).lower()} ({format_figure(share)})"
        for label, _, share in cause_table.rows[:3]
        if isinstance(share, Figure)
    ]
    summary = (
        f"Most went on {format_list(largest_causes)}."
        " The split is an estimate from the size of each prompt; its sum is exact."
    )
    return build_section(
        "spend",
        title,
        summary,
        cause_table,
        _build_share_table("Kind of token", billed_costs, total_usd),
        _build_share_table(
            "Context size", kpi_table.get_breakdown("context_size", TOTAL_COST), total_usd, "context_size"
        ),
        replace(_build_share_table("Reason", cache_miss_costs, total_usd), title="Cache misses by reason"),
        *(_build_discount_tables(context) if context.measurements.has_discounts else ()),
        *map(mark_as_detail, _build_detail_breakdowns(context)),
    )


def _build_share_table(heading: str, costs: Mapping[str, Figure], total_usd: float, dimension: str = "") -> Table:
    """Return the non-zero `costs` in descending order, each with its share of `total_usd`."""
    sorted_costs = sorted(costs.items(), key=lambda item: -(item[1].value or 0))
    rows = (
        (build_segment_cell(dimension, name), cost, Figure(cost.value / total_usd, "ratio"))
        for name, cost in sorted_costs
        if cost.value
    )
    return build_table(f"By {heading.lower()}", [heading, "Cost", "Share"], rows)


def _build_discount_tables(context: AnalysisContext) -> Iterator[Table]:
    """Yield the discount of each provider, and the summary tables, which the page otherwise shows at list prices."""
    totals = (
        context.measurements.get_population("discounts")
        .drop_nulls("cost_usd")
        .group_by(col("billing_provider").cast(pl.String).fill_null("unknown"), "discount_rate")
        .agg(col("cost_usd", "discounted_cost_usd").sum())
        .sort(-col("cost_usd"), "billing_provider")
    )
    is_lower_bound = context.kpi_table.overall[TOTAL_COST].is_lower_bound
    rows = (
        [provider, Figure(rate, "ratio"), *(Figure(usd, "usd", is_lower_bound) for usd in costs)]
        for provider, rate, *costs in totals.iter_rows()
    )
    yield build_table("Discounts by provider", ["Provider", "Discount", "Cost", "Discounted"], rows)
    for table in build_summary_tables(context):
        yield replace(table, title=f"Discounted cost {table.title.lower()}", is_detail=True)


def build_costliest_session_table(context: AnalysisContext) -> Table:
    rows = (
        [
            SessionLink(session["session"]),
            Figure(session["cost_usd"], "usd", bool(session["cost_is_partial"])),
            session["task"] or session["repository"] or "unknown",
            f"{context.to_local_time(session['at']):%Y-%m-%d %H:%M}" if session["at"] else "undated",
            Figure(session["turns"], "", session["turns_are_partial"]),
            Figure(session["active_ms"], "milliseconds"),
        ]
        for session in context.costliest_sessions.iter_rows(named=True)
    )
    columns = ["Session", "Cost", "Task or repository", "Started", "Requests", "Active time"]
    note = "Whole sessions that started in the window." if context.measurements.scope.has_window else ""
    return build_table("Costliest sessions", columns, rows, note)


def _build_detail_breakdowns(context: AnalysisContext) -> Iterator[Table]:
    kpi_table = context.kpi_table
    yield clear_if_all_unknown(build_breakdown(kpi_table, "subagent_type", USAGE_COLUMNS))
    yield clear_if_all_unknown(build_breakdown(kpi_table, "day", USAGE_COLUMNS, max_rows=MAX_SECTION_ROWS))
    yield build_month_table(context)
    for dimension in ("branch", "pull_request", "machine"):
        yield clear_if_all_unknown(build_breakdown(kpi_table, dimension, USAGE_COLUMNS))
    yield clear_if_all_unknown(build_breakdown(kpi_table, "surface", USAGE_COLUMNS, "By surface: how it was started"))
    skill_table = drop_unknown_segment(build_breakdown(kpi_table, "skill", {"Turns": "requests.count"}))
    yield replace(skill_table, note="A log keeps naming a skill after its work is done, so cost is not split by skill.")
