"""Detect budgets that are exceeded, or are forecast to be."""

from collections.abc import Iterator

from runtally.analysis.budgets import PeriodSpend
from runtally.analysis.context import AnalysisContext
from runtally.analysis.findings.finding import WORSENING_RATIO, Detection


class BudgetOverrun(Detection, frozen=True, kw_only=True):
    spend: PeriodSpend


def find_budget_overruns(context: AnalysisContext) -> Iterator[BudgetOverrun]:
    for spend in context.period_spends:
        if spend.budget_usd and spend.excess_usd:
            is_over_budget = spend.passed_on is not None
            is_expected = spend.forecast is not None and spend.forecast.low_usd > spend.budget_usd
            yield BudgetOverrun(
                subject=spend.name,
                key=spend.key,
                since=spend.passed_on or spend.first_day,
                usd=spend.excess_usd,
                is_alarm=spend.is_firing or (spend.is_current and is_over_budget) or is_expected,
                # Passing a budget is clearly worse than being on course to.
                magnitude=WORSENING_RATIO * (spend.spent.value or 0) / spend.budget_usd if is_over_budget else 1,
                can_recover=not is_over_budget,
                spend=spend,
            )
