"""The inputs that every part of the analysis shares. All times here are naive and in UTC."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import cached_property

import polars as pl
from polars import col

from runtally.analysis.cold_starts import add_item_splits, find_cold_start_changes
from runtally.analysis.context_items import ContextItems, measure_context_items
from runtally.analysis.coverage import CoverageRow, list_coverage
from runtally.analysis.limit_windows import LimitUsage, measure_limit_usage
from runtally.analysis.setting_changes import SettingChange, find_setting_changes
from runtally.analysis.trends import SubjectTrends, compute_trends
from runtally.config import Config
from runtally.load_result import LoadResult
from runtally.metrics.catalog import METRICS, TOTAL_COST, TOTAL_TOKENS
from runtally.metrics.kpi_table import Figure, KpiTable
from runtally.metrics.measurements import Measurements
from runtally.metrics.population_reader import PopulationReader
from runtally.store.alarm_log import AlarmHistory
from runtally.store.batch_log import Batch
from runtally.times import get_midnight
lazy from runtally.analysis.budgets import PeriodSpend, list_period_spends

RECENT_PERIOD = timedelta(days=7)  # Without a window, findings cover this much of the latest data.
ALARM_PERIOD = timedelta(days=3)  # A problem that ended before this is no longer an alarm.
MIN_ROUTINE_DAYS = 4  # A project's unattended runs count as a task from this many days on. Fewer can be unrelated jobs.
FIRST_BATCH_PERIOD = timedelta(hours=18)  # Before any batch has run, this much of the latest data counts as new.
BASELINE_PERIOD = timedelta(days=70)  # How far baselines reach back before a window.
MIN_BASELINE_DAYS, MAX_BASELINE_DAYS = 3, 28
ARCHIVE_AGE = timedelta(days=31)  # If the newest data is older than this, its last day is used as `today`.


@dataclass
class AnalysisContext:
    measurements: Measurements
    kpi_table: KpiTable
    config: Config
    load_result: LoadResult
    batches: Sequence[Batch] = ()  # The earlier runs of `nightly`.
    alarms: AlarmHistory = field(default_factory=AlarmHistory)
    is_batch: bool = False

    @cached_property
    def clock_time(self) -> datetime:
        """When the report is made."""
        return self.measurements.now.replace(tzinfo=None)

    @cached_property
    def now(self) -> datetime:
        """`clock_time`, or the end of the window if that is earlier."""
        until = self.measurements.scope.naive_until
        return min(self.clock_time, until - timedelta.resolution) if until else self.clock_time

    @cached_property
    def today(self) -> date:
        is_archive = self.newest_at and self.now - self.newest_at > ARCHIVE_AGE and not self.measurements.scope.until
        return self.to_local_day(self.newest_at if is_archive and self.newest_at else self.now)

    @cached_property
    def report_day(self) -> date:
        """The day of `now`. Unlike `today`, it does not move back to old data."""
        return self.to_local_day(self.now)

    @cached_property
    def last_complete_day(self) -> date:
        """`today` if it is over, else the day before."""
        return min(self.today, self.to_local_day(self.now + timedelta.resolution) - timedelta(1))

    @cached_property
    def first_observed_day(self) -> date:
        """The day of the store's first cost. An earlier day is unknown, not free."""
        first_at, _ = self.measurements.reader.run_query("observed_range").row(0)
        return self.to_local_day(first_at or self.now)

    @cached_property
    def newest_at(self) -> datetime | None:
        """The latest activity in scope. Times more than a day ahead of `now` count only if there are no others."""
        requests = self.measurements.get_population("requests")
        times = pl.concat([requests["last_at"], self.runs["at"], self.runs["ended_at"]])
        plausible_times = times.filter(times <= self.now + timedelta(days=1))
        newest = (plausible_times if len(plausible_times) else times).max()
        return newest if isinstance(newest, datetime) else None

    @cached_property
    def recent_since(self) -> datetime:
        """The start of the period that findings cover."""
        since = self.measurements.scope.naive_since
        return since or self._get_period_start(RECENT_PERIOD)

    @cached_property
    def recent_reader(self) -> PopulationReader:
        return self.measurements.reader.with_scope(since=self.recent_since.replace(tzinfo=UTC))

    def _get_period_start(self, period: timedelta) -> datetime:
        """Return the start of `period` before the latest data. A batch also covers the time since the last one."""
        latest = min(self.newest_at or self.now, self.now)
        if self.is_batch and self.last_batch_end:
            period = max(period, min(latest - self.last_batch_end + timedelta(days=1), ARCHIVE_AGE))
        return latest - period

    @cached_property
    def recent_since_day(self) -> date:
        return self.to_local_day(self.recent_since)

    def is_in_alarm_period(self, instant: datetime, period: timedelta = ALARM_PERIOD) -> bool:
        """Return whether a problem at `instant` is recent enough to be an alarm. In a report's window, every one is."""
        is_in_report_window = bool(self.measurements.scope.since) and not self.is_batch
        return is_in_report_window or instant >= self._get_period_start(period)

    @cached_property
    def last_batch_end(self) -> datetime | None:
        batches = (batch for batch in reversed(self.batches) if batch.status != "failed")
        ends = (batch.started_at + timedelta(milliseconds=batch.duration_ms) for batch in batches)
        return next((end.replace(tzinfo=None) for end in ends), None)

    def is_unreported(self, instant: datetime, known_at: datetime) -> bool:
        """Return whether a problem at `instant`, which is over, is recent and became known after the last batch."""
        if self.last_batch_end:
            return known_at > self.last_batch_end and self.is_in_alarm_period(instant)
        return self.is_in_alarm_period(instant, FIRST_BATCH_PERIOD)

    def is_active(self, last_run_at: datetime, kind: str, key: Sequence[object]) -> bool:
        """Return whether a task's problem still counts, which it does until its next run, unless it is retired."""
        retention = timedelta() if self.measurements.scope.since else ARCHIVE_AGE
        return last_run_at >= self.recent_since - retention or bool(self.alarms.get_open_since(kind, key))

    def list_open_subjects(self, kind: str) -> list[str]:
        return [event.subject for event in self.alarms.list_open_events() if event.kind == kind]

    def to_local_time(self, instant: datetime) -> datetime:
        return instant.replace(tzinfo=UTC).astimezone(self.measurements.scope.zone)

    def to_local_day(self, instant: datetime) -> date:
        return self.to_local_time(instant).date()

    @cached_property
    def runs(self) -> pl.DataFrame:
        """Runs in order of start, including those before the window. A run's `subject` is its task, or its project."""
        since = self.measurements.scope.naive_since
        has_task = col("task").is_not_null()
        return (
            self.measurements.history.get_population("task_runs")
            .sort("at", "retry_index", "run_id", nulls_last=True)
            .with_row_index("row")
            .with_columns(
                subject=pl.coalesce("task", "project", pl.lit("unknown")),
                name=pl.coalesce("task", "repository", pl.lit("unknown")),
                subject_kind=pl.when(has_task).then(pl.lit("task")).otherwise(pl.lit("project")),
                is_in_window=col("at") >= since if since else pl.lit(True),
                was_retried=col("retry_index") < col("retry_index").max().over("retry_group"),
                first_attempt_at=col("at").min().over("retry_group"),
            )
        )

    @cached_property
    def compared_runs(self) -> pl.DataFrame:
        """The runs that have a start time and a subject."""
        return self.runs.filter(col("at").is_not_null(), pl.coalesce("task", "project").is_not_null())

    @cached_property
    def subject_trends(self) -> list[SubjectTrends]:
        return compute_trends(self.compared_runs, self.alarms)

    @cached_property
    def cold_start_changes(self) -> pl.DataFrame:
        return add_item_splits(find_cold_start_changes(self.compared_runs), self.runs, self.measurements.reader)

    @cached_property
    def context_items(self) -> ContextItems | None:
        return measure_context_items(self.measurements)

    @cached_property
    def setting_changes(self) -> list[SettingChange]:
        return find_setting_changes(self.measurements, self.runs, min(self.newest_at or self.now, self.now))

    @cached_property
    def limit_usage(self) -> LimitUsage:
        return measure_limit_usage(self.measurements)

    @cached_property
    def period_spends(self) -> list[PeriodSpend]:
        return list_period_spends(self)

    @cached_property
    def coverage(self) -> list[CoverageRow]:
        return list_coverage(self.measurements, self.config)

    @cached_property
    def recent_invalid_lines(self) -> pl.DataFrame:
        return self.measurements.reader.run_query("inputs/recent_invalid_lines", since=self.recent_since)

    @cached_property
    def costliest_sessions(self) -> pl.DataFrame:
        """The ten most expensive sessions, in descending order."""
        order = ["cost_usd", "session"]
        sessions = self.measurements.get_population("sessions").drop_nulls(order)
        return sessions.top_k(10, by=order).sort(order, descending=True)

    @cached_property
    def mean_token_price(self) -> float | None:
        """Dollars per token of the priced requests. It is the same under any window and filter."""
        price: float | None = self.measurements.reader.run_query("mean_token_price").item()
        return price

    @cached_property
    def spend_metric(self) -> str:
        """The id of the cost metric, or of the token metric if nothing has a price."""
        overall = self.kpi_table.overall
        is_unpriced = overall[TOTAL_COST].value is None and overall[TOTAL_TOKENS].value is not None
        return TOTAL_TOKENS if is_unpriced else TOTAL_COST

    @cached_property
    def baseline(self) -> Measurements:
        """The same scope, starting `BASELINE_PERIOD` before the window, or before the oldest open alarm."""
        since, zone = self.measurements.scope.since, self.measurements.scope.zone
        open_days = (event.since for event in self.alarms.list_open_events())
        since = since and min([since, *(get_midnight(day, zone) for day in open_days)])
        return self.measurements.with_scope(
            since=since and (since - BASELINE_PERIOD).replace(minute=0, second=0, microsecond=0)
        )

    @cached_property
    def daily_costs(self) -> dict[date, Figure]:
        """`spend_metric` for each whole day of `baseline` that has spend, in order."""
        if self.baseline is self.measurements:
            return self.kpi_table.get_daily_figures(self.spend_metric)
        kpis = self.baseline.compute_kpis([METRICS[self.spend_metric]], ["day"])
        return KpiTable(kpis).get_daily_figures(self.spend_metric)

    @cached_property
    def daily_costs_with_gaps(self) -> dict[date, Figure]:
        """`daily_costs`, and a lower bound of 0 for each day that has only a gap."""
        gap = Figure(0, METRICS[self.spend_metric].unit, is_lower_bound=True)
        return dict.fromkeys(self.baseline.cost_gaps["day"].drop_nulls().unique().sort(), gap) | self.daily_costs

    def list_baseline_costs(self, day: date) -> list[float]:
        """Return the costs of the last active days before `day`. They are the same under any window that holds it."""
        costs = (
            cost.value
            for earlier_day, cost in self.daily_costs.items()
            if timedelta() < day - earlier_day < BASELINE_PERIOD - timedelta(1)
        )
        return list(filter(None, costs))[-MAX_BASELINE_DAYS:]


def sum_column(frame: pl.DataFrame, column: str) -> float:
    return float(frame[column].sum())
