"""Choose the settings that are worth changing, by replaying each candidate alone."""

import polars as pl
from polars import col

from runtally.analysis.agent_settings import AGENT_SETTINGS, SHARED_INDEXES
from runtally.analysis.context import AnalysisContext
from runtally.analysis.current_settings import GROUP, add_current_settings, drop_ineffective_values
from runtally.analysis.replay.replayer import KEPT_TOKENS, MAX_KEPT_TOKENS, Replayer
from runtally.analysis.replay.scenarios import SETTING_TYPES, can_change_thread

_MIN_SHARE_OF_BEST = 0.9  # A milder value is preferred if it saves this share of the best one's saving.
_MIN_SHARE_OF_COST = 0.02  # Of the cost of the threads that it changes, what a cache TTL or a model must save an owner.
_CANDIDATE_SCHEMA = {"setting_index": pl.Int64, "agent": pl.String, "role": pl.String, "rank": pl.Int64} | SETTING_TYPES
# What a scenario keeps of its thread. A year of a large team has a million scenarios.
_THREAD_COLUMNS = (
    *("thread_id", "checksum", "member_count", "cost_usd", "last_at", "kept_tokens", "max_context_tokens"),
    *("writes_5m", "writes_1h", "^observed_.*$", "later_count", "session_count", "is_task", *GROUP),
    *("session", "owner", "workload", "model", "current_model"),
)


def replay_candidates(context: AnalysisContext, replayer: Replayer) -> pl.DataFrame:
    """Return a scenario for each candidate value and each thread that it applies to, with its low-end saving."""
    scenarios = _list_candidates(add_current_settings(context, replayer))
    low_end = replayer.replay_scenarios(scenarios.with_columns(col("kept_tokens") * MAX_KEPT_TOKENS // KEPT_TOKENS))
    scenarios = scenarios.with_columns(low_end["saving_usd"])
    # A new model also reaches the threads on cheaper ones. What it would save on a model given up is not to gain.
    is_outdated = col("models").is_not_null() & (col("model") != col("current_model")) & (col("saving_usd") > 0)
    return drop_ineffective_values(scenarios.filter(~is_outdated))


def choose_recommendations(scenarios: pl.DataFrame) -> pl.DataFrame:
    """Keep the recommended values, and a threshold's milder ones, which have a lower `rank`."""
    is_shared = col("setting_index").is_in(SHARED_INDEXES)
    keys = ("setting_index", "owner_id", "value")
    is_nearly_best = col("total_usd") >= _MIN_SHARE_OF_BEST * col("total_usd").max()
    chosen = (
        scenarios.lazy()
        .group_by(keys)
        .agg(col("saving_usd", "cost_usd").sum(), col("rank").first())
        .with_columns(total_usd=col("saving_usd").sum().over("setting_index", "value"))
        .filter(
            pl.when(is_shared)
            .then(col("rank") <= col("rank").filter(is_nearly_best).min().over("setting_index"))
            .otherwise(col("saving_usd") >= _MIN_SHARE_OF_COST * col("cost_usd"))
        )
    )
    return scenarios.lazy().join(chosen, on=keys, how="semi").collect()


def _list_candidates(threads: pl.DataFrame) -> pl.DataFrame:
    """Return a scenario for each thread and each candidate value that can change it."""
    rows = [
        {"setting_index": index, "agent": setting.agent, "role": setting.role, "rank": rank, setting.field: value}
        for index, setting in enumerate(AGENT_SETTINGS)
        for rank, value in enumerate(setting.values or [""])
    ]
    is_subagent, role = col("is_sidechain"), col("role")
    is_reached = (
        (role == "any")
        | ((role == "subagent") & is_subagent)
        | (~is_subagent & ((role == "main") | ((role == "task") & col("is_task"))))
    )
    current_since = col("session_end").filter(col("model") == col("current_model")).min().over(GROUP)
    model_change = pl.when(col("session_end") >= current_since, col("model") != col("new_model")).then(
        pl.format("{}={}", "model", "new_model")
    )
    value = pl.when(col("models").is_not_null()).then(pl.format("{}={}", "current_model", "new_model"))
    return (
        threads.lazy()
        .with_columns(model_change=model_change)
        .join(pl.LazyFrame(rows, _CANDIDATE_SCHEMA), on="agent")
        .filter(is_reached)
        .with_columns(
            compact_at=pl.when("has_current_threshold").then("compact_at"),
            cache_ttl=pl.when(col("cache_ttl") != col("current_ttl")).then("cache_ttl"),
            models=pl.when(col("models").is_not_null()).then("model_change"),
        )
        .filter(can_change_thread())
        .with_columns(value=pl.coalesce(value, col(*SETTING_TYPES).cast(pl.String)))
        .select(*_THREAD_COLUMNS, *SETTING_TYPES, "setting_index", "rank", "value")
        .collect()
    )
