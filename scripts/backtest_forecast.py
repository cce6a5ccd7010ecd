"""Backtest the forecast on seeded simulations: `python -m scripts.backtest_forecast` prints docs/cost.md's table."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, timedelta
from random import Random
from statistics import fmean, median
from typing import NamedTuple

from runtally.analysis.forecast import forecast_month
from runtally.times import get_period_end, list_days

type Trial = tuple[Mapping[date, float], date]  # Daily costs up to the end of a month, and the day of the forecast.

# The cost of a day, from a generator, the day, and whether a step has happened by then.
PATTERNS: dict[str, Callable[[Random, date, bool], float]] = {
    "steady": lambda rng, day, has_stepped: 10 * rng.lognormvariate(0, 0.3),
    "weekdays only": lambda rng, day, has_stepped: 10 * rng.lognormvariate(0, 0.3) * (day.weekday() < 5),
    "step up": lambda rng, day, has_stepped: (30 if has_stepped else 10) * rng.lognormvariate(0, 0.3),
    "step down": lambda rng, day, has_stepped: (10 if has_stepped else 30) * rng.lognormvariate(0, 0.3),
    "bursty": lambda rng, day, has_stepped: 10 * rng.lognormvariate(0, 1) * (rng.random() < 0.5),
}


class BacktestResult(NamedTuple):
    coverage: float  # The share of months that ended within the range.
    median_error: float  # The absolute error of the forecast, as a share of the month's cost.
    median_width: float  # The width of the range, as a share of the month's cost.


def simulate_trials(pattern: str, trial_count: int) -> Iterator[Trial]:
    """Yield random days of the year 2026. A step happened 4 to 27 days before the forecast."""
    rng = Random(pattern)
    for _ in range(trial_count):
        today = date(2026, 1, 1) + timedelta(rng.randrange(365))
        step_day = today - timedelta(rng.randint(4, 27))
        days = list_days(today - timedelta(40), get_period_end("month", today))
        yield {day: PATTERNS[pattern](rng, day, day >= step_day) for day in days}, today


def run_backtest(trials: Iterable[Trial]) -> BacktestResult:
    """Forecast each trial's month from the days before its day. Months without a cost are skipped."""
    hits, errors, widths = [], [], []
    for costs, today in trials:
        actual_usd = sum(costs.get(day, 0) for day in list_days(today.replace(day=1), get_period_end("month", today)))
        forecast = forecast_month({day: usd for day, usd in costs.items() if day < today}, today)
        if forecast and actual_usd:
            hits.append(forecast.low_usd - 0.005 <= actual_usd <= forecast.high_usd + 0.005)
            errors.append(abs(forecast.usd / actual_usd - 1))
            widths.append((forecast.high_usd - forecast.low_usd) / actual_usd)
    return BacktestResult(fmean(hits), median(errors), median(widths))


if __name__ == "__main__":
    for name in PATTERNS:
        print(name, *(f"{share:.0%}" for share in run_backtest(simulate_trials(name, 2000))), sep=" | ")
