"""Turn an analysis into the frozen report: its wording, cards, sections and the data of its files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

import polars as pl

from runtally.analysis.analyse import Analysis
from runtally.analysis.context import RECENT_PERIOD, AnalysisContext
from runtally.analysis.findings.finding import Finding
from runtally.analysis.telemetry_spend import TelemetrySpend, measure_telemetry_spend
from runtally.concurrency import run_concurrently
from runtally.formatting import format_day, format_local_time, format_value
from runtally.model.fingerprint import get_price_list_version
from runtally.report import missing_cost, saving_text, summary_cards
from runtally.report.attribution_notes import describe_unused_rules
from runtally.report.evidence.registry import build_evidence
from runtally.report.evidence.sources import EvidenceSources
from runtally.report.finding_text import describe_detection, describe_fired_check
from runtally.report.input_summary import InputSummary
from runtally.report.json_fields import build_json_fields
from runtally.report.model import Evidence, FindingEntry, Highlight, Report, SavingEntry
from runtally.report.page_data.build import build_page_data
from runtally.report.runs import build_run_table
from runtally.report.scope_text import describe_scope, describe_window
from runtally.report.sections import (
    alarms,
    all_metrics,
    attempts,
    budgets,
    context_items,
    coverage,
    data_quality,
    limits,
    regressions,
    setting_changes,
    spend,
    tasks,
    telemetry,
    tools,
)
from runtally.report.sections.months import build_month_sections
from runtally.report.sections.savings import build_savings_section
from runtally.report.session_detail import build_session_details, select_disclosable_sessions
from runtally.store.alarm_log import AlarmHistory
from runtally.version import __version__
lazy from runtally.analysis.bills import analyse_bills
lazy from runtally.report.sections import bills

_SESSIONS_PER_FINDING, _MAX_SESSION_DETAILS = 2, 30


def build_report(analysis: Analysis, inputs: InputSummary, history: AlarmHistory, store_option: str) -> Report:
    """`history` includes a batch's own events. `store_option` follows each command that the report suggests."""
    context = analysis.context
    findings = [_describe_finding(finding) for finding in analysis.findings]
    savings = [saving_text.describe_saving(saving, analysis.plan.own_kept_tokens) for saving in analysis.plan.savings]
    episodes = alarms.list_episodes(context, history, {finding.finding_id for finding in findings})
    session_ids, runs = _list_detailed_sessions(context, findings, savings), build_run_table(context)
    report, session_details = run_concurrently(
        lambda: _build_body(analysis, inputs, findings, savings, runs, episodes, store_option),
        lambda: build_session_details(context.measurements.reader, session_ids),
    )
    if context.measurements.reader.run_query("has_bills").item():
        report = bills.add_bills(report, analyse_bills(context.measurements))
    report = replace(report, session_details=tuple(session_details))
    return replace(report, page_data=build_page_data(context, report, runs, store_option))


def _build_body(
    analysis: Analysis,
    inputs: InputSummary,
    findings: Sequence[FindingEntry],
    savings: Sequence[SavingEntry],
    runs: pl.DataFrame,
    episodes: Sequence[alarms.Episode],
    store_option: str,
) -> Report:
    context, scope = analysis.context, analysis.context.measurements.scope
    missing_costs = missing_cost.estimate_missing_costs(context)
    accuracy = missing_cost.describe_accuracy(context, missing_costs)
    telemetry_spend = measure_telemetry_spend(context)
    months = [spend for spend in context.period_spends if spend.period == "month" and spend.is_current]
    scope_month = next((month for month in months[:1] if month.name == "all" or scope.filters), None)
    return Report(
        generated_at=context.measurements.now,
        scope=scope,
        coverage=_describe_coverage(context),
        freshness=_describe_freshness(context),
        cards=tuple(summary_cards.build_cards(context, scope_month)),
        findings=tuple(findings),
        no_findings_text=_describe_no_findings(context),
        savings=tuple(savings),
        plan_summary=saving_text.describe_plan(analysis.plan),
        highlights=tuple(_list_highlights(context, telemetry_spend)),
        missing_costs=tuple(missing_costs),
        accuracy=" ".join([accuracy, *coverage.describe_incomplete_coverage(context.coverage)]),
        shortfall=missing_cost.describe_shortfall(context, missing_costs),
        months=tuple(months),
        fired_checks=tuple(map(describe_fired_check, analysis.fired_checks)),
        summary_tables=tuple(spend.build_summary_tables(context)),
        session_table=spend.build_costliest_session_table(context),
        sections=(
            *build_month_sections(context),
            tasks.build_task_section(context, runs),
            *alarms.build_alarm_sections(context, episodes, {finding.finding_id for finding in findings}),
            spend.build_spend_section(context),
            build_savings_section(analysis.plan, savings, analysis.wastes),
            *([telemetry.build_telemetry_section(telemetry_spend)] if telemetry_spend else ()),
            tools.build_tool_section(context),
            *([context_items.build_context_section(context.context_items)] if context.context_items else []),
            regressions.build_regression_section(context),
            *setting_changes.build_change_sections(context, store_option),
            *limits.build_limit_sections(context.limit_usage, scope),
            budgets.build_budget_section(context.period_spends),
            attempts.build_attempt_section(context),
            *coverage.build_coverage_sections(context),
            data_quality.build_data_quality_section(context, inputs, accuracy, missing_costs),
            all_metrics.build_metric_section(context),
        ),
        tasks=tuple(tasks.build_task_histories(runs)),
        evidence=dict(_build_all_evidence(analysis, runs, episodes)),
        notes=(*inputs.list_notes(), *describe_unused_rules(context.measurements, context.config.attribution)),
        footer=(
            f"Made by runtally {__version__}."
            f" Costs are estimates at list prices ({get_price_list_version()}), not a bill."
        ),
        kpis=context.kpi_table.kpis,
        trends=tuple(trend for subject in context.subject_trends for trend in subject.trends),
        json_fields=build_json_fields(analysis, inputs, telemetry_spend, store_option),
    )


