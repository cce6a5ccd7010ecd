"""The `[checks]` of the config: validate them, and list those that fire, which makes `nightly` exit with code 3."""

from collections.abc import Iterator, Sequence

from runtally.config import Checks
from runtally.errors import UserError
from runtally.metrics.dimensions import parse_dimensions
lazy from runtally.analysis.budgets import PeriodSpend

# These import polars, which a config without limits or finding kinds does not need in order to be validated.
lazy from runtally.analysis.context import AnalysisContext
lazy from runtally.analysis.findings.configured_checks import CheckViolation, UncapturedRuns, check_captured_runs
lazy from runtally.analysis.findings.finding import Finding
lazy from runtally.analysis.findings.incomplete_data import UnreadableInputs
lazy from runtally.analysis.findings.missing_runs import MissedRuns
lazy from runtally.analysis.findings.regressions import Regression
lazy from runtally.analysis.findings.rules import RULES
lazy from runtally.analysis.trends import Trend
lazy from runtally.metrics.catalog import METRICS

# A period that is over its budget, a trend that regressed, or a finding of a kind that `checks.findings` names.
type FiredCheck = CheckViolation | UnreadableInputs | PeriodSpend | Trend | Finding


def validate_checks(checks: Checks) -> None:
    """Refuse a check on a kind, metric or dimension that does not exist, since it would never fire."""
    for kind in checks.findings if isinstance(checks.findings, list) else ():
        if kind not in (kinds := dict.fromkeys(rule.kind for rule in RULES)):
            raise UserError(f"config: checks.findings: unknown kind {kind!r}; choose from {', '.join(kinds)}")
    for index, limit in enumerate(checks.limits):
        key = f"config: checks.limits[{index}]"
        if limit.metric not in METRICS:
            raise UserError(f"{key}.metric: unknown metric {limit.metric!r}; report.csv lists them all")
        if limit.dimension != "all":
            if len(dimensions := parse_dimensions([limit.dimension], f"{key}.dimension")) != 1:
                raise UserError(f"{key}.dimension: specify one dimension")
            [limit.dimension] = dimensions
        elif limit.segment not in (None, "all"):
            raise UserError(f"{key}.segment: specify the segment's dimension")
        if limit.of == "mean" and METRICS[limit.metric].kind not in ("total", "mean"):
            raise UserError(f"{key}.of: {limit.metric} has no mean")


def list_fired_checks(context: AnalysisContext, findings: Sequence[Finding]) -> Iterator[FiredCheck]:
    """An acknowledged finding fires no check."""
    acknowledged_keys = {finding.detection.key for finding in findings if finding.is_acknowledged}
    acknowledged_tasks = {
        finding.detection.subject
        for finding in findings
        if finding.is_acknowledged and isinstance(finding.detection, MissedRuns | UncapturedRuns)
    }
    findings = [finding for finding in findings if not finding.is_acknowledged]
    checks, detections = context.config.checks, [finding.detection for finding in findings]
    # `checks.not_captured` also fires for tasks that another rule reports, so its violations are listed separately.
    yield from (d for d in detections if isinstance(d, CheckViolation) and not isinstance(d, UncapturedRuns))
    yield from (spend for spend in context.period_spends if spend.is_firing and spend.key not in acknowledged_keys)
    if checks.regressions:
        regressions = (detection for detection in detections if isinstance(detection, Regression))
        yield from (trend for regression in regressions for trend in regression.trends)
    yield from (runs for runs in check_captured_runs(context) if runs.subject not in acknowledged_tasks)
    if checks.unreadable_inputs:
        yield from (detection for detection in detections if isinstance(detection, UnreadableInputs))
    for finding in findings:
        is_named = finding.is_alarm if checks.findings is True else finding.rule.kind in (checks.findings or ())
        if is_named and not isinstance(finding.detection, CheckViolation):
            yield finding
