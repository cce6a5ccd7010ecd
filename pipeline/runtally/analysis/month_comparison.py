"""Compare this month's cost per day with last month's. As in `compare`, only complete, observed days count."""

from datetime import date, timedelta
from typing import NamedTuple

from polars import col

from runtally.analysis.context import AnalysisContext
from runtally.metrics.catalog import TOTAL_COST
from runtally.metrics.cost_change import attribute_cost_change
from runtally.metrics.kpi_table import Figure, sum_days
from runtally.times import get_period_end, get_period_start


class DailyCost(NamedTuple):
    first_day: date
    last_day: date
    total: Figure

    @property
    def day_count(self) -> int:
        return (self.last_day - self.first_day).days + 1

    @property
    def mean(self) -> Figure:
        usd = None if self.total.value is None else self.total.value / self.day_count
        return Figure(usd, "usd", self.total.is_lower_bound, self.total.sample, self.total.missing)


class MonthComparison(NamedTuple):
    before: DailyCost
    after: DailyCost
    usd_by_cause: dict[str, float]  # Per day. They add up to the change in `mean`. Empty if a `mean` is unknown.


def measure_daily_cost(context: AnalysisContext, month: date, first_day: date = date.min) -> DailyCost | None:
    """Measure the complete days of `month` from `first_day` on. Return None if it has none."""
    first_day = max(month, first_day, context.first_observed_day)
    last_day = min(get_period_end("month", month), context.last_complete_day)
    if first_day > last_day:
        return None
    return DailyCost(first_day, last_day, sum_days(context.daily_costs_with_gaps, first_day, last_day, "usd"))


def compare_months(context: AnalysisContext) -> MonthComparison | None:
    """Compare the month of the last complete day with the one before, if that was observed and either has a cost."""
    if context.spend_metric != TOTAL_COST:
        return None
    month = get_period_start("month", context.last_complete_day)
    before, after = (measure_daily_cost(context, start) for start in (_get_previous_month(month), month))
    if not (before and after and (before.total.sample or after.total.sample)):
        return None
    if before.total.value is None or after.total.value is None:
        return MonthComparison(before, after, {})
    spend = context.baseline.get_population("spend")
    old, new = (spend.filter(col("day").is_between(side.first_day, side.last_day)) for side in (before, after))
    return MonthComparison(before, after, attribute_cost_change(old, new, (before.day_count, after.day_count)))


def _get_previous_month(month: date) -> date:
    return get_period_start("month", month - timedelta(1))
