"""Infer from each owner's latest sessions which settings are in force, so that the plan holds only what is to gain."""

import polars as pl
from polars import col

from runtally.analysis.context import ARCHIVE_AGE, AnalysisContext
from runtally.analysis.replay.replayer import Replayer

GROUP = ("owner_id", "is_sidechain")  # Main threads and subagents have separate settings.
_RECENT_SESSIONS = 3
_MAX_OVERSHOOT = 1.15  # A context can exceed the threshold by this factor before it is compacted.
_MIN_AFFECTED_SHARE = 0.01  # A setting affects a thread if it changes this share of its cost.
_MAX_CHANCE = 0.02  # Below this probability, a run of unaffected sessions shows that something changed.


def add_current_settings(context: AnalysisContext, replayer: Replayer) -> pl.DataFrame:
    """Return the threads, without those of retired tasks, and with these columns for their `GROUP`.

    `current_ttl` and `current_model` are null if the group has been inactive for `ARCHIVE_AGE`. `new_model` is the
    cheaper one. `has_current_threshold` is false for sessions from before the compaction threshold was lowered.
    """
    session_end = col("session_end")
    owned_threads = replayer.threads.lazy().with_columns(
        owner_id=pl.struct("agent", "owner", "is_task").hash(),
        session_end=col("last_at").max().over("agent", "session"),
    )
    if context.newest_at:
        is_retired = session_end.max().over("owner_id") < context.newest_at - ARCHIVE_AGE
        owned_threads = owned_threads.filter(~(col("is_task") & is_retired.fill_null(False)))
    compaction_points = context.measurements.reader.run_query("replay/compaction_points").lazy()
    # The price row that has no end is the model's current one.
    cheaper_models = replayer.prices.lazy().filter(col("valid_until").is_null()).drop_nulls("cheaper_model")
    last_compacted_at = session_end.filter(col("compaction_tokens").is_not_null()).max().over("owner_id")
    threshold = col("compaction_tokens").filter(session_end == col("last_compacted_at")).max().over("owner_id")
    is_above = (col("max_context_tokens") > _MAX_OVERSHOOT * col("threshold")).fill_null(False)
    threads = (
        owned_threads.join(compaction_points, on=["agent", "session"], how="left")
        .join(
            cheaper_models.unique(["model", "provider"]).select("model", "provider", "cheaper_model"),
            on=["model", "provider"],
            how="left",
            nulls_equal=True,
        )
        .with_columns(
            later_count=session_end.rank("dense", descending=True).over(GROUP) - 1,
            last_compacted_at=last_compacted_at,
        )
        .with_columns(threshold=threshold, session_count=col("later_count").max().over(GROUP) + 1)
        .with_columns(last_above_at=session_end.filter(is_above).max().over("owner_id"))
        .with_columns(
            has_current_threshold=(
                (col("last_above_at") >= col("last_compacted_at")) | (session_end > col("last_above_at"))
            ).fill_null(True)
        )
        .collect()
    )
    active_threads = threads.filter(session_end.max().over(GROUP) >= session_end.max().over("agent") - ARCHIVE_AGE)
    ttls = (
        active_threads.filter(col("writes_5m") | col("writes_1h"))
        .group_by(GROUP)
        .agg(col("writes_1h").sort_by("last_at", "writes_1h").last())
        .select(*GROUP, current_ttl=pl.when("writes_1h").then(pl.lit("1h")).otherwise(pl.lit("5m")))
    )
    return threads.join(ttls, on=GROUP, how="left").join(_find_current_models(active_threads), on=GROUP, how="left")


def _find_current_models(threads: pl.DataFrame) -> pl.DataFrame:
    """Take the costliest model of the recent sessions, or its cheaper one if the latest session has moved to that."""
    is_latest = col("later_count") == 0
    models = (
        threads.filter(col("later_count") < _RECENT_SESSIONS)
        .group_by(*GROUP, "model")
        .agg(col("cheaper_model").max(), col("cost_usd").sum(), latest_usd=col("cost_usd").filter(is_latest).sum())
        .sort("cost_usd", "model")
    )
    latest_model = col("model").sort_by("latest_usd", maintain_order=True).last()
    is_successor = col("model") == col("cheaper_model").last()
    is_current = (
        pl.when(latest_model == col("cheaper_model").last())
        .then(is_successor)
        .otherwise(col("model") == col("model").last())
    )
    return models.filter(is_current.over(GROUP)).select(*GROUP, current_model="model", new_model="cheaper_model")


def drop_ineffective_values(scenarios: pl.DataFrame) -> pl.DataFrame:
    """Drop a value for a group if it affected a share of its sessions, and then none of too many in a row."""
    keys = (*GROUP, "setting_index", "value")
    share = col("affected_count") / (col("session_count") - col("later_count") + 1)
    ineffective_values = (
        scenarios.filter(col("saving_usd") > _MIN_AFFECTED_SHARE * col("cost_usd"))
        .group_by(keys)
        .agg(col("session_count").first(), col("later_count").min(), affected_count=col("later_count").n_unique())
        .filter((1 - share).pow("later_count") < _MAX_CHANCE)
    )
    return scenarios.join(ineffective_values, on=keys, how="anti")
