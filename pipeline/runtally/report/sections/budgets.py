"""The budget section: the spend of each budget's period, and the month's forecast."""

from collections.abc import Sequence

from runtally.analysis.budgets import PeriodSpend
from runtally.metrics.kpi_table import Figure
from runtally.report.model import Cell, Section, TextCell
from runtally.report.summary_cards import describe_forecast
from runtally.report.tables import MAX_SECTION_ROWS, build_section, build_table


def build_budget_section(spends: Sequence[PeriodSpend]) -> Section:
    rows: list[list[Cell]] = [
        [
            spend.name,
            spend.label,
            spend.spent,
            Figure(spend.budget_usd, "usd"),
            Figure(spend.spent.value and spend.spent.value / spend.budget_usd, "ratio", spend.spent.is_lower_bound),
            _build_forecast_cell(spend),
        ]
        for spend in sorted(spends, key=lambda spend: -(spend.spent.value or 0) / (spend.budget_usd or 1))
        if spend.budget_usd
    ]
    if not rows:
        return build_section("budgets", "Budgets", "None applies. Add [[budgets]] to runtally.toml.")
    summary = (
        "The current period and recent overruns, whatever the report's window."
        " The forecast follows the current pace; its range is an 80% interval."
    )
    table = build_table("", ["For", "Period", "Spent", "Budget", "Used", "Forecast"], rows, max_rows=MAX_SECTION_ROWS)
    return build_section("budgets", "Budgets", summary, table)


def _build_forecast_cell(spend: PeriodSpend) -> TextCell:
    if not (forecast := spend.forecast):
        return TextCell("")
    return TextCell(describe_forecast(spend), forecast.usd, unit="usd", range=(forecast.low_usd, forecast.high_usd))
