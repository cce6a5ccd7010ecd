"""The coverage section: whose work the report holds, from which source, and how current each source is."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from runtally.analysis.context import AnalysisContext
from runtally.analysis.coverage import MAX_SILENCE, CoverageRow
from runtally.formatting import format_list
from runtally.metrics.kpi_table import Figure
from runtally.metrics.merged_lakes import MAX_LAKE_AGE
from runtally.report.model import Cell, Section, Table
from runtally.report.tables import build_section, build_table

_MAX_ROWS, _MAX_LISTED_NAMES = 60, 3
_COLUMNS = ("Person", "Team", "Machine", "State", "Active days", "First", "Last", "Updated", "Source")
_STATE_DESCRIPTIONS = {
    "stale": f"the lake was last updated over {MAX_LAKE_AGE.days} days before the period's end",
    "no_data": "the person is in a team, and nothing arrived",
    "silent": f"no activity in the last {MAX_SILENCE.days} days, which may be leave or a broken export",
    "idle": f"no activity in the last {MAX_SILENCE.days} days, but the lake is up to date",
}


def describe_incomplete_coverage(rows: Sequence[CoverageRow]) -> list[str]:
    """Return a sentence each about stale lakes, people without data, and people whose sources are all silent."""

    def format_names(names: Iterable[str | None]) -> str:
        return format_list(list(dict.fromkeys(filter(None, names))), _MAX_LISTED_NAMES)

    sentences = []
    if machines := format_names(row.machine or row.person for row in rows if row.state == "stale"):
        sentences.append(f"It lacks the latest work of {machines}, whose lake is out of date.")
    if people := format_names(row.person for row in rows if row.state == "no_data"):
        sentences.append(f"Nothing arrived from {people}.")
    reporting_people = {row.person for row in rows if row.state in ("stale", "idle", "active")}
    # A single user's own logs are left out: the report's header already says how old they are.
    silent_rows = (
        row for row in rows if row.state == "silent" and (row.team or row.source or row.source_type == "telemetry")
    )
    if people := format_names(row.person for row in silent_rows if row.person not in reporting_people):
        sentences.append(f"No activity from {people} in the last {MAX_SILENCE.days} days.")
    return sentences


def build_coverage_sections(context: AnalysisContext) -> list[Section]:
    """Return the section, or no section if `context.coverage` is empty."""
    summary = "The first and last activity of each person and machine, and the last update of each source."
    table = build_coverage_table(context, context.coverage)
    return [build_section("coverage", "Coverage", summary, table)] if table.rows else []


def build_coverage_table(context: AnalysisContext, rows: Sequence[CoverageRow]) -> Table:
    def format_date(instant: datetime | None) -> str:
        return str(context.to_local_day(instant)) if instant else ""

    cells: Iterable[list[Cell]] = (
        [
            row.person or "unknown",
            row.team or "",
            row.machine or "",
            row.state.replace("_", " "),
            Figure(row.active_days),
            *map(format_date, (row.first_activity_at, row.last_activity_at, row.updated_at)),
            " ".join(filter(None, (row.source_type, row.source))),
        ]
        for row in rows
    )
    states = {row.state for row in rows}
    legend = (
        f"{state.replace('_', ' ').capitalize()}: {text}."
        for state, text in _STATE_DESCRIPTIONS.items()
        if state in states
    )
    return build_table("", _COLUMNS, cells, " ".join(legend), max_rows=_MAX_ROWS)
