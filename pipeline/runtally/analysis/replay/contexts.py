"""Compute the size of each request's context under a compaction threshold and caps on tool results."""

from bisect import bisect_right

import polars as pl
from polars import col

from runtally.analysis.replay.scenarios import MAX_RESTART_SHARE


def replay_contexts(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `cut_tokens`, the real context that a request no longer has, and `compacted_tokens`.

    `rows` has each scenario's requests in order. `capped_tokens` is the part of a request's additions that a cap
    removes. `compacted_tokens` is the size of the context that a compaction before the request reads, or null.

    Between two real shrinks, or a shrink and a compaction, the replayed context differs by a constant `offset` from the
    running sum of the additions. So only those events are visited, and each compaction is found by bisection.
    """
    additions = (col("context_tokens") - col("carried_tokens") - col("capped_tokens")).clip(0).fill_null(0)
    rows = rows.with_columns(running_sum=additions.cum_sum())
    spans = (
        rows.with_row_index()
        .filter(col("starts_span") | ~col("is_step"))
        .select(
            "index",
            col("index").shift(-1, fill_value=len(rows)).alias("end"),
            is_first=(col("thread_step") == 1).fill_null(True),
            context_tokens=col("context_tokens").fill_null(0),
            threshold=pl.when(col("is_step")).then("compact_at"),
            restart_tokens=col("opening_tokens") + col("kept_tokens"),
        )
    )
    running_sums = _view_floats(rows["running_sum"])
    indexes: list[int] = []
    offsets: list[float | None] = []
    compacted_sizes: list[float | None] = []
    offset = 0.0
    for start, end, is_first, context_tokens, threshold, restart_tokens in spans.iter_rows():
        replayed_tokens = context_tokens if is_first else min(context_tokens, running_sums[start - 1] + offset)
        offset, compacted_tokens = replayed_tokens - running_sums[start], None
        can_compact = threshold and restart_tokens < MAX_RESTART_SHARE * threshold
        while True:
            indexes.append(start)
            offsets.append(offset)
            compacted_sizes.append(compacted_tokens)
            if not can_compact or (start := bisect_right(running_sums, threshold - offset, start, end) + 1) >= end:
                break
            compacted_tokens = running_sums[start - 1] + offset
            offset = restart_tokens - running_sums[start - 1]

    def scatter_values(values: list[float | None]) -> pl.Series:
        return (
            pl.Series(dtype=pl.Float64)
            .extend_constant(None, len(rows))
            .scatter(indexes, pl.Series(values, dtype=pl.Float64))
        )

    replayed_context = col("running_sum") + scatter_values(offsets).forward_fill()
    return rows.with_columns(
        cut_tokens=pl.when("is_step").then(col("context_tokens") - replayed_context).otherwise(0),
        compacted_tokens=scatter_values(compacted_sizes),
    )


def _view_floats(series: pl.Series) -> memoryview[float]:
    """Return the values of a Float64 `series` without nulls, without converting each to a Python object."""
    array = series.rechunk().to_arrow()
    return memoryview(array.buffers()[1]).cast("B").cast("d")[array.offset :]
