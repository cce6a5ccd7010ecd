"""The contents of a report. All strings are plain text, which the renderers escape.

The field names of `FindingEntry`, `SavingEntry` and `MissingCost` are keys in `report.json`. Those of `SessionDetail`
and of the types that it contains are keys in the output of `runtally session --format json`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, Literal

lazy import polars as pl

from runtally.metrics.kpi_table import Figure
from runtally.metrics.scope import Scope
from runtally.store.alarm_log import SHORT_ID_LENGTH
lazy from runtally.analysis.budgets import PeriodSpend
lazy from runtally.analysis.trends import Trend

# Aliases are evaluated on demand, so `usage` can use this module without importing polars or the analysis.
type _Frame = pl.DataFrame
type _Months = tuple[PeriodSpend, ...]
type _Trends = tuple[Trend, ...]

Tone = Literal["", "bad", "warn", "good"]


@dataclass(frozen=True)
class SessionLink:
    """A cell that links to a session's detail."""

    session_id: str


@dataclass(frozen=True)
class TextCell:
    """Preformatted text in a numeric column. `order` is the number that it shows. With a `unit`, CSV has only that."""

    text: str
    order: float | None = None
    tone: Tone = ""
    unit: str = ""
    range: tuple[float, float] | None = None  # The ends of a range in `text`, for which CSV has two columns.


@dataclass(frozen=True)
class Label:
    """Text in a text column. On the page, a `tone` marks the whole row."""

    text: str
    order: float | None = None  # Sorts in place of `text`.
    tone: Tone = ""
    link: Mapping[str, str] | None = None  # Parameters of the page's address.


Cell = Figure | SessionLink | TextCell | Label | str


@dataclass(frozen=True)
class BarChart:
    """The page draws one bar per row of the table, named by the row's first cell."""

    column_index: int
    reference_value: float | None = None  # Drawn as a line.
    reference_label: str = ""


@dataclass(frozen=True)
class RangeCurve:
    """The page draws the table's first four columns as x, y, and the low and high ends of y."""


@dataclass(frozen=True)
class Table:
    """Holds all rows. A renderer shows `max_rows` of them at first: the last if `is_chronological`, else the first."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    note: str = ""
    is_detail: bool = False  # Collapsed by default on the HTML page.
    max_rows: int | None = None
    is_chronological: bool = False
    chart: BarChart | RangeCurve | None = None

    def is_numeric(self, column_index: int) -> bool:
        return any(isinstance(row[column_index], Figure | TextCell) for row in self.rows)

    def truncate(self, hint: str) -> Table:
        """Return the table with at most `max_rows` rows. Its note counts the others, and `hint` says where they are."""
        if self.max_rows is None or (omitted_count := len(self.rows) - self.max_rows) <= 0:
            return self
        rows = self.rows[omitted_count:] if self.is_chronological else self.rows[: self.max_rows]
        count = f"{omitted_count:,} more" + ", earlier" * self.is_chronological
        return replace(self, rows=rows, note=f"{count}; {hint}. {self.note}".rstrip())


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    summary: str
    tables: tuple[Table, ...] = ()


@dataclass(frozen=True)
class Card:
    label: str
    figure: Figure
    remark: str = ""
    tone: Tone = ""
    progress: float | None = None  # The fraction of a budget that has been spent.


@dataclass(frozen=True, kw_only=True)
class FindingEntry:
    finding_id: str
    kind: str
    subject: str
    text: str
    section: str  # The key of the section with its evidence.
    usd: float | None = None
    since: date | None = None
    sessions: tuple[str, ...] = ()
    is_alarm: bool = False  # Requires immediate action.
    is_acknowledged: bool = False
    last_seen_at: datetime | None = None
    magnitude: float = 1

    @property
    def remark(self) -> str:
        """What follows `text` where people read it."""
        if self.is_acknowledged:
            return "(acknowledged)"
        return f"(id {self.finding_id[:SHORT_ID_LENGTH]})" if self.is_alarm else ""


@dataclass(frozen=True, kw_only=True)
class SavingEntry:
    kind: str
    usd: float  # For the report's period, without what another entry counts.
    low_usd: float
    high_usd: float
    monthly_usd: float | None
    title: str
    text: str
    where: str
    action: str
    agent: str
    setting: str
    snippet: str
    file: str
    trade_off: str
    compaction_count: int
    method: str
    sessions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Highlight:
    """What the summaries say of the section with this `title`. Short ones show only the first of `texts`."""

    title: str
    texts: tuple[str, ...]

    def limit_texts(self, max_count: int) -> list[str]:
        """Return the first `max_count` texts, of which the last says how many are left out."""
        texts, omitted_count = list(self.texts[:max_count]), len(self.texts[max_count:])
        return [*texts[:-1], f"{texts[-1]} And {omitted_count:,} more on the page."] if omitted_count else texts


@dataclass(frozen=True)
class MissingCost:
    """An estimate of a cost that is not included in the total."""

    kind: str
    text: str
    usd: float | None
    method: str


@dataclass(frozen=True)
class RunMarker:
    run_id: str
    time: str  # Formatted in the report's time zone.
    status: Literal["ran", "failed", "missed", "free", "unknown"]
    result: str
    cost: Figure


@dataclass(frozen=True)
class TaskHistory:
    task: str
    summary: str
    markers: tuple[RunMarker, ...]  # The latest runs.
    run_count: int  # Including missed ones.
    missed_times: tuple[str, ...]  # Every due time without a captured run, formatted in local time.


@dataclass(frozen=True)
class RunChart:
    column: str  # Of the run table.
    baseline: float | None = None


@dataclass(frozen=True)
class RunSelection:
    """Rows of the run table (see `runs.py`), which the page draws and lists."""

    rows: Sequence[int]
    marks: Sequence[str | None]  # For each row, why the finding is about it, or `BASELINE_MARK`.
    charts: Sequence[RunChart]


BASELINE_MARK = "baseline"


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What the page shows of one finding: its subject in its period."""

    subject: str  # Empty if the kind of finding and the period say it all.
    first_day: date
    last_day: date
    tables: tuple[Table, ...] = ()
    runs: RunSelection | None = None
    alarm_events: Table | None = None
    filters: Mapping[str, str] | None = None  # The page's filters that select the subject, if there are any such.


