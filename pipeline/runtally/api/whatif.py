"""Parse the settings of `whatif`, and replay them on the published database."""

import re
from collections.abc import Iterator, Mapping, Sequence

lazy import polars as pl

from runtally.api.request import ReportRequest
from runtally.api.stages import open_measurements
from runtally.errors import UserError
from runtally.formatting import format_list
from runtally.load_result import LoadResult
lazy from runtally.analysis.replay.replayer import Replayer
lazy from runtally.analysis.replay.scenarios import Settings
lazy from runtally.analysis.replay.whatif import WhatIfResult, replay_scope
lazy from runtally.config import Price
lazy from runtally.model.listed_models import find_listed_model
lazy from runtally.model.prices import build_price_rows
lazy from runtally.report.input_summary import InputSummary, require_input

_TOKEN_COUNT = re.compile(r"(\d{1,3}(?:[,_ ]\d{3})+|\d{1,9})|(\d{1,6}(?:\.\d+)?) *([km])", re.IGNORECASE)
_TTLS = {"5m": "5m", "5min": "5m", "1h": "1h", "60m": "1h"}
_MIN_THRESHOLD = 1_000  # A smaller threshold lacks its `k`.
_DIMENSIONS = ("agent", "session", "task", "repository", "person", "machine", "model", "price_source")


def replay_settings(
    request: ReportRequest,
    compact_at: str | None = None,
    cache: str | None = None,
    cap_results: str | None = None,
    models: Sequence[str] = (),
) -> WhatIfResult:
    """Replay the requests in scope under all the given settings together. Each of `models` is `OLD=NEW`."""
    if compact_at is None and cache is None and cap_results is None and not models:
        raise UserError("specify at least one of --compact-at, --cache, --cap-results and --model OLD=NEW")
    if cache is not None and cache.strip().lower() not in _TTLS:
        raise UserError(f"--cache: expected 5m or 1h, not {cache!r}")
    settings = Settings(
        compact_at=_parse_token_count(compact_at, "--compact-at", _MIN_THRESHOLD),
        cache_ttl=cache and _TTLS[cache.strip().lower()],
        max_result_tokens=_parse_token_count(cap_results, "--cap-results", 1),
    )
    with open_measurements(request, LoadResult(), dimensions=_DIMENSIONS) as measurements:
        requests = measurements.get_population("requests")
        if requests.is_empty():
            require_input(InputSummary(measurements, LoadResult()))
            raise UserError("the store has no request in this scope, so there is nothing to replay")
        if not requests["cost_usd"].count():
            raise UserError(
                "no request in this scope has a price, so there is nothing to replay; add rates under [prices]"
            )
        changes = _resolve_model_changes(models, requests["model"].drop_nulls().unique().to_list())
        settings = settings._replace(models="\n".join(map("=".join, changes.items())) or None)
        replayer = Replayer(measurements)
        _add_prices(replayer, requests, changes, request.config.prices)
        return replay_scope(measurements, replayer, settings, dict(_list_context_windows(changes)))


def _parse_token_count(text: str | None, option: str, minimum: int) -> int | None:
    if text is None:
        return None
    if not (match := _TOKEN_COUNT.fullmatch(text.strip())):
        raise UserError(f"{option}: cannot parse {text!r} as a number of tokens; use a value such as 150000 or 150k")
    digits, number, suffix = match.groups()
    count = int(re.sub(r"\D", "", digits)) if digits else round(float(number) * (1e3 if suffix in "kK" else 1e6))
    if count < minimum:
        raise UserError(f"{option}: expected a token count of at least {minimum:,}, not {count}")
    return count


def _resolve_model_changes(texts: Sequence[str], logged_models: Sequence[str]) -> dict[str, str]:
    """Map each logged model that `texts` name, with or without its date, to its replacement."""
    changes: dict[str, str] = {}
    for text in texts:
        old, _, new = (part.strip().lower() for part in text.partition("="))
        if not (old and re.fullmatch(r"[^=\n]+", new)):
            raise UserError(f"--model: expected OLD=NEW, such as claude-opus-5-6=claude-sonnet-5-6, not {text!r}")
        pattern = re.compile(rf"{re.escape(old)}(-20\d{{6}})?(\[1m\])?", re.IGNORECASE)
        if not (matches := list(filter(pattern.fullmatch, logged_models))):
            raise UserError(
                f"--model: no request in scope used {old}; they used {format_list(sorted(logged_models), 10)}"
            )
        for model in matches:
            if changes.setdefault(model, replacement := model if new == old else new) != replacement:
                raise UserError(f"--model: {model} has two replacements")
    return changes


def _list_context_windows(changes: Mapping[str, str]) -> Iterator[tuple[str, int]]:
    for old, new in changes.items():
        if old != new and (listed_model := find_listed_model(new, None)) and listed_model.info.context_window:
            yield new, listed_model.info.context_window


def _add_prices(
    replayer: Replayer, requests: pl.DataFrame, changes: Mapping[str, str], configured_prices: Mapping[str, Price]
) -> None:
    """Add the prices of each new model, at the provider of the requests that it replaces, else at its maker."""
    priced_requests = requests.filter(pl.col("model").is_in(list(changes)), pl.col("price_source") != "log")
    for model, provider in priced_requests.select("model", "provider").unique().iter_rows():
        offers = (build_price_rows(changes[model], seller, configured_prices) for seller in (provider, None))
        if not (rows := next((rows for rows in offers if any(row.get("speed") == "standard" for row in rows)), None)):
            raise UserError(f"--model: {changes[model]} has no price; check its name, or add it under [prices]")
        replayer.add_prices([row | {"provider": provider} for row in rows])
