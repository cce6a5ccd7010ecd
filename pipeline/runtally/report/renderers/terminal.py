"""A report for the terminal: a one-screen summary, or all of it."""

import math
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from runtally.formatting import format_figure, format_list, format_value
from runtally.report.model import (
    Card,
    ContextPoint,
    Document,
    Highlight,
    Report,
    SavingEntry,
    Section,
    SessionDetail,
    Table,
    TextCell,
)
from runtally.report.renderers.cells import LEGEND, PAGE_HINT, SESSION_HINT, format_cell, format_cell_with_missing
from runtally.text import escape_unprintable, format_count

MAX_SUMMARY_LINES = 40
_MAX_SUMMARY_TABLES = 2
_AGENT_HEADING = "Agent"
_NO_BREAK = "\N{NO-BREAK SPACE}"
_ANSI_STYLES = {"bad": "1;31", "warn": "33", "good": "32", "bold": "1", "dim": "2"}
_BARS = "▁▂▃▄▅▆▇█"
# (max_findings, max_savings, max_rows), from the longest summary to the shortest.
_SUMMARY_LIMITS = ((6, 6, 4), (5, 3, 3), (5, 3, 0), (5, 2, 0), (3, 1, 0), (2, 0, 0))


def render_summary(report: Report, footer: str) -> str:
    """Render with the first of `_SUMMARY_LIMITS` that fits the terminal's height, or else with the last."""
    height = MAX_SUMMARY_LINES
    if sys.stdout.isatty():
        height = min(shutil.get_terminal_size().lines - 1, height)
    for max_findings, max_savings, max_rows in _SUMMARY_LIMITS:
        lines = [
            *_render_header(report, max_findings, max_savings),
            *_render_highlights(report.highlights, max(max_rows - 1, 1)),
            *_render_breakdowns(report.summary_tables, max_rows),
            "",
            *_wrap_text(report.accuracy),
            *_render_legend(),
            escape_unprintable(footer),
        ]
        if len(lines) <= height:
            break
    return _join_lines(lines)


def render_report(report: Report) -> str:
    header = _render_header(report, len(report.findings), len(report.savings), with_method=True)
    tables = _render_tables(report.list_detailed_tables())
    return _join_lines([*header, *tables, *_render_sections(report.sections), "", *_render_legend()])


def render_document(document: Document) -> str:
    return _join_lines(
        [*_render_title(document.title, document.subtitle), *_render_sections(document.sections), "", *_render_legend()]
    )


def render_session(detail: SessionDetail) -> str:
    lines = [*_render_title(f"Session {detail.session_id}", detail.about), "", *_render_cards(detail.cards)]
    if len(detail.context) > 1:
        lines += ["", *_render_context_chart(detail.context)]
    return _join_lines([*lines, *_render_tables(detail.tables, SESSION_HINT), "", *_render_legend()])


def _render_breakdowns(tables: Sequence[Table], max_rows: int) -> Iterator[str]:
    """Yield the first `max_rows` rows of the first tables, and the names of the others. The header has the agents."""
    tables = [table for table in tables if table.columns[0] != _AGENT_HEADING]
    visible_count = _MAX_SUMMARY_TABLES if max_rows else 0
    for table in tables[:visible_count]:
        yield from ("", *_render_table(replace(table, title="", rows=table.rows[:max_rows], note="")))
        yield from _render_omitted_count(len(table.rows[max_rows:]))
    if names := [table.columns[0].lower() for table in tables[visible_count:]]:
        yield from _wrap_text(f"--details also shows cost by {format_list(names)}.", style="dim")


def _render_agent_split(report: Report) -> Iterator[str]:
    """Yield each agent's first figure, usually its cost, as running text so that it fits the shortest summary."""
    label_width = max((len(card.label) for card in report.cards), default=0)
    for table in report.summary_tables:
        if table.columns[0] == _AGENT_HEADING:
            entries = (f"{format_cell(row[0])} {format_cell(row[1])}".replace(" ", _NO_BREAK) for row in table.rows)
            lines = _wrap_text(", ".join(entries), f"{table.columns[1]} by agent".ljust(label_width) + "  ")
            yield from (line.replace(_NO_BREAK, " ") for line in lines)


def _render_omitted_count(count: int) -> list[str]:
    return [_apply_style(f"  {count:,} more; --details shows all", "dim")] if count else []