@dataclass(frozen=True)
class ContextPoint:
    at: datetime | None
    context_tokens: int
    event: Literal["", "compaction", "miss"] = ""


@dataclass(frozen=True)
class SessionDetail:
    session_id: str
    about: str
    cards: tuple[Card, ...]
    context: tuple[ContextPoint, ...]
    tables: tuple[Table, ...]


@dataclass(frozen=True)
class Document:
    """Titled sections outside a full report: the output of `compare`, `usage` and `report --by`."""

    title: str
    subtitle: str
    sections: tuple[Section, ...]


@dataclass(frozen=True, kw_only=True)
class Report:
    generated_at: datetime
    scope: Scope
    coverage: str
    freshness: str
    cards: tuple[Card, ...]
    findings: tuple[FindingEntry, ...]
    no_findings_text: str  # Shown if `findings` is empty.
    savings: tuple[SavingEntry, ...]
    plan_summary: str  # The total of `savings`.
    highlights: tuple[Highlight, ...]
    missing_costs: tuple[MissingCost, ...]
    accuracy: str  # Describes the estimated error of the total cost.
    shortfall: str  # Explains and sizes the mark `≥`, if the total has it.
    months: _Months
    fired_checks: tuple[str, ...]  # The config's checks, as `nightly` logs them.
    summary_tables: tuple[Table, ...]
    session_table: Table  # The costliest sessions. The page's script lists them all instead.
    sections: tuple[Section, ...]
    tasks: tuple[TaskHistory, ...]
    evidence: Mapping[str, Evidence]  # By finding id.
    session_details: tuple[SessionDetail, ...] = ()
    page_data: Mapping[str, Any] = frozendict()
    notes: tuple[str, ...]  # Also printed to standard error.
    footer: str
    kpis: _Frame
    trends: _Trends
    json_fields: dict[str, Any]  # Additional top-level fields of `report.json`.

    def list_detailed_tables(self) -> list[Table]:
        """Return the tables that `--details` prints before the sections, with all their rows."""
        return [replace(table, max_rows=None) for table in (*self.summary_tables, self.session_table) if table.rows]

    @property
    def local_date(self) -> date:
        return self.generated_at.astimezone(self.scope.zone).date()
