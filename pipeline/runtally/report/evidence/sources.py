"""What evidence is built from, and the tables that several kinds of evidence share."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import polars as pl

from runtally.analysis.context import AnalysisContext
from runtally.metrics.kpi_table import Figure
from runtally.report.model import BarChart, Cell, Label, SessionLink, Table
from runtally.report.tables import build_table

VISIBLE_ROWS, _VISIBLE_DAYS = 10, 5
MARK_HEADING = "Marked as"


@dataclass
class EvidenceSources:
    context: AnalysisContext
    runs: pl.DataFrame  # The run table.

    def get_subject_runs(self, subject: object) -> pl.DataFrame:
        """Return the runs of the task or project `subject`, which is the first part of a detection's key."""
        return self._runs_by_key.get((str(subject).lower(),), self.runs.clear())

    @cached_property
    def _runs_by_key(self) -> dict[tuple[object, ...], pl.DataFrame]:
        return self.runs.partition_by("key", as_dict=True)


def build_mark(text: str, is_marked: bool) -> Cell:
    return Label(text, tone="bad") if is_marked else ""


def build_daily_table(
    figures_by_heading: Mapping[str, Iterable[Figure]],
    days: Iterable[date],
    mark: str,
    marked_days: Collection[date],
    chart: BarChart,
) -> Table:
    """Each of `figures_by_heading` has one figure for each of `days`."""
    rows = (
        [str(day), *figures, build_mark(mark, day in marked_days)]
        for day, *figures in zip(days, *figures_by_heading.values(), strict=True)
    )
    columns = ["Day", *figures_by_heading, MARK_HEADING]
    return replace(build_table("By day", columns, rows, max_rows=_VISIBLE_DAYS, is_chronological=True), chart=chart)


def build_session_table(
    title: str, totals: pl.DataFrame, units: Mapping[str, str], mark: str, is_marked: pl.Expr
) -> Table:
    """`totals` has `session`, `repository` and the headings in `units`, by the first of which the rows are sorted."""
    first_heading = next(iter(units))
    totals = totals.sort(first_heading, pl.col("session").cast(pl.String), descending=True, nulls_last=True)
    rows: list[list[Cell]] = [
        [
            SessionLink(total["session"]) if total["session"] else "no session",
            total["repository"] or "unknown",
            *(Figure(total[name], unit, total.get("is_lower_bound", False)) for name, unit in units.items()),
            build_mark(mark, total["is_marked"]),
        ]
        for total in totals.with_columns(is_marked=is_marked).iter_rows(named=True)
    ]
    return build_table(title, ["Session", "Repository", *units, MARK_HEADING], rows, max_rows=VISIBLE_ROWS)