def _render_context_chart(points: Sequence[ContextPoint]) -> Iterator[str]:
    """Yield a heading, a sparkline with one character per bucket of `points`, and a line of event markers."""
    peak_tokens = max(point.context_tokens for point in points)
    bucket_size = math.ceil(len(points) / _get_width())
    buckets = [points[start : start + bucket_size] for start in range(0, len(points), bucket_size)]
    heading = f"Context over time, up to {format_value(peak_tokens, 'tokens')} tokens"
    yield _apply_style(heading, "bold") + _apply_style("  (c compaction, m cache miss)", "dim")
    bucket_peaks = (max(point.context_tokens for point in bucket) for bucket in buckets)
    yield "".join(_BARS[tokens * (len(_BARS) - 1) // peak_tokens] for tokens in bucket_peaks)
    bucket_events = ({point.event for point in bucket} for bucket in buckets)
    yield "".join("c" if "compaction" in events else "m" if "miss" in events else " " for events in bucket_events)


def _render_header(report: Report, max_findings: int, max_savings: int, with_method: bool = False) -> Iterator[str]:
    yield from _render_title("runtally report", report.coverage)
    yield from _wrap_text(report.freshness, style="dim")
    yield from ("", *_render_cards(report.cards), *_render_agent_split(report), "")
    yield _apply_style("Needs attention", "bold") if report.findings else _apply_style(report.no_findings_text, "good")
    for finding in report.findings[:max_findings]:
        yield from _wrap_text(
            f"{finding.text} {finding.remark}".rstrip(),
            "! " if finding.is_alarm else "- ",
            "bad" if finding.is_alarm else "",
        )
    yield from _render_omitted_count(len(report.findings[max_findings:]))
    if savings := report.savings[:max_savings]:
        yield from ("", *_render_title("Largest savings", report.plan_summary), *_render_savings(savings, with_method))
        yield from _render_omitted_count(len(report.savings[max_savings:]))
    elif report.savings:
        yield _apply_style(f"--details shows {format_count(len(report.savings), 'way')} to save.", "dim")


def _render_savings(savings: Sequence[SavingEntry], with_method: bool) -> Iterator[str]:
    amounts = [format_value(saving.usd, "usd") for saving in savings]
    amount_width = max(map(len, amounts))
    for amount, saving in zip(amounts, savings, strict=True):
        if with_method:
            text = f"{saving.text} Where: {saving.where}. {saving.action} {saving.method}"
        else:
            text = f"{saving.title}. {saving.action}"
        yield from _wrap_text(text, f"{amount:>{amount_width}}  ")


def _render_highlights(highlights: Sequence[Highlight], max_count: int) -> Iterator[str]:
    title_width = max((len(highlight.title) for highlight in highlights), default=0)
    yield from [""] * bool(highlights)
    for highlight in highlights:
        for index, text in enumerate(highlight.limit_texts(max_count)):
            yield from _wrap_text(text, f"{'' if index else highlight.title:<{title_width}}  ")


def _render_title(title: str, subtitle: str) -> list[str]:
    first_line, *other_lines = _wrap_text(f"{title}  {subtitle}")
    return [first_line.replace(title, _apply_style(title, "bold"), 1), *other_lines]


def _render_cards(cards: Sequence[Card]) -> Iterator[str]:
    label_width = max((len(card.label) for card in cards), default=0)
    value_width = max((len(format_figure(card.figure)) for card in cards), default=0)
    for card in cards:
        prefix = f"{card.label:<{label_width}}  {format_figure(card.figure):>{value_width}}  "
        yield from _wrap_text(card.remark or " ", prefix, card.tone)


def _render_sections(sections: Sequence[Section]) -> Iterator[str]:
    for section in sections:
        if section.title:
            yield from ("", _apply_style(section.title, "bold"))
        if section.summary:
            yield from _wrap_text(section.summary)
        yield from _render_tables(section.tables)


def _render_tables(tables: Iterable[Table], hint: str = PAGE_HINT) -> Iterator[str]:
    for table in tables:
        if table.rows:
            yield from ("", *_render_table(table.truncate(hint)))


def _render_table(table: Table) -> Iterator[str]:
    text_rows = [
        list(map(escape_unprintable, table.columns)),
        *([escape_unprintable(format_cell_with_missing(cell)) for cell in row] for row in table.rows),
    ]
    widths = [max(map(len, column)) for column in zip(*text_rows, strict=True)]
    style_rows: list[Sequence[str]] = [
        ["bold"] * len(widths),
        *([cell.tone if isinstance(cell, TextCell) else "" for cell in row] for row in table.rows),
    ]
    alignments = [">" if table.is_numeric(index) else "<" for index in range(len(widths))]
    if table.title:
        yield _apply_style(escape_unprintable(table.title), "bold")
    for texts, styles in zip(text_rows, style_rows, strict=True):
        yield "  ".join(
            _apply_style(f"{text:{alignment}{width}}", style)
            for text, width, alignment, style in zip(texts, widths, alignments, styles, strict=True)
        )
    if table.note:
        yield from _wrap_text(table.note, style="dim")


def _render_legend() -> list[str]:
    return [_apply_style(LEGEND, "dim")]


def _wrap_text(text: str, prefix: str = "", style: str = "") -> list[str]:
    """Wrap `text` to the terminal's width, with `prefix` on the first line and an equal indent on the others."""
    width = max(_get_width() - len(prefix), 20)
    lines = textwrap.wrap(escape_unprintable(text), width, break_on_hyphens=False, break_long_words=False) or [""]
    return [(" " * len(prefix) if index else prefix) + _apply_style(line, style) for index, line in enumerate(lines)]


def _apply_style(text: str, style: str) -> str:
    if style and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        return f"\x1b[{_ANSI_STYLES[style]}m{text}\x1b[0m"
    return text


def _get_width() -> int:
    return min(shutil.get_terminal_size().columns, 140) if sys.stdout.isatty() else 120


def _join_lines(lines: Iterable[str]) -> str:
    return "".join(line.rstrip() + "\n" for line in lines)
