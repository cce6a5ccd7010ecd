"""Evidence that consists of amounts: high spend, an exceeded budget, or a figure outside its limit."""

from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta
from itertools import accumulate

import polars as pl
from polars import col

from runtally.analysis.context import MAX_BASELINE_DAYS
from runtally.analysis.findings.configured_checks import LimitViolation, is_counted_run
from runtally.analysis.findings.overspending import BudgetOverrun
from runtally.analysis.findings.spend_spikes import HighSpend
from runtally.analysis.outliers import UNIT_COLUMNS
from runtally.metrics.catalog import METRICS
from runtally.metrics.dimensions import PAGE_DIMENSIONS
from runtally.metrics.kpi_table import Figure, sum_figures
from runtally.report.evidence.sources import (
    MARK_HEADING,
    VISIBLE_ROWS,
    EvidenceSources,
    build_daily_table,
    build_mark,
    build_session_table,
)
from runtally.report.model import BarChart, Cell, Evidence, RunChart, RunSelection, Table
from runtally.report.tables import build_table
from runtally.times import list_days

_HEADINGS = {"usd": "Cost", "tokens": "Tokens"}
_MIN_MARKED_SHARE = 0.1  # Of the spend, for a session.
_MIN_MARKED_RATIO = 2  # To the usual day. A lasting rise can include ordinary days.


def build_high_spend_evidence(spend: HighSpend, sources: EvidenceSources) -> Evidence:
    context = sources.context
    last_day = spend.last_seen_at.date() if spend.last_seen_at else spend.since
    costs = {day: cost.value or 0 for day, cost in context.daily_costs.items() if spend.since <= day <= last_day}
    high_days = {day for day, cost in costs.items() if cost >= _MIN_MARKED_RATIO * spend.baseline_median}
    first_day = max(spend.since - timedelta(MAX_BASELINE_DAYS), context.first_observed_day)
    days, zero = list_days(first_day, max(last_day, context.today)), Figure(0, spend.unit)
    figures = {_HEADINGS[spend.unit]: [context.daily_costs_with_gaps.get(day, zero) for day in days]}
    chart = BarChart(1, spend.baseline_median, "usual day")
    rollups = context.baseline.get_population("spend").filter(col("day").is_between(spend.since, last_day))
    return Evidence(
        subject="",
        first_day=spend.since,
        last_day=last_day,
        tables=(
            build_daily_table(figures, days, "high", high_days, chart),
            *_build_contributor_tables(rollups, spend.unit, spend.sessions),
        ),
        filters={},
    )


def build_budget_evidence(overrun: BudgetOverrun, sources: EvidenceSources) -> Evidence:
    spend, measurements = overrun.spend, sources.context.baseline
    days = [spend.first_day + timedelta(index) for index in range(len(spend.daily_costs))]
    totals = accumulate(spend.daily_costs, lambda total, cost: sum_figures([total, cost], "usd"))
    overrun_days = [day for day in days if spend.passed_on and day >= spend.passed_on]
    figures = {"Total so far": totals, "Cost": spend.daily_costs}
    table = build_daily_table(figures, days, "over budget", overrun_days, BarChart(1, spend.budget_usd, "budget"))
    rollups = measurements.get_population("spend").filter(col("day").is_between(days[0], days[-1]))
    for dimension, name in spend.subject:
        names = rollups[dimension].cast(pl.String).fill_null("unknown")
        rollups = rollups.filter(names.is_in(measurements.reader.match_values(dimension, list(names.unique()), name)))
    return Evidence(
        subject="all spend" if spend.name == "all" else spend.name,
        first_day=days[0],
        last_day=days[-1],
        tables=(table, *_build_contributor_tables(rollups, "usd")),
        filters=dict(spend.subject),
    )


def _build_contributor_tables(rollups: pl.DataFrame, unit: str, named_sessions: Collection[str] = ()) -> list[Table]:
    """Split the spend of `rollups` by task or repository, and by session."""
    heading, values = _HEADINGS[unit], col(UNIT_COLUMNS[unit])
    totals = {
        heading: pl.when(values.count() > 0).then(values.sum()),
        "is_lower_bound": (col("cost_is_partial" if unit == "usd" else "output_is_partial") | values.is_null()).any(),
    }
    workloads = rollups.group_by(name=pl.coalesce("task", "repository", pl.lit("unknown")).cast(pl.String)).agg(
        **totals
    )
    rows = (
        [name, Figure(value, unit, is_lower_bound)]
        for name, value, is_lower_bound in workloads.sort(heading, "name", descending=True, nulls_last=True).rows()
    )
    sessions = rollups.group_by("session").agg(col("repository").first(), **totals)
    is_marked = col("session").is_in(named_sessions) | (col(heading) >= _MIN_MARKED_SHARE * col(heading).sum())
    return [
        build_table("Where it went", ["Task or repository", heading], rows, max_rows=VISIBLE_ROWS),
        build_session_table(
            "Sessions, with what they spent then", sessions, {heading: unit}, "a large part", is_marked
        ),
    ]


def build_limit_evidence(violation: LimitViolation, sources: EvidenceSources) -> Evidence:
    context, limit, segment = sources.context, violation.limit, violation.segment
    figure = replace(violation.figure, value=violation.value)
    row: list[Cell] = [segment or "all", figure, *(Figure(bound, figure.unit) for bound in (limit.min, limit.max))]
    row += [Figure(figure.sample), Figure(figure.missing), build_mark("fails the check", True)]
    heading = METRICS[limit.metric].description + (", on average" if limit.of == "mean" else "")
    columns = [limit.dimension.capitalize(), heading, "Minimum", "Maximum", "Sample", "Missing", MARK_HEADING]
    table = build_table("", columns, [row])
    runs = sources.runs.filter("is_in_window", is_counted_run(limit, segment))
    days = [*context.kpi_table.get_daily_figures(context.spend_metric), *runs["day"].drop_nulls(), violation.since]
    return Evidence(
        subject=violation.subject,
        first_day=min(days),
        last_day=max(days),
        tables=(table,),
        runs=RunSelection(runs["row"].to_list(), ["counted"] * len(runs), [RunChart("cost_usd")])
        if len(runs)
        else None,
        filters={limit.dimension: segment} if segment and limit.dimension in PAGE_DIMENSIONS else None,
    )
