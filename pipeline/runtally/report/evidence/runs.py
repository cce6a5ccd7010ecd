"""Evidence that consists of runs: failed, missed, runaway, regressed or absent ones."""

from datetime import date

import polars as pl
from polars import col

from runtally.analysis.findings.configured_checks import NoNewData, UncapturedRuns
from runtally.analysis.findings.failed_runs import FailedRuns
from runtally.analysis.findings.finding import Detection
from runtally.analysis.findings.missing_runs import MissedRuns, StaleActivity
from runtally.analysis.findings.regressions import ColdStartGrowth, ShiftedRuns
from runtally.analysis.findings.runaway_runs import RunawayRuns
from runtally.analysis.outliers import UNIT_COLUMNS
from runtally.analysis.shifts import MAX_BASELINE
from runtally.analysis.trends import TREND_METRICS, RunShift
from runtally.formatting import format_change, format_local_time
from runtally.metrics.kpi_table import Figure
from runtally.report.evidence.sources import EvidenceSources, build_daily_table
from runtally.report.model import BASELINE_MARK, BarChart, Cell, Evidence, RunChart, RunSelection, Table, TextCell
from runtally.report.tables import build_table
from runtally.times import list_days

_COST_CHART = RunChart("cost_usd")
_METRICS_BY_COLUMN = {metric.column: metric for metric in TREND_METRICS}


def build_named_run_evidence(detection: Detection, sources: EvidenceSources) -> Evidence:
    runs = sources.runs.filter(col("session").is_in(detection.sessions))
    return _build_run_evidence(detection, sources, runs, pl.lit("named by the finding"))


def build_failure_evidence(failures: FailedRuns, sources: EvidenceSources) -> Evidence:
    is_named = col("session").is_in(failures.sessions) & (col("status") == "failed")
    runs = sources.get_subject_runs(failures.key[0]).filter(is_named | _is_in_period(failures, sources))
    return _build_run_evidence(failures, sources, runs, pl.when(col("status") == "failed").then("status"))


def build_missed_run_evidence(missed: MissedRuns | UncapturedRuns, sources: EvidenceSources) -> Evidence:
    runs = sources.get_subject_runs(missed.subject).filter(_is_in_period(missed, sources))
    return _build_run_evidence(missed, sources, runs, pl.when(col("status") == "missed").then("status"))


def build_runaway_evidence(runaways: RunawayRuns, sources: EvidenceSources) -> Evidence:
    is_named = col("session").is_in(runaways.sessions)
    is_shown = pl.int_range(pl.len()) + MAX_BASELINE >= is_named.arg_max()
    runs = sources.get_subject_runs(runaways.key[0]).filter(is_shown)
    chart = RunChart(UNIT_COLUMNS[runaways.unit], runaways.baseline_median)
    return _build_run_evidence(runaways, sources, runs, pl.when(is_named).then(pl.lit("far above the usual")), chart)


def build_shift_evidence(detection: ShiftedRuns, sources: EvidenceSources) -> Evidence:
    """Show all runs from the start of the baseline on. Those that were in neither group have no mark."""
    shifts = detection.shifts
    shifted_rows = [row for shift in shifts for row in shift.rows]
    baseline_rows = [row for shift in shifts for row in shift.baseline_rows]
    runs = sources.get_subject_runs(detection.key[0]).filter(col("row").is_in(baseline_rows).cum_sum() > 0)
    mark = (
        pl.when(col("row").is_in(shifted_rows))
        .then(pl.lit("since the change"))
        .when(col("row").is_in(baseline_rows))
        .then(pl.lit(BASELINE_MARK))
    )
    columns = ["Figure", "Started", "Baseline median", "Baseline runs", "Median now", "Runs since", "Change"]
    table = build_table("What changed", columns, (_build_shift_row(sources, shift) for shift in shifts))
    charts = (RunChart(_get_column(shift), shift.baseline_level) for shift in shifts)
    return _build_run_evidence(detection, sources, runs, mark, *charts, tables=(table,))


def _get_column(shift: RunShift) -> str:
    return "turns" if shift.column == "activity" else shift.column


def _build_shift_row(sources: EvidenceSources, shift: RunShift) -> list[Cell]:
    metric, old, new = _METRICS_BY_COLUMN[_get_column(shift)], shift.baseline_level, shift.level
    return [
        metric.label.capitalize(),
        format_local_time(shift.started_at, sources.context.measurements.scope.zone),
        Figure(old, metric.unit),
        Figure(len(shift.baseline_rows)),
        Figure(new, metric.unit),
        Figure(len(shift.rows)),
        TextCell(format_change(old, new), new / old - 1 if old else None, "bad", "ratio"),
    ]


def build_cold_start_evidence(growth: ColdStartGrowth, sources: EvidenceSources) -> Evidence:
    is_new, is_previous = (col("version").eq_missing(version) for version in (growth.version, growth.previous_version))
    runs = sources.get_subject_runs(growth.key[0]).filter(
        col("surface").eq_missing(growth.surface),
        col("cold_start_model").eq_missing(growth.model),
        is_new | is_previous,
    )
    mark = pl.when(is_new).then(pl.lit(f"version {growth.version or 'unknown'}")).otherwise(pl.lit(BASELINE_MARK))
    chart = RunChart("cold_start_context_total", growth.previous_median_tokens)
    return _build_run_evidence(growth, sources, runs, mark, chart)


def build_inactivity_evidence(inactivity: StaleActivity | NoNewData, sources: EvidenceSources) -> Evidence:
    """Show the last runs, and the count of runs on each day from then to the report's."""
    runs = sources.runs
    if isinstance(inactivity, StaleActivity):
        is_on_machine = pl.format("{} on {}", "agent", "machine") == inactivity.subject
        runs = sources.get_subject_runs(inactivity.subject) if inactivity.is_task else runs.filter(is_on_machine)
    runs = runs.filter(col("status") != "missed").drop_nulls("day")
    runs = runs.filter(col("day").rank("dense", descending=True) <= MAX_BASELINE // 2)
    counts = dict(runs["day"].value_counts().rows())
    days = list_days(min(counts, default=inactivity.since), sources.context.report_day)
    silent_days = {day for day in days if day > inactivity.since and day not in counts}
    figures = {"Runs": [Figure(counts.get(day, 0)) for day in days]}
    table = build_daily_table(figures, days, "silent", silent_days, BarChart(1))
    mark = pl.when(col("session").is_in(inactivity.sessions) | (col("at") == col("at").max())).then(pl.lit("last run"))
    return _build_run_evidence(inactivity, sources, runs, mark, tables=(table,))


def _is_in_period(detection: Detection, sources: EvidenceSources) -> pl.Expr:
    return col("day") >= min(detection.since, sources.context.recent_since_day)


def _build_run_evidence(
    detection: Detection,
    sources: EvidenceSources,
    runs: pl.DataFrame,
    mark: pl.Expr,
    *charts: RunChart,
    tables: tuple[Table, ...] = (),
) -> Evidence:
    days: list[date] = [*runs["day"].drop_nulls().head(1), detection.since]
    filters = None
    if runs["key"].n_unique() == 1:
        task, name = runs.select("task", "name").row(-1)
        filters = {"task" if task else "repository": name}
    selection = RunSelection(
        runs["row"].to_list(), runs.with_columns(mark=mark)["mark"].to_list(), charts or [_COST_CHART]
    )
    return Evidence(
        subject=detection.subject,
        first_day=min(days),
        last_day=max(*days, sources.context.report_day),
        tables=tables,
        runs=selection if len(runs) else None,
        filters=filters,
    )
