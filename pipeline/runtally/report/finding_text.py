"""The wording of findings: one function for each type of detection."""

from collections.abc import Sequence
from functools import singledispatch
from pathlib import PurePath
from typing import NamedTuple

from runtally.analysis.budgets import PeriodSpend
from runtally.analysis.checks import FiredCheck
from runtally.analysis.findings.configured_checks import CheckViolation
from runtally.analysis.findings.failed_runs import FailedRun, FailedRuns
from runtally.analysis.findings.finding import Detection, Finding
from runtally.analysis.findings.incomplete_data import (
    InvalidLines,
    MissingSubagents,
    TruncatedFiles,
    UnpricedModel,
    UnpricedRequests,
    UnreadableInputs,
)
from runtally.analysis.findings.missing_runs import MissedRuns, StaleActivity
from runtally.analysis.findings.overspending import BudgetOverrun
from runtally.analysis.findings.regressions import ActivityDrop, ColdStartGrowth, Regression
from runtally.analysis.findings.runaway_runs import RunawayRuns
from runtally.analysis.findings.schema_drift import LostMeasure, SchemaDrift, UnknownSchema
from runtally.analysis.findings.spend_spikes import HighSpend, SpendRise, SpendSpike
from runtally.analysis.findings.stale_lakes import StaleLake
from runtally.analysis.findings.tool_failures import FailingTool
from runtally.analysis.trends import Trend
from runtally.formatting import format_change, format_day, format_figure, format_list, format_value
from runtally.metrics.usage_metrics import COST_CAUSES
from runtally.report.check_text import describe_violation
from runtally.report.item_text import describe_cold_start_split
from runtally.report.summary_cards import describe_forecast
from runtally.sources import get_sources
from runtally.text import format_count

_FAILURE_REASONS = {
    "failed": "failed",
    "timed_out": "timed out",
    "cancelled": "was cancelled or killed",
    "unanswered_call": "stopped in the middle of a tool call",
    "denied_call": "was stalled by permission denials",
    "no_end": "has no end on record",
}
_FIGURE_NAMES = {"requests": "requests", "tool_calls": "tool calls", "tokens": "tokens", "cost": "cost"}


class Description(NamedTuple):
    text: str
    section: str  # The key of the report section that has the evidence.


@singledispatch
def describe_detection(detection: Detection) -> Description:
    raise TypeError(f"no wording is registered for {type(detection).__name__}")


def describe_fired_check(check: FiredCheck) -> str:
    match check:
        case PeriodSpend():
            spent, budget = format_value(check.spent.value, "usd"), format_value(check.budget_usd, "usd")
            return f"budget of {check.name} for {check.label}: {spent}, above {budget}"
        case Trend():
            return f"{check.subject} regressed in {check.figure}"
        case UnreadableInputs():
            return f"{format_count(check.count, 'input')} unreadable"
        case Finding():
            return f"{check.rule.kind}: {describe_detection(check.detection).text.rstrip('.')}"
    return describe_violation(check).message


@describe_detection.register
def _describe_failed_runs(runs: FailedRuns) -> Description:
    noun = "run" if runs.is_task or runs.is_unattended else "session"
    day, reason = format_day(runs.last_failure_day), describe_failure(runs.last_failure)
    if runs.consecutive_failure_count > 1 and runs.is_task:
        text = (
            f"{runs.subject} has failed {runs.consecutive_failure_count} runs in a row since {format_day(runs.since)}."
            f" The last, on {day}, {reason}."
        )
    elif runs.failure_count > 1:
        text = (
            f"{runs.subject}: {runs.failure_count} of its last {format_count(runs.recent_run_count, noun)} failed."
            f" The last, on {day}, {reason}."
        )
    else:
        text = f"{runs.subject}: the {noun} of {day} {reason}."
    if runs.is_task and runs.has_recovered:
        text += " It has run well since."
    return Description(text, "tasks")


def describe_failure(run: FailedRun) -> str:
    if run.ended_in_api_error:
        return f"ended in an API error ({run.final_error})" + ("" if run.has_requests else " before any request")
    if run.reason == "denied_call":
        details = [format_count(run.denied_call_count or 0, "call")]
    else:
        details = [
            run.final_error or "",
            f"exit code {run.exit_code}" if run.exit_code else "",
            f"try {run.retry_index + 1}" if run.retry_index else "",
        ]
    return _FAILURE_REASONS[run.reason] + (f" ({', '.join(filter(None, details))})" if any(details) else "")


@describe_detection.register
def _describe_missed_runs(runs: MissedRuns) -> Description:
    text = (
        f"{runs.subject}: {runs.missed_count:,} of {format_count(runs.due_count, 'due run')} not captured,"
        f" the last due {runs.last_due_at:%Y-%m-%d %H:%M}."
    )
    return Description(text, "tasks")


