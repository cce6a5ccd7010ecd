"""The registry of finding rules. The wording of each detection type is in `report/finding_text.py`."""

from collections.abc import Sequence
from datetime import timedelta
from statistics import median

from runtally.analysis.context import AnalysisContext
from runtally.analysis.findings import (
    configured_checks,
    failed_runs,
    incomplete_data,
    missing_runs,
    overspending,
    regressions,
    runaway_runs,
    schema_drift,
    spend_spikes,
    stale_lakes,
    tool_failures,
)
from runtally.analysis.findings.finding import Finding, FindingRule, Severity, create_finding
from runtally.analysis.trends import ACTIVITY_DROP, REGRESSION

# Findings that rank equally are listed in this order.
RULES = (
    FindingRule(failed_runs.KIND, Severity.CRITICAL, failed_runs.find_failed_runs),
    FindingRule(missing_runs.NOT_CAPTURED_KIND, Severity.CRITICAL, missing_runs.find_missed_runs),
    FindingRule(missing_runs.STALE_KIND, Severity.CRITICAL, missing_runs.find_stale_tasks),
    FindingRule(missing_runs.STALE_KIND, Severity.CRITICAL, stale_lakes.find_stale_lakes),
    FindingRule(ACTIVITY_DROP, Severity.CRITICAL, regressions.find_activity_drops),
    FindingRule("unread_input", Severity.CRITICAL, incomplete_data.find_unread_inputs),
    FindingRule("schema_drift", Severity.CRITICAL, schema_drift.find_schema_drift),
    FindingRule(runaway_runs.KIND, Severity.WARNING, runaway_runs.find_runaway_runs),
    FindingRule(spend_spikes.KIND, Severity.WARNING, spend_spikes.find_spend_spikes),
    FindingRule("budget", Severity.WARNING, overspending.find_budget_overruns),
    FindingRule("check", Severity.WARNING, configured_checks.find_check_violations),
    FindingRule(REGRESSION, Severity.WARNING, regressions.find_regressions),
    FindingRule("cold_start", Severity.INFO, regressions.find_cold_start_growth),
    FindingRule("failing_tool", Severity.INFO, tool_failures.find_failing_tools),
    FindingRule("missing_subagents", Severity.INFO, incomplete_data.find_missing_subagents),
    FindingRule("unpriced", Severity.INFO, incomplete_data.find_unpriced_requests),
    FindingRule("invalid_lines", Severity.INFO, incomplete_data.find_invalid_lines),
)


def detect_findings(context: AnalysisContext) -> list[Finding]:
    now = context.measurements.now
    return [
        create_finding(rule, detection, context.alarms, now) for rule in RULES for detection in rule.detect(context)
    ]


def rank_findings(context: AnalysisContext, findings: Sequence[Finding]) -> list[Finding]:
    """Sort alarms first, and then by the dollars at stake."""
    last_day = max(context.daily_costs, default=context.today)
    weekly_spend = 7 * median(context.list_baseline_costs(last_day + timedelta(1)) or [0])

    def get_sort_key(finding: Finding) -> tuple[bool, float, int, str]:
        detection = finding.detection
        is_outage = finding.rule.severity is Severity.CRITICAL and finding.is_alarm
        usd = (detection.usd or 0) + weekly_spend * is_outage
        return not finding.is_alarm, -usd, RULES.index(finding.rule), detection.subject

    return sorted(findings, key=get_sort_key)