def _build_all_evidence(
    analysis: Analysis, runs: pl.DataFrame, episodes: Sequence[alarms.Episode]
) -> Iterator[tuple[str, Evidence]]:
    sources, episodes_by_id = EvidenceSources(analysis.context, runs), defaultdict(list)
    for episode in episodes:
        episodes_by_id[episode[0].finding_id].append(episode)
    for finding in analysis.findings:
        evidence = build_evidence(finding.detection, sources)
        own_episodes = episodes_by_id.get(finding.finding_id)
        events = alarms.build_event_table(analysis.context, own_episodes) if own_episodes else None
        tables = tuple(table for table in evidence.tables if table.rows)
        yield finding.finding_id, replace(evidence, tables=tables, alarm_events=events)


def _list_highlights(context: AnalysisContext, telemetry_spend: Sequence[TelemetrySpend]) -> Iterator[Highlight]:
    if texts := setting_changes.describe_recent_changes(context):
        yield Highlight(setting_changes.TITLE, tuple(texts))
    if context.context_items and (text := context_items.describe_removable_items(context.context_items)):
        yield Highlight(context_items.TITLE, (text,))
    if len(context.limit_usage.windows):
        yield Highlight(limits.TITLE, (limits.describe_limits(context.limit_usage, context.measurements.scope.zone),))
    if telemetry_spend:
        yield Highlight(telemetry.TITLE, (telemetry.describe_telemetry_spend(telemetry_spend),))


def _describe_finding(finding: Finding) -> FindingEntry:
    detection = finding.detection
    text, section = describe_detection(detection)
    return FindingEntry(
        finding_id=finding.finding_id,
        kind=finding.rule.kind,
        subject=detection.subject,
        text=text,
        section=section,
        usd=detection.usd,
        since=finding.since,
        sessions=detection.sessions,
        is_alarm=finding.is_alarm,
        is_acknowledged=finding.is_acknowledged,
        last_seen_at=detection.last_seen_at,
        magnitude=detection.magnitude,
    )


def _list_detailed_sessions(
    context: AnalysisContext, findings: Sequence[FindingEntry], savings: Sequence[SavingEntry]
) -> list[str]:
    """Return the sessions that the page describes in full: the costliest, then those on its first screen."""
    session_ids = [
        *context.costliest_sessions["session"],
        *(id for finding in findings for id in finding.sessions[:_SESSIONS_PER_FINDING]),
        *(id for saving in savings for id in saving.sessions),
    ]
    return select_disclosable_sessions(context.measurements.reader, session_ids)[:_MAX_SESSION_DETAILS]


def _describe_no_findings(context: AnalysisContext) -> str:
    text = f"Nothing needs attention since {format_day(context.recent_since_day)}"
    if context.newest_at and context.now - context.newest_at > RECENT_PERIOD:
        return f"{text}, but there is no data after {format_day(context.to_local_day(context.newest_at))}."
    return f"{text}."


def _describe_coverage(context: AnalysisContext) -> str:
    scope = context.measurements.scope
    if scope.has_window:
        return describe_scope(scope, describe_window(scope, context.measurements.now))
    # The period is that of the requests or, if there are none, of the runs.
    days = list(context.daily_costs) or context.runs["day"].drop_nulls().to_list()
    return describe_scope(scope, " to ".join(dict.fromkeys(map(str, (min(days), max(days))))) if days else "undated")


def _describe_freshness(context: AnalysisContext) -> str:
    zone = context.measurements.scope.zone
    last_request_at = context.measurements.get_population("requests").select(pl.col("last_at").max()).item()
    text = f"Made {format_local_time(context.clock_time, zone)}."
    if latest := last_request_at or context.newest_at:
        age = format_value(max(context.clock_time - latest, timedelta()).total_seconds() * 1000, "milliseconds")
        noun = "request" if last_request_at else "run"
        text += f" The latest {noun} is from {format_local_time(latest, zone)}, {age} earlier."
    return text
