"""The task section and each task's run history."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl
from polars import col

from runtally.analysis.context import AnalysisContext
from runtally.analysis.findings.failed_runs import classify_failure
from runtally.formatting import format_value
from runtally.metrics.kpi_table import Figure
from runtally.metrics.schedules import CAPTURED, NOT_CAPTURED, PENDING, UNKNOWN
from runtally.report.model import Cell, Label, RunMarker, Section, Table, TaskHistory
from runtally.report.runs import IS_FAILED_OR_MISSED, IS_TASK_RUN, format_local_at
from runtally.report.tables import (
    MAX_SECTION_ROWS,
    SESSION_COLUMNS,
    build_breakdown,
    build_section,
    build_table,
    clear_if_all_unknown,
    mark_as_detail,
)
from runtally.text import format_count

MAX_TASKS, MAX_MARKERS = 30, 60
_VISIBLE_FAILURES = 10


def build_task_histories(runs: pl.DataFrame) -> list[TaskHistory]:
    """Return up to `MAX_TASKS` histories: tasks with a failed or missed run among their last 3 first, then by cost."""
    is_missed = col("status") == "missed"
    marker = pl.struct("link_id", "status", "result", "cost_usd", "cost_is_partial", time=format_local_at())
    tasks = (
        runs.filter(IS_TASK_RUN, col("at").is_not_null())
        .group_by("key")
        .agg(
            col("task").last(),
            markers=marker.tail(MAX_MARKERS),
            run_count=pl.len(),
            failure_count=(col("status") == "failed").sum(),
            missed_times=format_local_at().filter(is_missed),
            median_usd=col("cost_usd").filter(col("status") == "ran").median(),
            total_usd=col("cost_usd").sum(),
            has_recent_failure=IS_FAILED_OR_MISSED.tail(3).any(),
        )
        .sort("has_recent_failure", "total_usd", "key", descending=[True, True, False])
    )
    return list(map(_build_task_history, tasks.head(MAX_TASKS).iter_rows(named=True)))


def _build_task_history(task: dict[str, Any]) -> TaskHistory:
    phrases = [format_count(task["run_count"] - len(task["missed_times"]), "run")]
    if task["failure_count"]:
        phrases.append(f"{task['failure_count']:,} failed")
    if task["missed_times"]:
        phrases.append(f"{len(task['missed_times']):,} missed")
    if task["median_usd"]:
        phrases.append(f"usually {format_value(task['median_usd'], 'usd')}")
    markers = tuple(
        RunMarker(run["link_id"], run["time"], run["status"], run["result"], _get_cost(run)) for run in task["markers"]
    )
    return TaskHistory(task["task"], ", ".join(phrases), markers, task["run_count"], tuple(task["missed_times"]))


def _get_cost(run: dict[str, Any]) -> Figure:
    return Figure(run["cost_usd"], "usd", bool(run["cost_is_partial"]))


def _build_failure_table(runs: pl.DataFrame) -> Table:
    failures = runs.filter(IS_TASK_RUN, IS_FAILED_OR_MISSED).reverse()
    rows: Iterator[list[Cell]] = (
        [
            Label(run["time"], link={"session": run["link_id"]}),
            _link_task(run["task"]),
            run["result"],
            _get_cost(run),
        ]
        for run in failures.with_columns(time=format_local_at()).iter_rows(named=True)
    )
    return build_table("Failed and missed runs", ["When", "Task", "Result", "Cost"], rows, max_rows=_VISIBLE_FAILURES)


def _link_task(task: str) -> Label:
    return Label(task, link=None if task == "unknown" else {"history": task})


def build_task_section(context: AnalysisContext, run_table: pl.DataFrame) -> Section:
    runs, due_runs = context.runs.filter("is_in_window").drop_nulls("task"), context.measurements.due_runs
    if runs.is_empty() and due_runs.is_empty():
        summary = (
            "No run in this report has a task. Start scheduled agents with runtally run --task, or add [[tasks]] rules."
        )
        return build_section("tasks", "Tasks", summary)
    task_columns = SESSION_COLUMNS | {"Failed": "task_runs.failed"}
    task_table = build_breakdown(
        context.kpi_table, "task", task_columns, "A typical run of each task", MAX_SECTION_ROWS
    )
    outcome_table = build_breakdown(context.kpi_table, "outcome", SESSION_COLUMNS, "Sessions by outcome")
    return build_section(
        "tasks",
        "Tasks",
        _describe_runs(context, runs, due_runs),
        _build_failure_table(run_table),
        replace(
            task_table, rows=tuple((_link_task(str(name)), *rest) for name, *rest in task_table.rows), is_detail=True
        ),
        _build_due_run_table(due_runs),
        mark_as_detail(clear_if_all_unknown(outcome_table)),
    )


def _describe_runs(context: AnalysisContext, runs: pl.DataFrame, due_runs: pl.DataFrame) -> str:
    task_count = runs["task"].n_unique()
    failure_count = runs.select(classify_failure(context.clock_time).count()).item()
    text = f"{format_count(len(runs), 'run')} of {format_count(task_count, 'task')}; {failure_count:,} failed."
    unsupported_filters = context.measurements.scope.filters.keys() - due_runs.columns
    if context.config.schedules and unsupported_filters:
        text += f" Schedules are not checked under --{min(unsupported_filters)}."
    elif len(due_runs):
        counts = {status: len(due_runs.filter(status=status)) for status in (CAPTURED, NOT_CAPTURED, PENDING, UNKNOWN)}
        checked_count = counts[CAPTURED] + counts[NOT_CAPTURED]
        text += f" {counts[NOT_CAPTURED]:,} of {format_count(checked_count, 'due run')} not captured"
        text += "".join(f", {counts[status]:,} more {status}" for status in (PENDING, UNKNOWN) if counts[status]) + "."
        if len(late_runs := due_runs.filter("is_late")):
            delay = format_value(late_runs.select(col("delay_ms").median()).item(), "milliseconds")
            text += f" {len(late_runs):,} started late, by {delay} at the median."
    if task_count > MAX_TASKS:
        text += f" The page draws {MAX_TASKS}, failing ones first and then the costliest; its tables have all."
    return text


def _build_due_run_table(due_runs: pl.DataFrame) -> Table:
    status_counts = due_runs.group_by("task").agg(
        captured=((col("status") == CAPTURED) & ~col("has_failed").fill_null(False)).sum(),
        failed=col("has_failed").sum(),
        late=col("is_late").sum(),
        **{status: (col("status") == status).sum() for status in (NOT_CAPTURED, PENDING, UNKNOWN)},
    )
    note = (
        "A run that was not captured cost something unknown, not nothing."
        " Unknown ones were due before the history starts."
    )
    return build_table(
        "Due runs",
        ["Task", "Ran", "Failed", "Of these, late", "Not captured", "Pending", "Unknown"],
        ([_link_task(task), *map(Figure, counts)] for task, *counts in status_counts.sort("task").rows()),
        note,
        is_detail=True,
    )
