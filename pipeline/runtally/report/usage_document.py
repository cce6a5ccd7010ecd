"""The table that `runtally usage` prints as text or Markdown."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from runtally.metrics.kpi_table import UNKNOWN, Figure
from runtally.metrics.scope import Scope
from runtally.report.model import Document, Section, Table
from runtally.report.scope_text import describe_scope, describe_window
lazy from runtally.metrics.catalog import TOTAL_COST
lazy from runtally.metrics.usage import COLUMNS, SUMMARY_COLUMNS, UsageTable

_HEADINGS = {
    "cost_usd": "Cost",
    "discounted_cost_usd": "Discounted",
    "requests": "Requests",
    "input_tokens": "Input",
    "output_tokens": "Output",
    "cache_creation_tokens": "Cache writes",
    "cache_read_tokens": "Cache reads",
    "total_tokens": "All tokens",
}
_SUMMARY_HEADINGS = {"summary_cost_usd": "Cost without a log", "summary_tokens": "Tokens without a log"}


class UsageCells(Struct):
    """The table, in a form that can be stored."""

    columns: tuple[str, ...] = ()
    rows: tuple[tuple[Figure | str, ...], ...] = ()
    note: str = ""


def build_usage_cells(usage: UsageTable) -> UsageCells:
    if usage.rows.is_empty():
        return UsageCells()
    has_summaries = usage.rows["summary_cost_usd"].ne_missing(0).any()
    headings = {name: heading for name, heading in _HEADINGS.items() if name in usage.rows.columns}
    headings |= _SUMMARY_HEADINGS if has_summaries else {}
    return UsageCells(
        (*(name.replace("_", " ").capitalize() for name in usage.dimensions), *headings.values()),
        tuple(_build_row(row, usage.dimensions, headings) for row in usage.rows_with_total.iter_rows(named=True)),
        "A block lasts five hours from the time shown." if "block" in usage.dimensions else "",
    )


def build_usage_document(cells: UsageCells, scope: Scope, now: datetime) -> Document:
    if cells.rows:
        section = Section("usage", "", "", (Table("", cells.columns, cells.rows, cells.note),))
    else:
        section = Section("usage", "", "No request is in scope.")
    return Document("runtally usage", describe_scope(scope, describe_window(scope, now)), (section,))


def _build_row(row: dict[str, Any], dimensions: Sequence[str], names: Iterable[str]) -> tuple[Figure | str, ...]:
    labels = ["Total", *[""] * (len(dimensions) - 1)] if row["is_total"] else [row[name] for name in dimensions]
    fields = {figure.pop("metric"): figure for figure in row["figures"] or ()}
    # Only the cost shows its missing count, so that the count appears once per row.
    figures = {
        metric: Figure(**values | ({} if metric == TOTAL_COST else {"missing": 0})) for metric, values in fields.items()
    }
    defaults = {metric.id: Figure(0, metric.unit) for metric in SUMMARY_COLUMNS.values()}
    return (*labels, *((defaults | figures).get((COLUMNS | SUMMARY_COLUMNS)[name].id, UNKNOWN) for name in names))
