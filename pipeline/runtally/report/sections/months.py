"""Cost per day, by month: this month beside the last, and a table of all months."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from runtally.analysis.context import AnalysisContext
from runtally.analysis.month_comparison import DailyCost, MonthComparison, compare_months, measure_daily_cost
from runtally.formatting import format_change, format_day, format_figure, format_signed_usd
from runtally.metrics.cost_change import CAUSES
from runtally.metrics.kpi_table import UNKNOWN, Figure
from runtally.report.model import Cell, Section, Table
from runtally.report.tables import (
    MAX_SECTION_ROWS,
    USAGE_COLUMNS,
    build_breakdown,
    build_change_cell,
    build_section,
    build_table,
    clear_if_all_unknown,
)

KEY = "months"


def build_month_sections(context: AnalysisContext) -> Iterator[Section]:
    """Yield the comparison, unless there is no earlier month to compare with."""
    if comparison := compare_months(context):
        before, after, usd_by_cause = comparison
        causes = sorted(usd_by_cause.items(), key=lambda item: -abs(item[1]))
        rows: Iterator[list[Cell]] = ([CAUSES[cause], build_change_cell(usd)] for cause, usd in causes if round(usd, 4))
        yield build_section(
            KEY,
            f"{after.first_day:%B} against {before.first_day:%B}",
            _describe_comparison(comparison),
            build_table("", ["Cause of the change", "A day"], rows),
        )


def _describe_comparison(comparison: MonthComparison) -> str:
    before, after, usd_by_cause = comparison
    text = f"{_describe_days(after)}, against {_describe_days(before)}"
    if not usd_by_cause:
        return f"{text}."
    change = f"{format_signed_usd(sum(usd_by_cause.values()))} a day"
    if before.mean.value:
        change += f" ({format_change(before.mean.value, after.mean.value)})"
    return f"{text}: {change}{' in what has a price' * bool(before.total.missing or after.total.missing)}."


def _describe_days(cost: DailyCost) -> str:
    start = f"{cost.first_day.day} to " * (cost.day_count > 1)
    return f"{format_figure(cost.mean)} a day for {start}{format_day(cost.last_day)}"


def build_month_table(context: AnalysisContext) -> Table:
    """Return the breakdown by month, led by the cost per day, which a month in progress does not understate."""
    table = clear_if_all_unknown(build_breakdown(context.kpi_table, "month", USAGE_COLUMNS, max_rows=MAX_SECTION_ROWS))
    since = context.measurements.scope.naive_since
    first_day = context.to_local_day(since - timedelta.resolution) + timedelta(1) if since else date.min

    def build_cells(month: Cell) -> tuple[Cell, ...]:
        cost = month != "unknown" and measure_daily_cost(context, date.fromisoformat(f"{month}-01"), first_day)
        return (cost.mean, Figure(cost.day_count)) if cost else (UNKNOWN, Figure(0))

    return replace(
        table,
        columns=(table.columns[0], "Cost a day", "Complete days", *table.columns[1:]),
        rows=tuple((month, *build_cells(month), *figures) for month, *figures in table.rows),
        note="Compare months by their cost a day, which leaves out a day in progress.",
    )
