"""Evidence about tools and inputs: failing calls, missing records and prices, and what could not be read."""

from dataclasses import replace
from datetime import date

import polars as pl
from polars import col

from runtally.analysis.findings.incomplete_data import (
    InputProblems,
    MissingSubagents,
    TruncatedFiles,
    UnpricedRequests,
    UnreadableInputs,
    select_recent_subagents,
    select_unpriced_spend,
)
from runtally.analysis.findings.schema_drift import SchemaDrift
from runtally.analysis.findings.stale_lakes import StaleLake
from runtally.analysis.findings.tool_failures import CALL_COUNT, FAILURE_COUNT, FailingTool, select_recent_calls
from runtally.formatting import format_local_time
from runtally.metrics.kpi_table import Figure
from runtally.report.evidence.sources import VISIBLE_ROWS, EvidenceSources, build_session_table
from runtally.report.model import Cell, Evidence, SessionLink, Table
from runtally.report.sections.coverage import build_coverage_table
from runtally.report.sections.data_quality import build_problem_table, build_unread_input_table
from runtally.report.tables import build_table

_REPOSITORY = col("repository").first()


def build_tool_evidence(tool: FailingTool, sources: EvidenceSources) -> Evidence:
    calls = select_recent_calls(sources.context).filter(col("tool").cast(pl.String).eq_missing(tool.key[0]))
    totals = {"Failed": FAILURE_COUNT, "Calls": CALL_COUNT}
    sessions = calls.group_by("session").agg(_REPOSITORY, **totals)
    days = calls.group_by("day").agg(**totals).sort("day")
    daily_rows = ((str(day), Figure(failure_count), Figure(count)) for day, failure_count, count in days.rows())
    return _build_evidence(
        sources,
        tool.period_start,
        build_session_table("By session", sessions, dict.fromkeys(totals, ""), "had failures", col("Failed") > 0),
        build_table("By day", ["Day", *totals], daily_rows, max_rows=VISIBLE_ROWS, is_chronological=True),
        subject=tool.subject,
    )


def build_subagent_evidence(subagents: MissingSubagents, sources: EvidenceSources) -> Evidence:
    totals = {"Without a record": (~col("has_record")).sum(), "Launched": pl.len()}
    sessions = select_recent_subagents(sources.context).group_by("session").agg(_REPOSITORY, **totals)
    is_marked = col("Without a record") > 0
    table = build_session_table("By session", sessions, dict.fromkeys(totals, ""), "incomplete", is_marked)
    return _build_evidence(sources, subagents.period_start, table)


def build_unpriced_evidence(requests: UnpricedRequests, sources: EvidenceSources) -> Evidence:
    spend = select_unpriced_spend(sources.context)
    totals = {"Tokens": col("total_tokens").sum(), "Requests": col("weight").filter(~col("is_summary")).sum()}
    keys = col("model", "provider", "speed").cast(pl.String).fill_null("unknown")
    models = spend.group_by(keys).agg(**totals).sort(-col("Tokens"), keys)
    model_rows = ([*names, Figure(tokens, "tokens"), Figure(count)] for *names, tokens, count in models.rows())
    sessions = spend.group_by("session").agg(_REPOSITORY, **totals)
    return _build_evidence(
        sources,
        requests.period_start,
        build_table(
            "Models without a price", ["Model", "Provider", "Mode", *totals], model_rows, max_rows=VISIBLE_ROWS
        ),
        build_session_table("By session", sessions, {"Tokens": "tokens", "Requests": ""}, "unpriced", pl.lit(True)),
    )


def build_invalid_line_evidence(problems: InputProblems, sources: EvidenceSources) -> Evidence:
    lines = sources.context.recent_invalid_lines.filter(is_truncation=isinstance(problems, TruncatedFiles))
    table = build_problem_table("", "Reason", lines.select("path", "line", "reason"), len(lines))
    return _build_evidence(sources, problems.since, replace(table, is_detail=False))


def build_unreadable_input_evidence(problems: UnreadableInputs, sources: EvidenceSources) -> Evidence:
    return _build_evidence(sources, problems.since, build_unread_input_table(sources.context.load_result.unreadable))


def build_drift_evidence(drift: SchemaDrift, sources: EvidenceSources) -> Evidence:
    zone = sources.context.measurements.scope.zone
    sessions = drift.gaps.unique(["session", "version"], keep="first", maintain_order=True).reverse()
    rows: list[list[Cell]] = [
        [SessionLink(session) if session else "no session", format_local_time(at, zone), version or "unknown"]
        for at, session, version in sessions.rows()
    ]
    table = build_table("Affected sessions", ["Session", "First seen", "Version"], rows, max_rows=VISIBLE_ROWS)
    return _build_evidence(sources, drift.since, table, subject=drift.subject)


def build_stale_lake_evidence(lake: StaleLake, sources: EvidenceSources) -> Evidence:
    rows = [row for row in sources.context.coverage if row.machine == lake.subject]
    return _build_evidence(sources, lake.since, build_coverage_table(sources.context, rows), subject=lake.subject)


def _build_evidence(sources: EvidenceSources, first_day: date, *tables: Table, subject: str = "") -> Evidence:
    last_day = max(first_day, sources.context.report_day)
    return Evidence(subject=subject, first_day=first_day, last_day=last_day, tables=tables)