@describe_detection.register
def _describe_stale_activity(stale: StaleActivity) -> Description:
    idle_time, interval = (
        format_value(duration.total_seconds() * 1000, "milliseconds")
        for duration in (stale.idle_time, stale.median_interval)
    )
    text = f"{stale.subject} has not run" if stale.is_task else f"Nothing has come from {stale.subject}"
    text += f" since {format_day(stale.since)}, {idle_time} ago; the usual gap is {interval}."
    if stale.included_tasks:
        text += f" That includes {format_list(stale.included_tasks)}."
    return Description(text, "tasks")


@describe_detection.register
def _describe_stale_lake(lake: StaleLake) -> Description:
    owner = f" ({lake.person})" if lake.person else ""
    text = (
        f"The lake of {lake.subject}{owner} was last updated on {format_day(lake.since)}, so its later work is missing"
    )
    text += " until the day on which it was retired." if lake.is_retired else ". Copy it again, or retire the machine."
    return Description(text, "coverage")


@describe_detection.register
def _describe_runaway_runs(runs: RunawayRuns) -> Description:
    noun = "run" if runs.is_task else "session"
    text = f"{runs.subject}: a {noun} on {_describe_outlier(runs)} {format_value(runs.baseline_median, runs.unit)}"
    text += f"; {runs.run_count} {noun}s were that far above it." if runs.run_count > 1 else "."
    return Description(text, "tasks")


@describe_detection.register
def _describe_spend_spike(spike: SpendSpike) -> Description:
    text = f"{_describe_outlier(spike)} day of {format_value(spike.baseline_median, spike.unit)}"
    text += f": {_format_contributors(spike)}."
    if spike.day_count > 1:
        text += f" {spike.day_count} days in a row were that high, from {format_day(spike.since)}."
    return Description(text, "explore")


@describe_detection.register
def _describe_spend_rise(rise: SpendRise) -> Description:
    text = (
        f"Spend has risen since {format_day(rise.since)}: a typical day takes {_format_amount(rise.value, rise.unit)},"
        f" {rise.value / rise.baseline_median:,.1f}× the earlier {format_value(rise.baseline_median, rise.unit)}."
        f" On its {rise.day_count:,} active days: {_format_contributors(rise)}."
    )
    return Description(text, "spend")


def _describe_outlier(outlier: RunawayRuns | SpendSpike) -> str:
    value = _format_amount(outlier.value, outlier.unit)
    return f"{format_day(outlier.day)} took {value}, {outlier.value / outlier.baseline_median:,.0f}× the usual"


def _format_amount(value: float, unit: str) -> str:
    return format_value(value, unit) + ("" if unit == "usd" else " tokens")


def _format_contributors(spend: HighSpend) -> str:
    parts = [f"{name} {format_value(value, spend.unit)}" for name, value in spend.contributors]
    return format_list(parts) or "spread widely"


@describe_detection.register
def _describe_budget_overrun(overrun: BudgetOverrun) -> Description:
    spend = overrun.spend
    subject = "Spend" if spend.name == "all" else spend.name
    period = f"{spend.first_day:%B}" if spend.period == "month" else format_day(spend.first_day)
    state, figures = "went over", format_figure(spend.spent)
    if spend.is_current:
        state = "is over" if spend.passed_on else "is on course to pass"
        figures = ", ".join(filter(None, [f"{figures} so far", describe_forecast(spend)]))
    text = f"{subject} {state} the {format_value(spend.budget_usd, 'usd')} budget for {period}: {figures}."
    return Description(text, "budgets")


@describe_detection.register
def _describe_check_violation(violation: CheckViolation) -> Description:
    return Description(f"Check: {describe_violation(violation).sentence}.", "figures")


@describe_detection.register
def _describe_regression(regression: Regression) -> Description:
    first, *others = regression.trends
    text = (
        f"{regression.subject} regressed on {format_day(regression.since)}:"
        f" median {first.figure} {format_value(first.earlier_median, first.unit)} →"
        f" {format_value(first.recent_median, first.unit)} ({format_change(first.earlier_median, first.recent_median)},"
        f" last {format_count(first.recent_runs, 'run')} against {first.earlier_runs} before)"
    )
    text += "".join(f", {trend.figure} {format_change(trend.earlier_median, trend.recent_median)}" for trend in others)
    if first.earlier_model != first.recent_model:
        text += f"; the model changed from {first.earlier_model or 'unknown'} to {first.recent_model or 'unknown'}"
    if regression.largest_cause:
        cause, usd = regression.largest_cause
        text += f". The part that grew most is {COST_CAUSES[cause].lower()}, by {format_value(usd, 'usd')} a run"
    if regression.cold_start_split:
        text += f". In the cold start's tokens: {describe_cold_start_split(regression.cold_start_split)}"
    return Description(f"{text}.", "regressions")


