"""The price table that the models join: genai-prices' offline list, overridden by the configured prices."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise, product
from typing import Any

import msgspec
lazy from genai_prices.types import ModelInfo, ModelPrice, PriceVariant

from runtally.config import Price, Rates
from runtally.model.cheaper_models import find_cheaper_model
from runtally.model.listed_models import ListedModel, find_listed_model

# The genai-prices fields of each rate; the first that is set applies, as in its `calc_price`. Units are USD per million
# tokens; for `web_search` and `request`, per thousand.
RATES = {
    "input": ("input_mtok",),
    "output": ("output_mtok",),
    "cache_write": ("cache_write_mtok", "input_mtok"),
    "cache_write_1h": ("cache_write_1h_mtok", "cache_write_mtok", "input_mtok"),
    "cache_read": ("cache_read_mtok", "input_mtok"),
    "web_search": ("web_searches_kcount",),
    "request": ("requests_kcount",),
}
Row = dict[str, Any]


def build_price_rows(model: str, provider: str | None, configured_prices: Mapping[str, Price]) -> list[Row]:
    """Return one row per speed, period and prompt-size tier that `model` has a price for, else one without rates."""
    listed_model, configured_rates = (
        find_listed_model(model, provider),
        _find_configured_rates(model, configured_prices),
    )
    variants = {"standard": [], **listed_model.variants} if listed_model else {}
    if not listed_model:  # Some agents append the speed to the model's name, as in `gpt-5.5-fast`.
        base_name, _, speed = model.lower().rpartition("-")
        if (base_model := find_listed_model(base_name, provider)) and speed in base_model.variants:
            listed_model, variants = base_model, {"standard": base_model.variants[speed]}
        if rates := _find_configured_rates(base_name, configured_prices).get(speed):
            configured_rates.setdefault("standard", rates)
    key = {"model": model, "provider": provider}
    rows = []
    for speed in variants | configured_rates:
        listed_rows = _build_listed_rows(listed_model, variants[speed]) if listed_model and speed in variants else [{}]
        rows += [key | {"speed": speed} | row | configured_rates.get(speed, {}) for row in listed_rows]
    return rows or [key]


def _find_configured_rates(model: str, configured_prices: Mapping[str, Price]) -> dict[str, Row]:
    """Return the columns that the config sets for `model`, by speed."""
    prices = {name.lower(): price for name, price in configured_prices.items()}
    if not (price := prices.get(model.lower()) or prices.get(re.sub(r"-20\d{6}$", "", model.lower()))):
        return {}
    rates_by_speed: dict[str, Rates | None] = {"standard": price, "fast": price.fast, "priority": price.fast}
    return {
        speed: columns | {"price_source": "user"}
        for speed, rates in (rates_by_speed | price.tiers).items()
        if rates and (columns := _get_supplied_rates(rates))
    }


def _get_supplied_rates(rates: Rates) -> Row:
    return {name: rate for name, rate in msgspec.structs.asdict(rates).items() if name in RATES and rate is not None}


def _build_listed_rows(model: ListedModel, variants: Sequence[PriceVariant]) -> Iterator[Row]:
    """Yield the rows of the speed that has `variants`; of the standard speed if there are none."""
    info, context = model.info, variants[0].when if variants else None
    conditions = [*(info.prices if isinstance(info.prices, list) else ()), *variants]
    constraints: list[Any] = [condition.constraint for condition in conditions if condition.constraint]
    days = sorted({constraint.start_date for constraint in constraints if hasattr(constraint, "start_date")})
    # The list's daily windows are half-open, so the price is constant between any two consecutive boundaries.
    windows = [constraint for constraint in constraints if hasattr(constraint, "start_time")]
    times = sorted({_convert_to_utc(bound) for window in windows for bound in (window.start_time, window.end_time)})
    first_day = min((getattr(variant.constraint, "start_date", date.min) for variant in variants), default=date.min)
    for (start_day, end_day), (start_time, end_time) in product(_list_intervals(days), _list_intervals(times)):
        instant = datetime.combine(max(start_day or date.min, first_day), start_time or time(), UTC)
        is_backdated = (start_day or date.min) < first_day
        if is_backdated and not _costs_more_than_standard(info, instant, context):
            continue
        period = {
            "valid_from": start_day and datetime.combine(start_day, time()),
            "valid_until": end_day and datetime.combine(end_day, time()),
            "daily_from": start_time,
            "daily_until": end_time,
            "price_source": "list_estimate" if is_backdated or model.is_provider_assumed else "list",
            "cheaper_model": find_cheaper_model(info, model.provider_models, _get_last_instant(end_day)),
        }
        yield from (period | row for row in _build_prompt_size_rows(info.get_prices(instant, context)))


def _get_last_instant(end_day: date | None) -> datetime:
    return datetime.combine((end_day or date.max) - timedelta(days=1), time(), UTC)


def _list_intervals[T](boundaries: Sequence[T]) -> list[tuple[T | None, T | None]]:
    return list(pairwise([None, *boundaries, None]))


def _convert_to_utc(value: time) -> time:
    return datetime.combine(date(2000, 1, 1), value, value.tzinfo or UTC).astimezone(UTC).time()


def _costs_more_than_standard(info: ModelInfo, instant: datetime, context: Mapping[str, str] | None) -> bool:
    tier_rate, standard_rate = (_get_rate(info.get_prices(instant, when).input_mtok, 0) for when in (context, None))
    return tier_rate > standard_rate


def _build_prompt_size_rows(listed_prices: ModelPrice) -> Iterator[Row]:
    prices = {
        name: next((price for field in fields if (price := getattr(listed_prices, field)) is not None), None)
        for name, fields in RATES.items()
    }
    if prices["web_search"] is None:  # The list omits a token rate that is 0, but also a search rate that is unknown.
        del prices["web_search"]
    thresholds = sorted({tier.start for price in prices.values() for tier in getattr(price, "tiers", ())})
    for lower_bound, upper_bound in _list_intervals(thresholds):
        rates = {name: _get_rate(price, lower_bound or 0) for name, price in prices.items()}
        yield {"prompt_above": lower_bound, "prompt_up_to": upper_bound} | rates


def _get_rate(price: Any, lower_bound: int) -> float:
    """Return the rate of `price` for prompts of just over `lower_bound` tokens."""
    if hasattr(price, "tiers"):
        price = [price.base, *(tier.price for tier in price.tiers if tier.start <= lower_bound)][-1]
    return float(price or 0)
