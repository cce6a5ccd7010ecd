"""The tables that no model builds: the results of the last report, and the history of batches and alarms."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import duckdb
import msgspec
from duckdb import DuckDBPyConnection

from runtally.connections import build_parquet_scan
from runtally.metrics.dimensions import FILTERS
from runtally.metrics.kpi_columns import KPI_COLUMNS
from runtally.model.comments import Columns, create_table
from runtally.store.alarm_log import ALARM_EVENTS, END_EVENTS, AlarmEvent, AlarmHistory, get_episode_state
from runtally.store.batch_log import Batch, read_batches
from runtally.store.layout import StoreLayout
lazy from runtally.report.model import Report

type Row = dict[str, Any]

REGRESSION_COLUMNS = {
    "subject": ("varchar", "The task or project."),
    "subject_kind": ("varchar", "Which of the two it is."),
    "surface": ("varchar", "The product and entrypoint."),
    "figure": ("varchar", "What was compared."),
    "unit": ("varchar", "What that is in."),
    "status": ("varchar", "`regressed`, `steady`, `improved`, `not enough data` or `lower bounds`."),
    "earlier_runs": ("bigint", "Runs in the baseline."),
    "recent_runs": ("bigint", "Runs that were held against it."),
    "left_out": (
        "bigint",
        "Runs that failed or were in an activity drop, or whose figure is unknown or a lower bound.",
    ),
    "earlier_median": ("double", "The baseline's median."),
    "recent_median": ("double", "The recent runs' median."),
    "earlier_model": ("varchar", "The baseline's usual model."),
    "recent_model": ("varchar", "The recent runs' usual model."),
    "is_certain": ("boolean", "It has lasted beyond doubt, and so is a finding."),
}
_ALARM_COLUMNS = {
    "finding_id": ("varchar", "As in `findings`. A recurrence has the same."),
    "kind": ("varchar", "The kind of finding."),
    "subject": ("varchar", "The task, repository or other thing that it is about."),
    "text": ("varchar", "The finding, as last worded."),
    "since": ("date", "The day on which the trouble began."),
}
_TABLES: dict[str, tuple[str, Columns]] = {
    "kpis": ("One row per metric and segment of the last report. Its scope is in `report_scope`.", KPI_COLUMNS),
    "report_scope": (
        "One row: what the last report covers.",
        {
            "generated_at": ("timestamp", "When the report was made, in UTC."),
            "paths": ("varchar[]", "The paths that it covers; null for the whole store."),
            "since": ("varchar", "The start of its time window."),
            "until": ("varchar", "The end of its time window, not included."),
            "timezone": ("varchar", "The zone of its days."),
            **{name: ("varchar", f"Its {name} filter.") for name in FILTERS},
        },
    ),
    "findings": (
        "One row per finding of the last report.",
        {
            "rank": ("bigint", "From 1, by what is at stake."),
            "kind": ("varchar", "Such as `failed_run`, `runaway_run` or `spend_spike`."),
            "subject": ("varchar", "The task, repository or other thing that it is about."),
            "text": ("varchar", "The finding, in words."),
            "usd": ("double", "The dollars at stake, where that applies."),
            "since": ("date", "The day on which it began."),
            "sessions": ("varchar[]", "The runs to look at."),
            "is_alarm": ("boolean", "It needs someone, and is sent to the addresses under `[notify]`."),
            "finding_id": ("varchar", "The same in every report. `runtally ack` takes it, or its start."),
            "is_acknowledged": ("boolean", "`runtally ack` covers it, so it is no alarm."),
            "last_seen_at": ("timestamp", "Its latest evidence in the data, in UTC, for the kinds that have one."),
            "magnitude": ("double", "How bad it is, such as the ratio to its baseline. 1 where that does not apply."),
        },
    ),
    "regressions": (
        "One row per task or project, surface and figure that the last report compared with its own past.",
        REGRESSION_COLUMNS,
    ),
    "due_runs": (
        "One row per scheduled run that was due in the last report's window.",
        {
            "task": ("varchar", "The task."),
            "at": ("timestamp", "When it was due, in UTC."),
            "status": ("varchar", "`captured`, `not captured`, `pending` or `unknown`."),
            "session_id": ("varchar", "The session or attempt that answers for it."),
            "has_failed": ("boolean", "That run failed."),
            "delay_ms": ("bigint", "How long after it was due that run started."),
            "is_late": ("boolean", "That run started after the schedule's grace period."),
        },
    ),
    "alarms": (
        "One row per episode of an alarm, from the batch that opened it to the one that ended it.",
        {
            **_ALARM_COLUMNS,
            "state": ("varchar", "`open`, `acknowledged`, `resolved`, or `closed` if it ended without a notification."),
            "opened_at": ("timestamp", "Its first event, in UTC."),
            "ended_at": ("timestamp", "When it was resolved or closed."),
            "acknowledged_until": ("timestamp", "When its acknowledgement expires, if that has an end."),
        },
    ),
    "alarm_events": (
        "One row per change of an alarm.",
        {
            "at": ("timestamp", "The time of the batch, or of `runtally ack`, in UTC."),
            "event": (
                "varchar",
                "`opened`, `worsened`, `reminded` and `resolved` are notified; `acknowledged`, `unacknowledged` and"
                " `closed` are not.",
            ),
            **_ALARM_COLUMNS,
            "until": ("timestamp", "When an acknowledgement expires."),
        },
    ),
    "batches": (
        "One row per run of `runtally nightly`.",
        {
            "started_at": ("timestamp", "When the batch started, in UTC."),
            "duration_ms": ("bigint", "How long it took, up to publishing."),
            "status": ("varchar", "`ok`, `check_fired` or `failed`."),
            "files_read": ("bigint", "Files that had new lines."),
            "lines_read": ("bigint", "New lines, merged ones included."),
            "unreadable_inputs": ("bigint", "Inputs left for the next batch."),
            "messages": ("varchar[]", "The checks that fired, or why it failed."),
            "findings": ("varchar[]", "The kind and subject of each finding about runs, spend or inputs."),
            "overrun_ids": ("varchar[]", "A digest of each budget and period that fired."),
        },
    ),
}


class ReportRows(msgspec.Struct):
    """The rows of the tables of the last report other than `kpis`, under their keys in `report.json`."""

    generated_at: Any
    scope: Row
    findings: list[Row]
    regressions: list[Row]
    due_runs: list[Row]


def build_report_rows(report: Report) -> ReportRows:
    findings = [msgspec.to_builtins(finding) | {"rank": rank} for rank, finding in enumerate(report.findings, 1)]
    return ReportRows(
        generated_at=report.generated_at,
        scope=report.json_fields["scope"],
        findings=findings,
        regressions=[{name: getattr(trend, name) for name in REGRESSION_COLUMNS} for trend in report.trends],
        due_runs=report.json_fields["due_runs"],
    )


def write_report_tables(connection: DuckDBPyConnection, report: Report) -> None:
    connection.register("report_kpis", report.kpis)
    _write_tables(connection, "report_kpis", build_report_rows(report))
    connection.execute("checkpoint store")  # Now, while the files are rendered, rather than at publication.


def write_batch_table(connection: DuckDBPyConnection, batches: Sequence[Batch]) -> None:
    _replace_rows(connection, {"batches": batches})


def write_alarm_tables(connection: DuckDBPyConnection, history: AlarmHistory) -> None:
    episodes = sorted(history.list_episodes(), key=lambda episode: episode[0].at)
    _replace_rows(connection, {"alarms": list(map(_build_alarm_row, episodes)), "alarm_events": history.events})


def _build_alarm_row(episode: Sequence[AlarmEvent]) -> Row:
    first, last = episode[0], episode[-1]
    has_ended = last.event in END_EVENTS
    return {name: getattr(last, name) for name in _ALARM_COLUMNS} | {
        "since": first.since,
        "state": get_episode_state(episode),
        "opened_at": first.at,
        "ended_at": last.at if has_ended else None,
        "acknowledged_until": last.until,
    }


def restore_report_tables(connection: DuckDBPyConnection, store: StoreLayout) -> None:
    """If any table is missing or has other columns, create them all, and fill them from the store's files."""
    with suppress(duckdb.CatalogException):
        if all(connection.table(name).columns == list(columns) for name, (_, columns) in _TABLES.items()):
            return
    for name, (description, columns) in _TABLES.items():
        create_table(connection, name, description, columns)
    write_batch_table(connection, read_batches(store))
    write_alarm_tables(connection, AlarmHistory(ALARM_EVENTS.read(store)))
    with suppress(OSError, msgspec.DecodeError, duckdb.Error):
        rows = msgspec.json.decode((store.reports / "report.json").read_bytes(), type=ReportRows)
        _write_tables(connection, build_parquet_scan([store.reports / "report.parquet"]), rows)


def _write_tables(connection: DuckDBPyConnection, kpi_source: str, rows: ReportRows) -> None:
    connection.execute(f"delete from kpis; insert into kpis by name from {kpi_source}")
    _replace_rows(
        connection,
        {
            "report_scope": [rows.scope | {"generated_at": rows.generated_at}],
            "findings": rows.findings,
            "regressions": rows.regressions,
            "due_runs": rows.due_runs,
        },
    )


def _replace_rows(connection: DuckDBPyConnection, rows_by_table: Mapping[str, Sequence[object]]) -> None:
    """Bind the rows as one JSON parameter, which is faster than one per value. Non-column keys are ignored."""
    for name, rows in rows_by_table.items():
        structure = json.dumps([{column: type for column, (type, _) in _TABLES[name][1].items()}])
        query = f"select unnest(row) from unnest(from_json(?, '{structure}')) as _(row)"
        connection.execute(f"delete from {name}; insert into {name} {query}", [msgspec.json.encode(rows).decode()])
