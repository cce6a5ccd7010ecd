"""Sum tokens over the requests that share all rates, so that `price_usage` prices few rows."""

import polars as pl
from polars import col

from runtally.analysis.replay.scenarios import parse_model_changes
from runtally.analysis.replay.usage import TOKEN_COLUMNS

PRICE_KEYS = ("model", "provider", "speed", "price_factor")


def classify_prices(requests: pl.DataFrame, prices: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Replace the price's keys and the time by `price_class`. No rate of any model changes within a class."""
    period, time_of_day = (
        _find_interval(prices, value, start, end)
        for value, start, end in (
            (col("at"), "valid_from", "valid_until"),
            (col("at").dt.time(), "daily_from", "daily_until"),
        )
    )
    requests = requests.with_columns(
        price_class=pl.struct(*PRICE_KEYS, period=period, time=time_of_day, is_dated=col("at").is_null()).hash()
    )
    price_classes = requests.unique("price_class").select(
        "price_class",
        "model",
        "provider",
        col("speed").fill_null("standard"),
        col("price_factor").fill_null(1),
        requested_at="at",
    )
    return requests.drop(*PRICE_KEYS, "at"), price_classes


def _find_interval(prices: pl.DataFrame, value: pl.Expr, *boundary_columns: str) -> pl.Expr:
    boundaries = pl.concat(prices[name] for name in boundary_columns).drop_nulls().unique().sort()
    return pl.lit(boundaries).search_sorted(value, side="right")


def sum_usage(
    rows: pl.DataFrame, prices: pl.DataFrame, price_classes: pl.DataFrame, settings: pl.DataFrame
) -> pl.DataFrame:
    """Return a row of real and one of replayed tokens for each group of `rows` that share their rates."""
    prefixes = ("", "replayed_")
    tiers = (
        _find_interval(prices, col(name).cast(pl.Int64) - 1, "prompt_above").alias(f"{name}_tier")
        for name in ("context_tokens", "replayed_context_tokens")
    )
    changes = [
        (models, old, new)
        for models in settings["models"].drop_nulls().unique()
        for old, new in parse_model_changes(models)
    ]
    new_models = pl.DataFrame(changes, dict.fromkeys(("models", "model", "replayed_model"), pl.String), orient="row")
    groups = (
        rows.with_columns(group_id=pl.struct("scenario_id", "price_class", *tiers).hash())
        .group_by("group_id")
        .agg(
            col("scenario_id", "price_class").first(),
            col(prefix + name for prefix in prefixes for name in TOKEN_COLUMNS).sum(),
            col(f"{prefix}context_tokens" for prefix in prefixes).max(),
        )
        .join(price_classes, on="price_class")
        .join(settings.select("scenario_id", "models"), on="scenario_id")
        .join(new_models, on=["models", "model"], how="left")
        .with_columns(replayed_model=pl.coalesce("replayed_model", "model"))
    )
    return pl.concat(
        groups.select(
            *("scenario_id", "group_id", "provider", "speed", "price_factor", "requested_at"),
            *(col(prefix + name).alias(name) for name in ("model", "context_tokens", *TOKEN_COLUMNS)),
            is_actual=not prefix,
        )
        for prefix in prefixes
    )
