"""The tool section: calls, failures and result cost by tool and by MCP server."""

from dataclasses import replace

from runtally.analysis.context import AnalysisContext
from runtally.formatting import format_figure
from runtally.metrics.kpi_table import Figure
from runtally.report.model import Section, Table
from runtally.report.tables import TOOL_COLUMNS, build_breakdown, build_section, drop_unknown_segment
from runtally.text import format_count

_MAX_ROWS = 12
_OUTCOME_PHRASES = {"denied": "were denied", "rejected": "were declined by a person", "cancelled": "were cut off"}


def build_tool_section(context: AnalysisContext) -> Section:
    kpi_table, overall = context.kpi_table, context.kpi_table.overall
    if not (call_count := overall["tool_calls.count"].sample):
        return build_section("tools", "Tools", "This report has no tool calls.")
    tool_table, server_table = (
        _add_failure_counts(build_breakdown(kpi_table, dimension, TOOL_COLUMNS, max_rows=_MAX_ROWS))
        for dimension in ("tool", "mcp_server")
    )
    error_rate = overall["tool_calls.error_rate"]
    summary = (
        f"{format_count(call_count, 'call')}."
        f" Of the {error_rate.denominator:,} that ran to a result, {error_rate.numerator or 0:,.0f} failed"
    )
    for outcome, phrase in _OUTCOME_PHRASES.items():
        if count := overall[f"tool_calls.{outcome}"].value:
            summary += f"; {count:,.0f} {phrase}"
    summary += "."
    tool_name, highest_cost, *_ = tool_table.rows[0]
    if isinstance(highest_cost, Figure) and highest_cost.value:
        summary += f" The results of {tool_name} cost most to carry: {format_figure(highest_cost)}."
    return build_section("tools", "Tools", summary, tool_table, drop_unknown_segment(server_table))


def _add_failure_counts(table: Table) -> Table:
    """Put the number of failures before their rate, which is highest for a tool that was called once."""
    if "Failed" not in table.columns:
        return table
    index = table.columns.index("Failed")
    rows = (
        (*row[:index], Figure(rate.numerator if isinstance(rate := row[index], Figure) else None), *row[index:])
        for row in table.rows
    )
    return replace(table, columns=(*table.columns[:index], "Failures", *table.columns[index:]), rows=tuple(rows))
