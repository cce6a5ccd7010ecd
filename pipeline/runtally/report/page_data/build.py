"""Collect the page's data, and encode its frames as columns of numbers."""

import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import polars as pl
import polars.selectors as cs
from polars import col

from runtally.analysis.context import AnalysisContext
from runtally.analysis.trends import TREND_METRICS
from runtally.concurrency import run_concurrently
from runtally.formatting import format_local_time
from runtally.lake.tombstones import MASKED_PATH
from runtally.metrics.dimensions import PAGE_DIMENSIONS
from runtally.metrics.usage_metrics import COST_CAUSES, SUMMARY_LABEL
from runtally.report.model import Report, SessionLink
from runtally.report.page_data.rollup import build_bit_mask, build_rollup
from runtally.report.page_data.sessions import build_session_frames, select_sessions
from runtally.report.runs import IS_TASK_RUN
from runtally.times import parse_period

MAX_RUNS_PER_TASK = 10_000  # Over a year of hourly runs.
_PRESETS = ("last week", "this month", "last month")
# Totals have the precision of the KPI rows. Their parts are estimates, and most of the page's size.
_TOTAL_DECIMAL_PLACES, _PART_DECIMAL_PLACES = 9, 6


def build_page_data(context: AnalysisContext, report: Report, runs: pl.DataFrame, store_option: str) -> dict[str, Any]:
    measurements, scope = context.measurements, context.measurements.scope
    selected_rows = [row for evidence in report.evidence.values() if evidence.runs for row in evidence.runs.rows]
    is_evidence = col("row").is_in(selected_rows)
    is_recent = IS_TASK_RUN.cum_sum(reverse=True).over("key") <= MAX_RUNS_PER_TASK
    runs = runs.with_columns(is_listed=IS_TASK_RUN & is_recent).filter(col("is_listed") | is_evidence)
    detailed_ids = [detail.session_id for detail in report.session_details]
    linked_ids = {*_list_linked_sessions(report), *runs.filter(is_evidence)["session"]}
    sessions, rollup = run_concurrently(
        lambda: select_sessions(measurements, linked_ids), lambda: build_rollup(measurements)
    )
    frames = {
        "rollup": rollup,
        "runs": runs.select(
            *("row", "task", "name", "status", "result"),
            *(metric.column for metric in TREND_METRICS if metric.column != "cost_usd"),
            session="link_id",
            cost="cost_usd",
            at="local_at",
            is_task_run=col("is_listed").cast(pl.Int8),
            short=build_bit_mask(map(col, ("cost_is_partial", "output_is_partial", "is_cut_short"))),
        ),
        **build_session_frames(measurements, sessions.filter("is_embedded"), detailed_ids),
    }
    names, clock_day = _list_names(frames), context.to_local_day(context.clock_time)
    start_time = format_local_time(scope.since, scope.zone) if scope.since else None
    return {
        "session_ids": names["session"].to_list(),
        "names": {column: values.to_list() for column, values in names.items() if column != "session"},
        "frames": {name: _encode_frame(frame, names) for name, frame in frames.items()},
        "dimensions": PAGE_DIMENSIONS,
        "causes": {f"{cause}_usd": label for cause, label in (COST_CAUSES | {"summaries": SUMMARY_LABEL}).items()},
        "run_measures": {metric.column: (metric.label, metric.unit) for metric in TREND_METRICS},
        "session_count": sessions["is_listed"].sum(),
        "max_runs_per_task": MAX_RUNS_PER_TASK,
        "always_short": 0b111 if context.load_result.unreadable else 0,
        "first_day": context.to_local_day(scope.naive_since) if scope.naive_since else None,
        "last_day": context.report_day,
        "start_time": start_time if start_time and not start_time.endswith("00:00") else None,
        "presets": {name: [parse_period(name, clock_day, is_end) for is_end in (False, True)] for name in _PRESETS},
        "commands": _build_commands(context, store_option),
    }


def _list_linked_sessions(report: Report) -> Iterator[str]:
    yield from (id for finding in report.findings for id in finding.sessions)
    yield from (id for saving in report.savings for id in saving.sessions)
    tables = [table for section in report.sections for table in section.tables]
    for table in (*tables, *(table for evidence in report.evidence.values() for table in evidence.tables)):
        yield from (cell.session_id for row in table.rows for cell in row if isinstance(cell, SessionLink))


def _list_names(frames: Mapping[str, pl.DataFrame]) -> dict[str, pl.Series]:
    """Return the distinct values of each text column. Columns of the same name share them."""
    columns = [column for frame in frames.values() for column in frame.select(cs.string())]
    return {
        name: pl.concat(column for column in columns if column.name == name).drop_nulls().unique().sort()
        for name in dict.fromkeys(column.name for column in columns)
    }


def _encode_frame(frame: pl.DataFrame, names: Mapping[str, pl.Series]) -> msgspec.Raw:
    """Return an object of columns. A text is its index in `names`, a day counts from 1970, and so does a minute."""
    columns = frame.with_columns(
        *(col(name).cast(pl.Enum(names[name])).to_physical() for name in frame.select(cs.string()).columns),
        cs.date().cast(pl.Int32),
        cs.datetime().dt.epoch("s") // 60,
        cs.by_name("cost", require_all=False).round(_TOTAL_DECIMAL_PLACES),
        cs.ends_with("usd").round(_PART_DECIMAL_PLACES),
    )
    return msgspec.Raw(columns.select(pl.all().implode()).write_ndjson())


def _build_commands(context: AnalysisContext, store_option: str) -> dict[str, Any]:
    """Return the start of each command that the page offers, and the report's own options for `usage`."""
    scope, config = context.measurements.scope, context.config
    options = store_option
    if config.path not in (None, MASKED_PATH) and not scope.isolation:
        options += f" --config {shlex.quote(str(config.path))}"
    sources = tuple(os.path.realpath(os.path.expanduser(path)) for path in config.sources)
    paths = ("--all",) if scope.paths is None else () if scope.named_paths == sources else scope.named_paths
    bounds = {"since": scope.since, "until": scope.until}
    return {
        "session": f"runtally session{options}",
        "ack": f"runtally ack{options}",
        "usage": shlex.join(["runtally", "usage", *paths]) + options,
        "usage_options": {
            **scope.filters,
            **{name: [bound.astimezone(scope.zone).isoformat()] for name, bound in bounds.items() if bound},
            "timezone": [scope.zone.key],
        },
    }
