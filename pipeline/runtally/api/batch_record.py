"""Describe a nightly batch and its alarm events, for the journals and their tables."""

from datetime import UTC, datetime

lazy from duckdb import DuckDBPyConnection

from runtally.api.request import ReportRequest
from runtally.store.alarm_log import AlarmEvent, AlarmHistory, compute_scope_digest
from runtally.store.batch_log import Batch
lazy from runtally.alerts.lifecycle import list_new_events
lazy from runtally.analysis.analyse import Analysis
lazy from runtally.analysis.findings.configured_checks import CheckViolation
lazy from runtally.analysis.findings.finding import Severity
lazy from runtally.report.database_tables import write_alarm_tables, write_batch_table
lazy from runtally.report.model import Report


def record_batch(connection: DuckDBPyConnection, request: ReportRequest, analysis: Analysis, report: Report) -> Batch:
    """Add the batch that made `report` to the `batches` table, and return it."""
    load_result = analysis.context.load_result
    batch = Batch(
        started_at=request.now,
        duration_ms=get_elapsed_ms(request.now),
        status="check_fired" if report.fired_checks else "ok",
        files_read=load_result.file_count,
        lines_read=load_result.line_count,
        unreadable_inputs=len(load_result.unreadable),
        messages=report.fired_checks,
        findings=tuple(
            f"{finding.rule.kind} {finding.detection.subject}"
            for finding in analysis.findings
            # A violated check is among the messages already.
            if finding.rule.severity is not Severity.INFO
            and not finding.is_acknowledged
            and not isinstance(finding.detection, CheckViolation)
        ),
        overrun_ids=tuple(spend.overrun_id for spend in analysis.context.period_spends if spend.is_firing),
    )
    write_batch_table(connection, [*analysis.context.batches, batch])
    return batch


def record_alarm_events(connection: DuckDBPyConnection, analysis: Analysis) -> tuple[list[AlarmEvent], AlarmHistory]:
    """Add the events that the batch's findings cause to the alarm tables. Return them, and the history with them."""
    context = analysis.context
    scope = compute_scope_digest(context.measurements.scope.named_paths)
    subjects = set(context.runs["name"].unique())
    events = list_new_events(context.alarms, analysis.findings, context.measurements.now, scope, subjects)
    history = AlarmHistory([*context.alarms.events, *events])
    write_alarm_tables(connection, history)
    return events, history


def get_elapsed_ms(started_at: datetime) -> int:
    return round((datetime.now(UTC) - started_at).total_seconds() * 1000)
