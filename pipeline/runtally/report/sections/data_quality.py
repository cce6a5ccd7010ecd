"""The data quality section: missing costs, line counts by class, and differences between sources."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl
from polars import col

from runtally.analysis.context import AnalysisContext
from runtally.formatting import format_list
from runtally.metrics.kpi_table import Figure
from runtally.report.input_summary import InputSummary
from runtally.report.model import Cell, MissingCost, Section, SessionLink, Table
from runtally.report.tables import build_section, build_table
from runtally.sources import get_sources
from runtally.text import format_count

_VISIBLE_ROWS = 20
_MAX_PROBLEM_ROWS = 5000  # Per kind of problem. One damaged file can have a million.
_LINE_CLASSES = ("used_lines", "duplicate_lines", "ignored_lines", "invalid_lines")
_SOURCE_LABELS = {
    "run_record": "Run record",
    "attempts": "Export attempts",
    "stream": "SDK stream",
    "cost_state": "cost-state",
}
_TOKEN_HEADINGS = {
    "transcript_total_tokens": "Log's tokens",
    "total_tokens": "Source's tokens",
    "missed_tokens": "Missed by source",
}


def summarise_reconciliation(context: AnalysisContext) -> pl.DataFrame:
    is_known = col("missed_tokens").is_not_null()
    sums = {name: pl.when(is_known.any()).then(col(name).filter(is_known).sum()) for name in _TOKEN_HEADINGS}
    rows = context.measurements.get_population("reconciliation")
    return (
        rows.group_by("source")
        .agg(sample=pl.len(), missing=(~is_known).sum(), disagreeing=(col("missed_tokens") != 0).sum(), **sums)
        .sort("source")
    )


def build_data_quality_section(
    context: AnalysisContext, inputs: InputSummary, accuracy: str, missing_costs: Sequence[MissingCost]
) -> Section:
    agents = set(context.measurements.get_population("requests").filter(source_type="log")["agent"].unique())
    unlogged_calls = [
        f"{source.title} ({source.unlogged_calls})"
        for name, source in get_sources().items()
        if name in agents and source.unlogged_calls
    ]
    summary = accuracy
    if unlogged_calls:
        summary += (
            f" No figure includes the calls that agents make without logging them: {format_list(unlogged_calls)}."
        )
    invalid_lines, dropped_values = (
        inputs.list_problems(table, _MAX_PROBLEM_ROWS) for table in ("invalid_lines", "dropped_values")
    )
    export_findings = context.measurements.get_population("export_findings").select("path", "line", "detail")
    return build_section(
        "trust",
        "Data quality",
        summary,
        _build_missing_cost_table(missing_costs),
        _build_line_class_table(context, inputs, agents),
        _build_reconciliation_table(context),
        _build_mismatch_table(context),
        build_problem_table("Invalid lines", "Reason", invalid_lines, inputs.counts["invalid_lines"]),
        build_problem_table(
            "Values dropped for their type or range", "Field", dropped_values, inputs.counts["dropped_values"]
        ),
        build_problem_table(
            "Inconsistencies in exports", "Finding", export_findings.sort(pl.all()), len(export_findings)
        ),
        build_unread_input_table(context.load_result.problems),
    )


def _build_missing_cost_table(missing_costs: Sequence[MissingCost]) -> Table:
    rows: Iterator[list[Cell]] = (
        [cost.text[0].upper() + cost.text[1:], Figure(cost.usd, "usd"), cost.method]
        for cost in sorted(missing_costs, key=lambda cost: -(cost.usd or 0))
    )
    columns = ["What", "Estimate", "How it was sized"]
    return build_table("What the total lacks", columns, rows, "None of this is in any total.")


def _build_line_class_table(context: AnalysisContext, inputs: InputSummary, agents: set[str]) -> Table:
    counts, scope = inputs.counts, context.measurements.scope
    note = f"{format_count(counts['lines'], 'line')} in {format_count(counts['files'], 'file')}"
    if skipped_count := context.load_result.skipped_file_count:
        note += f"; {format_count(skipped_count, 'other file')} skipped"
    note += "."
    total_tokens = context.kpi_table.overall["requests.total_tokens"].value
    is_unfiltered = not (scope.has_window or scope.filters)
    if counts["naive_tokens"] and total_tokens and agents == {"claude_code"} and is_unfiltered:
        note += f" A naive sum of every line would be {counts['naive_tokens'] / total_tokens:.2f}x."
    return build_table(
        "Lines read",
        ["Class", "Lines"],
        ([name.removesuffix("_lines").capitalize(), Figure(counts[name])] for name in _LINE_CLASSES),
        note,
        is_detail=True,
    )


def _build_reconciliation_table(context: AnalysisContext) -> Table:
    rows = (
        [
            _SOURCE_LABELS.get(row["source"], row["source"]),
            *(Figure(row[name], "tokens") for name in _TOKEN_HEADINGS),
            Figure(row["disagreeing"]),
        ]
        for row in summarise_reconciliation(context).iter_rows(named=True)
    )
    columns = ["Source", *_TOKEN_HEADINGS.values(), "Sessions that differ"]
    note = "Sources are compared, never added. A negative figure is what the log missed."
    return build_table("Other sources compared with the logs", columns, rows, note, is_detail=True)


def _build_mismatch_table(context: AnalysisContext) -> Table:
    mismatches = (
        context.measurements.get_population("reconciliation")
        .filter(col("missed_tokens") != 0)
        .sort(col("missed_tokens").abs(), "session", descending=True)
        .select("session", "source", *_TOKEN_HEADINGS)
    )
    rows = (
        [SessionLink(session_id), _SOURCE_LABELS.get(source, source), *map(Figure, token_counts)]
        for session_id, source, *token_counts in mismatches.rows()
    )
    columns = ["Session", "Source", *_TOKEN_HEADINGS.values()]
    return build_table("Sessions whose sources differ", columns, rows, is_detail=True, max_rows=_VISIBLE_ROWS)


def build_problem_table(title: str, detail_heading: str, problems: pl.DataFrame, total_count: int) -> Table:
    rows = ([path, Figure(line), detail] for path, line, detail in problems.head(_MAX_PROBLEM_ROWS).rows())
    note = f"Only the first {_MAX_PROBLEM_ROWS:,} of {total_count:,} are listed; the database has all."
    note *= total_count > _MAX_PROBLEM_ROWS
    return build_table(title, ["File", "Line", detail_heading], rows, note, is_detail=True, max_rows=_VISIBLE_ROWS)


def build_unread_input_table(problems: Iterable[tuple[str, str]]) -> Table:
    return build_table("Inputs that were not read", ["Path", "Why"], problems, max_rows=_VISIBLE_ROWS)
