"""Turn replayed context sizes and a cache TTL into token counts that can be priced."""

from datetime import timedelta

import polars as pl
from polars import col

from runtally.analysis.replay.scenarios import SUMMARY_TOKENS

TOKEN_COLUMNS = (
    "input_tokens",
    "output_tokens",
    "cache_creation_tokens",
    "cache_creation_1h_tokens",
    "cache_read_tokens",
    "web_searches",
)


def prepare_requests(requests: pl.DataFrame) -> pl.DataFrame:
    """Sort `requests` by thread and step, and add what every scenario of a thread needs to know about each."""
    is_first, write_tokens = col("thread_step") == 1, col("cache_creation_tokens")
    idle_time = col("at").diff()
    has_shrunk = ~is_first & (col("context_tokens") < col("context_tokens").shift())
    return (
        requests.lazy()
        .with_columns(
            col(*TOKEN_COLUMNS, "context_tokens", "carried_tokens", "missed_tokens").cast(pl.Float64),
            is_step=col("carried_tokens").is_not_null(),  # An advisor's tokens are in no thread.
        )
        .with_columns(col(*TOKEN_COLUMNS).fill_null(0), thread_step=pl.when("is_step").then("thread_step"))
        .sort("thread_id", "thread_step", nulls_last=True)
        .with_columns(
            cache_creation_1h_tokens=pl.min_horizontal("cache_creation_1h_tokens", write_tokens),
            starts_span=is_first | has_shrunk,
            opening_tokens=pl.when(is_first).then("context_tokens").forward_fill(),
            miss_share=(col("missed_tokens") / col("carried_tokens")).fill_nan(0).fill_null(0),
            is_long_ttl=pl.when(is_first | (write_tokens > 0)).then(col("cache_creation_1h_tokens") > 0).forward_fill(),
            # After such a pause, a one-hour cache entry is valid and a five-minute entry has expired.
            depends_on_ttl=(
                ~is_first
                & ~has_shrunk
                & idle_time.is_between(timedelta(minutes=5), timedelta(hours=1), closed="right")
                & (col("model") == col("model").shift())
            ).fill_null(False),
        )
        .with_columns(was_long_ttl=col("is_long_ttl").shift())
        .collect()
    )


def replay_usage(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `replayed_<column>` for `context_tokens` and each of `TOKEN_COLUMNS`.

    Each is the real value plus a difference, so that a request that no setting reaches is exactly unchanged.
    """
    ttl = pl.when("has_two_ttls").then("cache_ttl")
    input_tokens, write_tokens, read_tokens = (
        col("input_tokens"),
        col("cache_creation_tokens"),
        col("cache_read_tokens"),
    )
    carried_tokens = col("carried_tokens").fill_null(0)
    # A longer TTL can turn only cache writes into reads.
    rewritten_share = pl.min_horizontal("miss_share", (write_tokens / carried_tokens).fill_nan(0))
    miss_share = (
        pl.when("depends_on_ttl", ttl == "1h", ~col("was_long_ttl"))
        .then(col("miss_share") - rewritten_share)
        .when("depends_on_ttl", ttl == "5m", "was_long_ttl")
        .then(1)
        .otherwise("miss_share")
    )
    kept_tokens = pl.when(col("compacted_tokens").is_not_null()).then("kept_tokens").otherwise(0)
    uncarried_tokens = col("cut_tokens") - col("capped_tokens") + kept_tokens
    read_change = carried_tokens * (col("miss_share") - col("new_share")) - uncarried_tokens * (1 - col("new_share"))
    uncached_tokens = input_tokens + write_tokens
    uncached_change = -col("cut_tokens") - col("read_change")
    # Fewer uncached tokens reduce input and writes alike. Additional ones are written.
    uncached_factor = (1 + (uncached_change.clip(upper_bound=0) / uncached_tokens).fill_nan(0)).clip(0)
    long_share = (
        pl.when(ttl.is_not_null())
        .then((ttl == "1h").cast(pl.Float64))
        .when(write_tokens > 0)
        .then(col("cache_creation_1h_tokens") / write_tokens)
        .otherwise(col("is_long_ttl").fill_null(False).cast(pl.Float64))
    )
    return (
        rows.lazy()
        .with_columns(new_share=miss_share)
        .with_columns(
            read_change=read_change.clip(-read_tokens, (uncached_tokens - col("cut_tokens")).clip(-read_tokens))
        )
        .with_columns(
            replayed_context_tokens=col("context_tokens") - col("cut_tokens"),
            replayed_input_tokens=input_tokens * uncached_factor,
            replayed_output_tokens="output_tokens",
            replayed_cache_creation_tokens=write_tokens * uncached_factor + uncached_change.clip(0),
            replayed_cache_read_tokens=read_tokens + col("read_change"),
            replayed_web_searches="web_searches",
        )
        .with_columns(replayed_cache_creation_1h_tokens=(long_share * col("replayed_cache_creation_tokens")).round(6))
        .collect()
    )


def list_compactions(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the usage of the added compactions, as requests that had no real tokens."""
    replayed_tokens = {"cache_read_tokens": col("compacted_tokens"), "output_tokens": pl.lit(float(SUMMARY_TOKENS))}
    return rows.drop_nulls("compacted_tokens").with_columns(
        *(pl.lit(0.0).alias(name) for name in TOKEN_COLUMNS),
        *(replayed_tokens.get(name, pl.lit(0.0)).alias(f"replayed_{name}") for name in TOKEN_COLUMNS),
        replayed_context_tokens="compacted_tokens",
    )