@describe_detection.register
def _describe_activity_drop(drop: ActivityDrop) -> Description:
    text = (
        f"{drop.subject} has done far less since {format_day(drop.since)}, without failing:"
        f" {format_count(round(drop.median_turns), 'turn')} a run instead of {drop.baseline_median_turns:,.0f},"
        f" for {format_count(drop.run_count, 'run')}."
    )
    return Description(text, "tasks")


@describe_detection.register
def _describe_cold_start_growth(growth: ColdStartGrowth) -> Description:
    program = "Claude Code" if (growth.surface or "").startswith(("claude_code", "cowork")) else "version"
    old, new = growth.previous_median_tokens, growth.median_tokens
    text = (
        f"Cold start of {growth.subject} grew {format_value(old, 'tokens')} → {format_value(new, 'tokens')} tokens"
        f" ({format_change(old, new)}) with {program} {growth.version or 'unknown'}, over {growth.run_count} runs"
        f" against {growth.previous_run_count} before."
    )
    if growth.split:
        text += f" In tokens: {describe_cold_start_split(growth.split)}."
    return Description(text, "regressions")


@describe_detection.register
def _describe_failing_tool(tool: FailingTool) -> Description:
    text = (
        f"{tool.subject} failed {tool.failure_count:,} of {tool.call_count:,} calls that ran since"
        f" {format_day(tool.period_start)} ({tool.failure_count / tool.call_count:.0%})."
    )
    return Description(text, "tools")


@describe_detection.register
def _describe_missing_subagents(subagents: MissingSubagents) -> Description:
    text = (
        f"{subagents.missing_count:,} of {format_count(subagents.launched_count, 'subagent')} launched since"
        f" {format_day(subagents.period_start)} left no record, so the totals are short."
    )
    return Description(text, "trust")


@describe_detection.register
def _describe_unpriced_requests(requests: UnpricedRequests) -> Description:
    counts = {"request": requests.request_count, "run": requests.summary_count}
    unpriced = format_list([format_count(count, noun) for noun, count in counts.items() if count])
    text = (
        f"The cost leaves out {unpriced} since"
        f" {format_day(requests.period_start)} without a price: {format_unpriced_models(requests.models)}."
        " Add rates under [prices]."
    )
    return Description(text, "trust")


def format_unpriced_models(models: Sequence[UnpricedModel]) -> str:
    names = [
        (model or "no model named") + (f" from {provider}" if provider else "") + (f" in {speed} mode" if speed else "")
        for model, provider, speed in models
    ]
    return format_list(names, 3)


@describe_detection.register
def _describe_unreadable_inputs(inputs: UnreadableInputs) -> Description:
    text = f"{format_count(inputs.count, 'input')} could not be read, such as {inputs.path} ({inputs.reason})."
    return Description(text, "trust")


@describe_detection.register
def _describe_truncated_files(files: TruncatedFiles) -> Description:
    example = f"{PurePath(files.path).name} ({files.reason.partition(';')[0]})"
    return Description(f"{format_count(files.count, 'file')} could not be read to the end, such as {example}.", "trust")


@describe_detection.register
def _describe_invalid_lines(lines: InvalidLines) -> Description:
    example = f"{PurePath(lines.path).name}:{lines.line} ({lines.reason})"
    return Description(f"{format_count(lines.count, 'invalid line')} in recent files, such as {example}.", "trust")


@describe_detection.register
def _describe_unknown_schema(drift: UnknownSchema) -> Description:
    location = f"{'table' if drift.is_table else 'record type'} {drift.record_type}"
    if drift.fields:
        location = f"{'field' if len(drift.fields) == 1 else 'fields'} {format_list(drift.fields, 4)} of the {location}"
    data = "tool calls" if drift.figures == ("tool_calls",) else "token counts"
    return _describe_schema_drift(drift, f"writes {data} in the unknown {location}")


@describe_detection.register
def _describe_lost_measure(drift: LostMeasure) -> Description:
    return _describe_schema_drift(drift, f"logs no {drift.measure.replace('_', ' ')}, unlike earlier versions")


def _describe_schema_drift(drift: SchemaDrift, change: str) -> Description:
    program = " ".join(filter(None, [get_sources()[drift.subject].title, drift.version]))
    extent = f"{format_count(drift.session_count, 'session')} " if drift.session_count else ""
    text = f"{program} {change} ({extent}since {format_day(drift.since)})."
    if names := [name for figure, name in _FIGURE_NAMES.items() if figure in drift.figures]:
        text += f" The totals of {format_list(names)} are lower bounds."
    return Description(f"{text} Check for a runtally release that reads this format.", "trust")
