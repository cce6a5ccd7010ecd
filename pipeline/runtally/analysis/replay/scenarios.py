"""A scenario is one thread under one combination of settings: a row with `thread_id` and `SETTING_TYPES`."""

from typing import Any, NamedTuple

import polars as pl
from polars import col

SUMMARY_TOKENS = 8_000  # The output of a compaction.
MAX_RESTART_SHARE = 0.8  # No compaction takes place if the context would restart at this share of the threshold.


class Settings(NamedTuple):
    """A field that is None leaves that setting as it was."""

    compact_at: int | None = None
    cache_ttl: str | None = None  # `5m` or `1h`.
    max_result_tokens: int | None = None
    max_mcp_tokens: int | None = None
    max_bash_bytes: int | None = None
    models: str | None = None  # Lines of `OLD=NEW`, with the names as in the logs.


SETTING_TYPES: dict[str, Any] = dict.fromkeys(Settings._fields, pl.Int64) | {
    "cache_ttl": pl.String,
    "models": pl.String,
}


def select_settings(settings: Settings) -> list[pl.Expr]:
    return [pl.lit(value, SETTING_TYPES[name]).alias(name) for name, value in settings._asdict().items()]


def parse_model_changes(models: str) -> list[tuple[str, str]]:
    return [(old, new) for old, _, new in (line.partition("=") for line in models.splitlines())]


def can_change_thread() -> pl.Expr:
    return pl.any_horizontal(_get_effect_conditions().values()).fill_null(False)


def select_effective_settings() -> list[pl.Expr]:
    """Select the settings, with null for those that cannot change their thread. Equivalent scenarios become equal."""
    conditions = _get_effect_conditions()
    conditions["kept_tokens"] = conditions["compact_at"]
    return [pl.when(condition).then(name).alias(name) for name, condition in conditions.items()]


def _get_effect_conditions() -> dict[str, pl.Expr]:
    caps = ("max_result_tokens", "max_mcp_tokens", "max_bash_bytes")
    return {
        "compact_at": col("compact_at") < col("max_context_tokens"),
        "cache_ttl": ((col("cache_ttl") == "1h") & col("writes_5m")) | ((col("cache_ttl") == "5m") & col("writes_1h")),
        **{name: col(name) < col(f"observed_{name}") for name in caps},
        "models": col("models").is_not_null(),
    }
