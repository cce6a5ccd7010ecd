"""Build tables and sections, and break KPIs down by a dimension."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from runtally.formatting import format_figure, format_signed_usd
from runtally.metrics.catalog import DISCOUNTED_COST, TOTAL_COST, TOTAL_TOKENS
from runtally.metrics.dimensions import PERIODS
from runtally.metrics.kpi_table import UNKNOWN, Figure, KpiTable
from runtally.report.model import Cell, Document, Label, Report, Section, SessionLink, Table, TextCell
from runtally.text import format_count

MAX_SECTION_ROWS = 60  # For the longest tables in a section.

# Metric ids by column heading.
USAGE_COLUMNS = {
    "Cost": TOTAL_COST,
    "Discounted": DISCOUNTED_COST,
    "Tokens": TOTAL_TOKENS,
    "Requests": "requests.count",
    "Sessions": "requests.sessions",
}
TOOL_COLUMNS = {
    "Cost": "tool_calls.cost_usd",
    "Calls": "tool_calls.count",
    "Failed": "tool_calls.error_rate",
    "Denied": "tool_calls.denied",
    "Declined": "tool_calls.rejected",
    "Returned": "tool_calls.result_bytes",
    "Median time": "tool_calls.duration_ms_median",
    "95th percentile time": "tool_calls.duration_ms_p95",
}
ATTEMPT_COLUMNS = {
    "Tokens": "attempts.all.total_tokens",
    "Own cost estimate": "attempts.all.cost_usd",
    "Succeeded": "attempts.success_rate",
    "Time": "attempts.all.duration_ms",
    "Turns": "attempts.all.turns",
    "Tool uses": "attempts.all.tool_uses",
}
SESSION_COLUMNS = {
    "Sessions": "sessions.count",
    "Median cost": "sessions.cost_usd_median",
    "Median tokens": "sessions.total_tokens_median",
    "Median turns": "sessions.turns_median",
    "Median active time": "sessions.active_ms_median",
    "Median span": "sessions.duration_ms_median",
}
_ERROR_COLUMNS = {"Errors": "api_errors.count", "Retries": "api_errors.retries"}
_CONTEXT_SIZES = ("up to 50k", "50k to 100k", "100k to 200k", "over 200k")  # As `sql/marts/spend.sql` names them.
# For these metrics, a segment without a KPI row has the value 0 instead of an unknown value.
_EVENT_COUNT_METRICS = ("tool_calls.denied", "tool_calls.rejected", *_ERROR_COLUMNS.values())


def build_table(
    title: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    note: str = "",
    is_detail: bool = False,
    max_rows: int | None = None,
    is_chronological: bool = False,
) -> Table:
    return Table(title, tuple(columns), tuple(map(tuple, rows)), note, is_detail, max_rows, is_chronological)


def build_section(key: str, title: str, summary: str, *tables: Table) -> Section:
    """Return a section with those of `tables` that have rows."""
    return Section(key, title, summary, tuple(table for table in tables if table.rows))


def build_breakdown(
    kpi_table: KpiTable, dimension: str, columns: Mapping[str, str], title: str = "", max_rows: int = 15
) -> Table:
    """Return one row per segment of `dimension`, with those of `columns` (metric ids by heading) that have data.

    For a period, the rows are in chronological order. For any other dimension, they are in descending order of the
    first column, or of the second where the first has no value.
    """
    metrics = {label: metric for label, metric in columns.items() if len(kpi_table.get_rows(dimension, metric))}
    sort_frames = [
        kpi_table.get_rows(dimension, metric).select("segment", "value", rank=rank)
        for rank, metric in enumerate([metric for metric in metrics.values() if metric != DISCOUNTED_COST][:2])
    ]
    segments: list[str] = []
    if sort_frames and dimension in PERIODS:
        segments = sorted(set(sort_frames[0]["segment"]))
    elif sort_frames:
        sorted_rows = pl.concat(sort_frames).sort(pl.col("value").is_null(), "rank", -pl.col("value"), "segment")
        segments = sorted_rows["segment"].unique(maintain_order=True).to_list()
    rows: list[list[Cell]] = [[build_segment_cell(dimension, name)] for name in segments]
    for metric in metrics.values():
        figures = kpi_table.get_breakdown(dimension, metric)
        default = Figure(0) if metric in _EVENT_COUNT_METRICS else UNKNOWN
        for row, segment in zip(rows, segments, strict=True):
            row.append(figures.get(segment, default))
    heading = dimension.replace("_", " ").replace("mcp", "MCP")
    headings = [heading[0].upper() + heading[1:], *metrics]
    return build_table(title or f"By {heading}", headings, rows, "", False, max_rows, dimension in PERIODS)


def build_segment_cell(dimension: str, name: str) -> Cell:
    if dimension == "context_size" and name in _CONTEXT_SIZES:
        return Label(name, _CONTEXT_SIZES.index(name))
    return SessionLink(name) if dimension == "session" else name


def build_change_cell(usd: float) -> TextCell:
    return TextCell(format_signed_usd(usd), usd, unit="usd")


def drop_unknown_segment(table: Table) -> Table:
    """Remove the row of the segment "unknown". Use this for a dimension that is null for most records."""
    return replace(table, rows=tuple(row for row in table.rows if row[0] != "unknown"))


def mark_as_detail(table: Table) -> Table:
    return replace(table, is_detail=True)


def clear_if_all_unknown(table: Table) -> Table:
    """Remove all rows if "unknown" is the only segment."""
    return table if drop_unknown_segment(table).rows else replace(table, rows=())


def build_default_breakdowns(kpi_table: KpiTable, dimension: str, max_rows: int) -> list[Table]:
    """Return the tables that `--by` prints: events by their own time, then sessions and attempts where applicable."""
    heading = dimension.replace("_", " ")

    def build_first_nonempty_table(*column_sets: Mapping[str, str], title: str = "") -> list[Table]:
        for columns in column_sets:
            if (table := build_breakdown(kpi_table, dimension, columns, title, max_rows)).rows:
                return [table]
        return []

    tables = build_first_nonempty_table(USAGE_COLUMNS, TOOL_COLUMNS, _ERROR_COLUMNS)
    if dimension in ("task", "outcome", "surface") or not tables:  # Sessions also cover run records and missed runs.
        session_columns = SESSION_COLUMNS | {"Tokens": "sessions.total_tokens"}
        tables += build_first_nonempty_table(session_columns, title=f"Whole sessions by {heading}")
    tool_use_columns = {"Tool uses": "attempt_tools.calls"}
    return tables + build_first_nonempty_table(ATTEMPT_COLUMNS, tool_use_columns, title=f"Attempts by {heading}")


def build_breakdown_document(report: Report, dimensions: Sequence[str], max_rows: int) -> Document:
    kpi_table, sections = KpiTable(report.kpis), []
    for dimension in dimensions:
        breakdowns = build_default_breakdowns(kpi_table, dimension, max_rows)
        tables = tuple(table.truncate("--format csv has all") for table in breakdowns)
        summary = "" if tables else f"Nothing in scope can be broken down by {dimension}."
        sections.append(Section(dimension, "", summary, tables))
    figures = {heading: kpi_table.overall.get(metric) for heading, metric in USAGE_COLUMNS.items()}
    totals = ", ".join(f"{heading} {format_figure(figure)}" for heading, figure in figures.items() if figure)
    if alarm_count := sum(finding.is_alarm for finding in report.findings):
        totals += f". The report has {format_count(alarm_count, 'alarm')}, which it prints without --by"
    return Document("runtally report", report.coverage, (*sections, Section("totals", "Totals", f"{totals}.")))
