"""A report as Markdown: short enough for a mail or a job summary, or with every table."""

from collections.abc import Iterable, Iterator, Sequence

from runtally.escaping import escape_markdown
from runtally.formatting import format_figure, format_value
from runtally.report.model import Card, Document, FindingEntry, Report, SavingEntry, Section, SessionDetail, Table
from runtally.report.renderers.cells import LEGEND, PAGE_HINT, SESSION_HINT, format_cell_with_missing

_MAX_FINDINGS, _MAX_SAVINGS, _MAX_TABLES = 12, 6, 4
_MAX_HIGHLIGHT_TEXTS = 5


def render_pipe_table(columns: Sequence[str], rows: Iterable[Sequence[str]], numeric_flags: Sequence[bool]) -> str:
    lines = [
        map(escape_markdown, columns),
        ("---:" if is_numeric else "---" for is_numeric in numeric_flags),
        *(map(escape_markdown, row) for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def render_report(report: Report, with_details: bool = False) -> str:
    findings = report.findings if with_details else report.findings[:_MAX_FINDINGS]
    savings = report.savings if with_details else report.savings[:_MAX_SAVINGS]
    summary_tables = report.list_detailed_tables() if with_details else report.summary_tables[:_MAX_TABLES]
    paragraphs = [
        "# runtally report",
        escape_markdown(f"{report.coverage}. {report.freshness}"),
        _render_cards(report.cards),
        "## Needs attention",
        "\n".join(map(_render_finding, findings)) or escape_markdown(report.no_findings_text),
        _describe_omitted(len(report.findings) - len(findings)),
    ]
    if savings:
        paragraphs += [
            "## Largest savings",
            "\n".join(_render_saving(saving, with_method=with_details) for saving in savings),
            _describe_omitted(len(report.savings) - len(savings)),
            escape_markdown(report.plan_summary),
        ]
    for highlight in () if with_details else report.highlights:
        paragraphs += [f"## {highlight.title}", *map(escape_markdown, highlight.limit_texts(_MAX_HIGHLIGHT_TEXTS))]
    if summary_tables:
        paragraphs += ["## Where it went", *_render_tables(summary_tables)]
    if with_details:
        paragraphs += _render_sections(report.sections)
    else:
        paragraphs += ["## How exact this is", escape_markdown(report.accuracy)]
    return _join_paragraphs(
        [*paragraphs, *map(escape_markdown, report.notes), escape_markdown(f"{LEGEND} {report.footer}")]
    )


def render_document(document: Document) -> str:
    header = [f"# {escape_markdown(document.title)}", escape_markdown(document.subtitle)]
    return _join_paragraphs([*header, *_render_sections(document.sections), LEGEND])


def render_session(detail: SessionDetail) -> str:
    header = [f"# Session {escape_markdown(detail.session_id)}", escape_markdown(detail.about)]
    tables = _render_tables(detail.tables, SESSION_HINT)
    return _join_paragraphs([*header, _render_cards(detail.cards), *tables, LEGEND])


def _render_finding(finding: FindingEntry) -> str:
    prefix = "**Act:** " if finding.is_alarm else ""
    return f"- {prefix}{escape_markdown(finding.text)} {finding.remark}".rstrip()


def _render_saving(saving: SavingEntry, with_method: bool) -> str:
    text = f"{saving.text} Where: {saving.where}. {saving.action}"
    if with_method:
        text += f" {saving.method}"
    return f"- **{escape_markdown(format_value(saving.usd, 'usd'))}** {escape_markdown(text)}"


def _render_cards(cards: Sequence[Card]) -> str:
    lines = []
    for card in cards:
        line = f"- {escape_markdown(card.label)}: **{escape_markdown(format_figure(card.figure))}**"
        lines.append(f"{line}, {escape_markdown(card.remark)}" if card.remark else line)
    return "\n".join(lines)


def _render_sections(sections: Sequence[Section]) -> Iterator[str]:
    for section in sections:
        if section.title:
            yield f"## {escape_markdown(section.title)}"
        yield escape_markdown(section.summary)
        yield from _render_tables(section.tables)


def _render_tables(tables: Sequence[Table], hint: str = PAGE_HINT) -> Iterator[str]:
    for table in (table.truncate(hint) for table in tables):
        if table.title:
            yield f"### {escape_markdown(table.title)}"
        rows = (list(map(format_cell_with_missing, row)) for row in table.rows)
        yield render_pipe_table(table.columns, rows, [table.is_numeric(index) for index in range(len(table.columns))])
        yield escape_markdown(table.note)


def _describe_omitted(count: int) -> str:
    return f"And {count:,} more on the page." if count else ""


def _join_paragraphs(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, paragraphs)) + "\n"
