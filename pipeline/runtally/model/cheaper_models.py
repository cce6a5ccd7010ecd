"""Choose a cheaper model from the price list, by its ids and rates alone."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

lazy from genai_prices.types import ModelInfo

_COMPARED_RATES = ("output_mtok", "input_mtok", "cache_read_mtok")
_MAX_RATE_RATIO = 0.8  # At least one rate of a cheaper model is this share of the current one, or less.


class _ModelName(NamedTuple):
    """`claude-opus-5-6` has the brand `claude`, the series `opus` and the version (5, 6)."""

    brand: str
    series: tuple[str, ...]
    version: tuple[int, ...]


def find_cheaper_model(model: ModelInfo, listed_models: Sequence[ModelInfo], instant: datetime) -> str | None:
    """Return the current model of `model`'s brand that is cheaper at `instant` for any tokens, and nearest to it.

    That is its successor in its series, else the most expensive one.
    """
    name = _parse_name(model.id)
    if not (rates := _get_rates(model, instant)):
        return None
    candidates = [
        (_parse_name(candidate.id).series == name.series, candidate_rates, candidate.id)
        for candidate in _list_current_models(name.brand, listed_models)
        if (candidate_rates := _get_rates(candidate, instant))
        and max(ratios := [new / old for new, old in zip(candidate_rates, rates, strict=True)]) <= 1
        and min(ratios) <= _MAX_RATE_RATIO
    ]
    return max(candidates)[-1] if candidates else None


def _list_current_models(brand: str, listed_models: Sequence[ModelInfo]) -> list[ModelInfo]:
    """Return the newest model of each series in the newest generation. Special models list no context window."""
    models = sorted(
        (model for model in listed_models if model.context_window and not model.deprecated),
        key=lambda model: _parse_name(model.id).version,
    )
    newest_models = {name.series: model for model in models if (name := _parse_name(model.id)).brand == brand}
    generations = {model.id: _parse_name(model.id).version[:1] for model in newest_models.values()}
    return [model for model in newest_models.values() if generations[model.id] == max(generations.values())]


@cache
def _parse_name(model_id: str) -> _ModelName:
    brand, *parts = re.split(r"-|(?<=\d)\.", re.sub(r"(-\d{8})?(-v\d+(:\d+)?)?$", "", model_id.lower()))
    version = tuple(int(part) for part in parts if re.fullmatch(r"\d\d?", part))
    return _ModelName(brand, tuple(part for part in parts if not part.isdigit()), version)


def _get_rates(model: ModelInfo, instant: datetime) -> list[float] | None:
    """Return None unless `model` has all `_COMPARED_RATES`. An agent needs a model with a prompt cache."""
    prices = model.get_prices(instant)
    rates = [getattr(rate := getattr(prices, name), "base", rate) for name in _COMPARED_RATES]
    return list(map(float, rates)) if all(rates) else None
