"""Measure each budget's current period and its recent overruns, and the current month of the whole scope."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, timedelta
from itertools import accumulate
from typing import Any, NamedTuple

from runtally.analysis.context import BASELINE_PERIOD, RECENT_PERIOD, AnalysisContext
from runtally.analysis.forecast import Forecast, forecast_month
from runtally.config import Budget, fold_name
from runtally.metrics.catalog import METRICS, TOTAL_COST
from runtally.metrics.dimensions import parse_filters
from runtally.metrics.kpi_table import Figure, sum_days, sum_figures
from runtally.metrics.measurements import Measurements
from runtally.metrics.usage import compute_combination_kpis
from runtally.name_guards import hash_text
from runtally.times import get_midnight, get_period_end, get_period_start, list_days

logger = logging.getLogger(__name__)

WILDCARD = "*"
_MAX_LOOKBACK = timedelta(days=35)  # A month that ended this long ago still starts within `BASELINE_PERIOD`.
_USD_DECIMAL_PLACES = 6  # Sums are rounded, so that floating-point error cannot pass a budget.
_GAP_FIGURE = Figure(0, "usd", is_lower_bound=True)

type _DailyCosts = dict[date, Figure]
type _Subject = tuple[tuple[str, str], ...]  # The (dimension, name) pairs that select a budget's costs.


@dataclass(frozen=True)
class PeriodSpend:
    """The cost of one subject in one calendar day or month."""

    subject: _Subject
    period: str  # "day" or "month".
    first_day: date
    spent: Figure
    budget_usd: float | None
    passed_on: date | None  # The day on which `spent` exceeded `budget_usd`.
    is_current: bool  # The period contains the report's `today`.
    daily_costs: tuple[Figure, ...]  # Of each day from `first_day` to `today`.
    forecast: Forecast | None = None  # Only for a month in progress.
    is_firing: bool = False  # It makes `nightly` exit with code 3.

    @property
    def name(self) -> str:
        return ", ".join(name for _, name in self.subject) or "all"

    @property
    def label(self) -> str:
        return f"{self.first_day:%Y-%m}" if self.period == "month" else str(self.first_day)

    @property
    def last_day(self) -> date:
        return get_period_end(self.period, self.first_day)

    @property
    def key(self) -> tuple[object, ...]:
        """Identifies the budget, the subject and the period."""
        key = self.first_day, self.budget_usd, *self.subject
        return key if self.period == "month" else (*key, self.period)

    @property
    def overrun_id(self) -> str:
        return hash_text(repr(self.key))

    @property
    def excess_usd(self) -> float:
        """By how much the forecast, or else the cost, exceeds the budget."""
        expected_usd = self.forecast.usd if self.forecast else self.spent.value or 0
        return max(round(expected_usd - self.budget_usd, _USD_DECIMAL_PLACES), 0) if self.budget_usd else 0


class _BatchHistory(NamedTuple):
    open_days: list[date]  # The days whose periods are checked: from a week before the last batch, for late uploads.
    overrun_ids: set[str]  # Those that have fired.


def list_period_spends(context: AnalysisContext) -> list[PeriodSpend]:
    """Return the whole scope's current month first. The window's start does not cut a period."""
    history = _read_batch_history(context)
    spends = {
        spend.key: spend
        for budget in context.config.budgets
        for subject, daily_costs in _measure_daily_costs(context, budget).items()
        for period, budget_usd in budget.limits.items()
        if not _is_overridden(context, budget, subject, period)
        for spend in _list_budget_periods(context, history, subject, daily_costs, period, budget_usd)
    }

    def is_scope_month(spend: PeriodSpend) -> bool:
        return spend.period == "month" and spend.is_current and _is_whole_scope(context, spend.subject)

    if any(map(is_scope_month, spends.values())) or context.spend_metric != TOTAL_COST or not context.daily_costs:
        return sorted(spends.values(), key=is_scope_month, reverse=True)
    month = get_period_start("month", context.today)
    return [_measure_period(context, (), context.daily_costs_with_gaps, "month", month, None), *spends.values()]


def _read_batch_history(context: AnalysisContext) -> _BatchHistory:
    now, today = context.now.replace(tzinfo=UTC), context.today
    batches = [batch for batch in context.batches if batch.status != "failed" and batch.started_at < now]
    last_batch_day = context.to_local_day(max((batch.started_at for batch in batches), default=now))
    first_day = max(min(last_batch_day, today) - RECENT_PERIOD, today - _MAX_LOOKBACK)
    return _BatchHistory(list_days(first_day, today), {id for batch in batches for id in batch.overrun_ids})


def _fold_subject(filters: Mapping[str, str]) -> _Subject:
    return tuple((dimension, fold_name(name)) for dimension, name in filters.items())


def _is_whole_scope(context: AnalysisContext, subject: _Subject) -> bool:
    scope_names = {name: set(map(fold_name, values)) for name, values in context.measurements.scope.filters.items()}
    return {dimension: {fold_name(name)} for dimension, name in subject} == scope_names


def _is_overridden(context: AnalysisContext, budget: Budget, subject: _Subject, period: str) -> bool:
    """Return whether `budget` has a wildcard, and another one names `subject` for the same `period`."""
    return WILDCARD in budget.filters.values() and any(
        period in other.limits and _fold_subject(other.filters) == _fold_subject(dict(subject))
        for other in context.config.budgets
        if other is not budget
    )


def _measure_daily_costs(context: AnalysisContext, budget: Budget) -> dict[_Subject, _DailyCosts]:
    """Return the costs of each subject of `budget`. Under a filter, only a subject that equals it is in the report."""
    scope, filters = context.measurements.scope, budget.filters
    if scope.filters and scope.filters.keys() != filters.keys():
        return {}
    wildcards = [dimension for dimension, name in filters.items() if name == WILDCARD]
    measurements = context.baseline
    if named_filters := {dimension: name for dimension, name in filters.items() if name != WILDCARD}:
        since = get_midnight(context.today - BASELINE_PERIOD, scope.zone)
        measurements = measurements.with_scope(since=since, filters=parse_filters(named_filters))

    kpis = compute_combination_kpis(measurements, [METRICS[TOTAL_COST]], [*wildcards, "day"])
    rows = [
        (names, date.fromisoformat(day), Figure(usd, "usd", is_lower_bound, sample, missing))
        for *names, day, usd, is_lower_bound, sample, missing in kpis.drop_nulls("day")
        .remove(day="unknown")
        .select(*wildcards, "day", "value", "is_lower_bound", "sample", "missing")
        .rows()
    ]
    # A summary without a timestamp counts on the day on which its file was written, so that budgets fire.
    summaries = measurements.get_population("undated_summaries").select(
        *wildcards, "day", "cost_usd", "cost_is_partial"
    )
    rows += [(names, day, Figure(usd, "usd", bool(is_partial))) for *names, day, usd, is_partial in summaries.rows()]
    rows += [(names, day, _GAP_FIGURE) for *names, day in _list_gap_days(measurements, wildcards)]

    subjects: dict[_Subject, _Subject] = {}  # By folded subject, the first spelling.
    figures: defaultdict[_Subject, defaultdict[date, list[Figure]]] = defaultdict(lambda: defaultdict(list))
    for names, day, figure in rows:
        if day >= context.today - BASELINE_PERIOD and {None, "unknown"}.isdisjoint(names):
            subject_filters = filters | dict(zip(wildcards, names, strict=True))
            subject = subjects.setdefault(_fold_subject(subject_filters), tuple(subject_filters.items()))
            figures[subject][day].append(figure)
    if not figures and not scope.filters and filters:
        description = " and ".join(f"{dimension} {name}" for dimension, name in filters.items())
        logger.warning("the budget for %s matches no recent request, so no cost is attributed to it", description)
    return {
        subject: {day: sum_figures(day_figures, "usd") for day, day_figures in figures[subject].items()}
        for subject in (sorted(figures) if wildcards else [tuple(filters.items())])
        if not scope.filters or _is_whole_scope(context, subject)
    }


def _list_gap_days(measurements: Measurements, dimensions: Sequence[str]) -> list[tuple[Any, ...]]:
    """Return the values of `dimensions` and the day of each gap in the cost. A day without spend has no KPI row."""
    return measurements.cost_gaps.select(*dimensions, "day").drop_nulls().unique().sort("day", *dimensions).rows()


def _list_budget_periods(
    context: AnalysisContext,
    history: _BatchHistory,
    subject: _Subject,
    daily_costs: _DailyCosts,
    period: str,
    budget_usd: float,
) -> Iterator[PeriodSpend]:
    """Yield the current period, and then each recent one that is over budget.

    An overrun fires in every batch of its period. If none saw it, it fires once, in the first batch that does.
    """
    is_archive = context.today != context.report_day
    for first_day in sorted({get_period_start(period, day) for day in history.open_days}, reverse=True):
        spend = _measure_period(context, subject, daily_costs, period, first_day, budget_usd)
        if spend.passed_on:
            is_due = spend.is_current or spend.overrun_id not in history.overrun_ids
            yield replace(spend, is_firing=is_due and not is_archive)
        elif spend.is_current:
            yield spend


def _measure_period(
    context: AnalysisContext,
    subject: _Subject,
    daily_costs: _DailyCosts,
    period: str,
    first_day: date,
    budget_usd: float | None,
) -> PeriodSpend:
    today, last_day = context.today, get_period_end(period, first_day)
    spent = sum_days(daily_costs, first_day, min(last_day, today), "usd")
    # A gap before the first cost, which depends on the window, must not lengthen the forecast's history.
    costs = {day: figure.value or 0 for day, figure in daily_costs.items() if figure.value or figure.sample}
    days = list_days(first_day, min(last_day, today))
    totals = zip(days, accumulate(costs.get(day, 0) for day in days), strict=True)
    passed_on = next((day for day, usd in totals if budget_usd and round(usd, _USD_DECIMAL_PLACES) > budget_usd), None)
    forecast, is_today_complete = None, today == context.last_complete_day
    if period == "month" and spent.value is not None and last_day >= today + timedelta(is_today_complete):
        forecast = forecast_month(costs, today, is_today_complete)
    figures = tuple(daily_costs.get(day, Figure(0, "usd")) for day in days)
    return PeriodSpend(subject, period, first_day, spent, budget_usd, passed_on, last_day >= today, figures, forecast)
