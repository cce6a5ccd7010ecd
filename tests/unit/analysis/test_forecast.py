"""The forecast's pace, and the coverage of its range."""

from datetime import date

import pytest

from runtally.analysis.forecast import forecast_month
from runtally.times import list_days
from scripts.backtest_forecast import PATTERNS, run_backtest, simulate_trials

TODAY = date(2027, 1, 11)  # A Monday. From it on, January has 21 days, of which 15 are working days.


def build_costs(get_cost):
    return {day: get_cost(day) for day in list_days(date(2026, 12, 1), date(2027, 1, 10))}


@pytest.mark.parametrize("earlier_usd", [0, 2, 40])
def test_forecast_follows_new_pace(earlier_usd):
    costs = build_costs(lambda day: 10.5 if day.month == 1 else earlier_usd)
    expected = pytest.approx((31 * 10.5,) * 3)
    assert forecast_month(costs, TODAY) == expected
    assert forecast_month(costs | {TODAY: 4}, TODAY) == expected
    assert forecast_month(costs, date(2027, 1, 10)) == expected
    assert forecast_month(costs, date(2027, 1, 10), is_today_complete=True) == expected


@pytest.mark.parametrize("spike_days", [[10], [8], [7, 8], [4, 5]])
def test_spike_counts_once_and_widens_range(spike_days):
    forecast = forecast_month(build_costs(lambda day: 200 if day.month == 1 and day.day in spike_days else 10), TODAY)
    assert forecast.usd == pytest.approx(310 + 190 * len(spike_days))
    assert forecast.high_usd > forecast.usd + 190


def test_weekends_stay_free_for_weekday_only_spend():
    costs = build_costs(lambda day: 10 * (day.weekday() < 5))
    assert forecast_month(costs, TODAY) == pytest.approx((10 * (6 + 15),) * 3)


def test_range_covers_old_pace_in_first_week_of_new_one():
    forecast = forecast_month(build_costs(lambda day: 30 if day >= date(2027, 1, 5) else 10), TODAY)
    assert (forecast.low_usd, forecast.usd) == pytest.approx((220 + 21 * 10, 220 + 21 * 30))


def test_forecast_needs_three_complete_days():
    assert forecast_month({date(2027, 1, 9): 1}, TODAY) is None
    assert forecast_month(dict.fromkeys(list_days(date(2027, 1, 8), TODAY), 1), TODAY).usd == pytest.approx(24)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_range_has_nominal_coverage(pattern):
    result = run_backtest(simulate_trials(pattern, 500))
    assert 0.75 <= result.coverage <= 0.88
    assert result.median_error < (0.25 if pattern == "bursty" else 0.05)
