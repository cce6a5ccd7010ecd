"""The cards at the top of a report: the latest days and week against a baseline, the month, and the totals."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from statistics import median

from runtally.analysis.budgets import PeriodSpend
from runtally.analysis.context import MIN_BASELINE_DAYS, AnalysisContext
from runtally.formatting import format_day, format_figure, format_value
from runtally.metrics.catalog import DISCOUNTED_COST, SUMMARY_COST, TOTAL_COST, TOTAL_TOKENS
from runtally.metrics.kpi_table import Figure, sum_days
from runtally.report.model import Card, Tone
from runtally.text import format_count
from runtally.times import get_midnight

_BASELINE_WEEKS = 4
_WARNING_RATIO = 1.5  # The ratio to the baseline's median from which a card is a warning.


def build_cards(context: AnalysisContext, month: PeriodSpend | None) -> list[Card]:
    scope, periods = context.measurements.scope, list(_build_recent_cards(context))
    if month and month.last_day >= (scope.since.astimezone(scope.zone).date() if scope.since else date.min):
        periods.append((month.first_day, _build_month_card(month)))
    cards = []
    for first_day, card in periods:  # Periods are whole, whatever the window.
        is_cut = scope.since and get_midnight(first_day, scope.zone) < scope.since
        cards.append(replace(card, remark=f"{card.remark}; starts before the window".lstrip("; ")) if is_cut else card)
    cards += _build_total_cards(context)
    return [replace(card, label=f"{card.label}, tokens") if card.figure.unit == "tokens" else card for card in cards]


def describe_forecast(month: PeriodSpend) -> str:
    if month.forecast is None:
        return ""
    forecast, low, high = (format_value(usd, "usd", is_approximate=True) for usd in month.forecast)
    is_past_month = month.last_day < date.today() - timedelta(1)
    text = f"was heading for {forecast}" if is_past_month else f"heading for {forecast}"
    return text if low == high else f"{text} ({low} to {high})"


def _build_recent_cards(context: AnalysisContext) -> Iterator[tuple[date, Card]]:
    """Yield the first day and the card of `today`, the day before and the last 7 complete days, if in the window."""
    daily_costs, since = context.daily_costs_with_gaps, context.measurements.scope.naive_since
    if not context.daily_costs or not context.kpi_table.overall[TOTAL_COST].sample:
        return
    first_day = max(context.to_local_day(since) if since else date.min, context.first_observed_day)
    for day in (context.today, context.today - timedelta(1)):
        if day >= first_day:
            baseline = context.list_baseline_costs(day)
            baseline = baseline if len(baseline) >= MIN_BASELINE_DAYS else []
            figure, is_complete = sum_days(daily_costs, day, day), day <= context.last_complete_day
            yield day, _build_baseline_card(_name_day(context, day), figure, baseline, "day", is_complete)

    if (last_day := context.last_complete_day) >= first_day:
        week_ends = (last_day - timedelta(weeks=offset) for offset in range(_BASELINE_WEEKS + 1))
        latest_week, *earlier_weeks = (sum_days(daily_costs, end - timedelta(6), end) for end in week_ends)
        complete_week_count = ((last_day - min(context.daily_costs)).days + 1) // 7
        baseline = [week.value for week in earlier_weeks[: max(complete_week_count - 1, 0)] if week.value]
        card = _build_baseline_card(f"7 days to {format_day(last_day)}", latest_week, baseline, "week", True)
        yield last_day - timedelta(6), card


def _name_day(context: AnalysisContext, day: date) -> str:
    calendar_day = context.to_local_day(context.clock_time)
    if day == calendar_day:
        return "Today so far"
    if day == calendar_day - timedelta(1):
        return f"Yesterday, {format_day(day)}"
    return f"{'Latest day' if day == context.today else 'The day before'}, {format_day(day)}"


def _build_baseline_card(label: str, figure: Figure, baseline: list[float], period: str, is_complete: bool) -> Card:
    """A part of a period, or a lower bound, is compared with the usual only if it is above that already."""
    usual = f"usual {period} of {format_value(median(baseline), figure.unit)}" if baseline else ""
    if not figure.sample:
        text = "usage is missing" if figure.is_lower_bound else "nothing was logged" if is_complete else "nothing yet"
        return Card(label, figure, f"{text}, against a {usual}" if usual else text)
    if not usual or figure.value is None:
        return Card(label, figure, f"no usual {period} to compare with yet" * (not usual))
    ratio = figure.value / median(baseline)
    if ratio < 0.1 or (ratio < 1 and (figure.missing or not is_complete)):
        return Card(label, figure, f"against a {usual}" if is_complete else f"a part of a day, against a {usual}")
    remark = f"{ratio:,.{0 if ratio >= 10 else 1}f}× the {usual}"
    tone: Tone = "warn" if ratio >= _WARNING_RATIO else ""
    return Card(label, figure, remark if is_complete else f"already {remark}", tone)


def _build_month_card(month: PeriodSpend) -> Card:
    label, forecast = f"{month.first_day:%B %Y}", describe_forecast(month)
    spent_usd, budget_usd = month.spent.value or 0, month.budget_usd
    if not budget_usd:
        return Card(label, month.spent, forecast or "no overall budget", progress=budget_usd)
    progress = spent_usd / budget_usd
    remark = f"{progress:.0%} of the {format_value(budget_usd, 'usd', is_approximate=True)} budget"
    if forecast:
        remark += f", {forecast}"
    tone: Tone = "bad" if month.passed_on else "warn" if month.excess_usd else "good"
    return Card(label, month.spent, remark, tone, progress)


def _build_total_cards(context: AnalysisContext) -> Iterator[Card]:
    """Yield the total and, if the scope has no requests, the success rate of its attempts."""
    overall = context.kpi_table.overall
    request_count, summary_count = overall["requests.count"].sample, overall[SUMMARY_COST].sample
    parts = []
    if request_count or not summary_count:
        sessions = format_count(overall["requests.sessions"].value or 0, "session")
        parts.append(f"{format_count(request_count, 'request')} in {sessions}")
    if summary_count:
        parts.append(f"{format_count(summary_count, 'run')} without a log")
    remark = f"{', '.join(parts)}, {format_figure(overall[TOTAL_TOKENS])} tokens"
    yield Card("Whole report", overall[context.spend_metric], remark)
    if context.measurements.has_discounts:
        yield Card("After discounts", overall[DISCOUNTED_COST], "the whole report, with the config's discounts")
    if not request_count and (success_rate := overall["attempts.success_rate"]).sample:
        remark = f"{success_rate.numerator or 0:,.0f} of {success_rate.denominator:,} with an outcome"
        yield Card("Attempts that succeeded", success_rate, remark)
