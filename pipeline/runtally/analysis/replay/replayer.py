"""Replay scenarios on the requests in the database, and price them with the macro `price_usage`."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl
from msgspec import Struct
from polars import col

from runtally.analysis.replay.contexts import replay_contexts
from runtally.analysis.replay.price_groups import PRICE_KEYS, classify_prices, sum_usage
from runtally.analysis.replay.scenarios import (
    SETTING_TYPES,
    can_change_thread,
    select_effective_settings,
)
from runtally.analysis.replay.usage import TOKEN_COLUMNS, list_compactions, prepare_requests, replay_usage
from runtally.metrics.measurements import Measurements
from runtally.version import __version__

KEPT_TOKENS, MIN_KEPT_TOKENS, MAX_KEPT_TOKENS = 25_000, 15_000, 45_000  # Above the opening context, after a compaction.
MIN_OWN_COMPACTIONS = 30  # From this count on, an agent's own compactions set the kept tokens.
_REREAD_TOKENS = 12_000  # The part of KEPT_TOKENS that is read again after the restart.
_MAX_BATCH_ROWS = 400_000  # Requests times scenarios. This bounds the memory.
_REQUEST_COLUMNS = (
    "at",
    "thread_id",
    "thread_step",
    "context_tokens",
    "carried_tokens",
    "missed_tokens",
    "has_two_ttls",
    "has_rates",
    *TOKEN_COLUMNS,
    *PRICE_KEYS,
)
RESULT_SCHEMA = pl.Schema({"scenario_id": pl.UInt64, "saving_usd": pl.Float64, "compaction_count": pl.Int64})


class Outcome(Struct, frozen=True):
    saving_usd: float  # Net. It is negative if the settings cost more.
    saving_low_usd: float
    saving_high_usd: float
    compaction_count: int  # The compactions added.


def sum_outcome(results: pl.DataFrame) -> Outcome:
    """Sum rows of `Replayer.replay_ranges`."""
    is_expected = col("case") == "expected"
    *savings, compaction_count = results.select(
        *(col("saving_usd").filter(col("case") == case).sum().alias(case) for case in ("expected", "less", "more")),
        col("compaction_count").filter(is_expected).sum(),
    ).row(0)
    return Outcome(savings[0], min(savings), max(savings), compaction_count)


class Replayer:
    """Replays whole threads, and counts the requests that are in the scope of `measurements`.

    A `scenario_id` is a hash of everything that a result depends on, so `known_results` of an earlier run stay valid
    until the prices change.
    """

    def __init__(self, measurements: Measurements, known_results: pl.DataFrame | None = None) -> None:
        self._measurements, self._reader = measurements, measurements.reader
        self.prices = self._reader.run_query("replay/prices")
        self.results = RESULT_SCHEMA.to_frame() if known_results is None else known_results
        self.used_ids = pl.Series("scenario_id", dtype=pl.UInt64)

    def add_prices(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add the `rows` of models that have no prices yet."""
        new_prices = pl.DataFrame(rows, self.prices.schema)
        new_prices = new_prices.join(self.prices, on=["model", "provider"], how="anti", nulls_equal=True)
        self.prices = pl.concat([self.prices, new_prices])

    @cached_property
    def threads(self) -> pl.DataFrame:
        """One row per thread that has priced requests in scope, with its dimensions and its latest model."""
        names = ("agent", "session", "task", "repository", "person", "machine")
        totals = col("member_count", "total_tokens", "cost_usd")
        threads = (
            self._measurements.get_population("requests")
            .lazy()
            .filter(col("cost_usd") > 0)
            .group_by("thread_id", "model", "provider", "is_advisor")
            .agg(col(*names).first(), col("is_sidechain").fill_null(False).any(), totals.sum(), col("last_at").max())
            .sort(~col("is_advisor"), "last_at", "cost_usd")
            .group_by("thread_id")
            .agg(col(*names, "model", "provider").last(), col("is_sidechain").any(), totals.sum(), col("last_at").max())
            .with_columns(col(*names, "model", "provider").cast(pl.String))
            .collect()
        )
        limits = ("max_result_tokens", "max_mcp_tokens", "max_bash_bytes")
        stored_threads = self._reader.run_query("replay/threads").rename({name: f"observed_{name}" for name in limits})
        return threads.join(stored_threads, on="thread_id").with_columns(
            checksum=pl.struct(
                "thread_id", "checksum", "member_count", "total_tokens", "last_at", version=pl.lit(__version__)
            ).hash(),
            owner=pl.coalesce("task", "person", "machine", pl.lit("unknown")),  # Whoever has settings of their own.
            is_task=col("task").is_not_null(),
            workload=pl.coalesce("task", "repository", pl.lit("unknown")),
            kept_tokens=col("agent").replace_strict(self.own_kept_tokens, default=KEPT_TOKENS, return_dtype=pl.Int64),
        )

    @cached_property
    def own_kept_tokens(self) -> dict[str, int]:
        """The kept tokens of the agents that have enough real compactions. Rounding keeps results reusable."""
        restarts = self._reader.run_query("replay/restarts").filter(col("compaction_count") >= MIN_OWN_COMPACTIONS)
        kept_tokens = ((col("restart_tokens") + _REREAD_TOKENS) / 5000).round().cast(pl.Int64) * 5000
        return dict(restarts.select("agent", kept_tokens).iter_rows())

    def replay_ranges(self, scenarios: pl.DataFrame) -> pl.DataFrame:
        """Replay each of `scenarios` with its `kept_tokens` and both ends of their range, which `case` tells apart."""
        cases = pl.DataFrame(
            {"case": ["expected", "less", "more"], "case_tokens": [KEPT_TOKENS, MIN_KEPT_TOKENS, MAX_KEPT_TOKENS]}
        )
        kept_tokens = col("kept_tokens") * col("case_tokens") // KEPT_TOKENS
        return self.replay_scenarios(scenarios.join(cases, how="cross").with_columns(kept_tokens=kept_tokens))

    def replay_scenarios(self, scenarios: pl.DataFrame) -> pl.DataFrame:
        """Add `saving_usd` and `compaction_count` to `scenarios`, which are rows of `threads` with settings."""
        settings = select_effective_settings()
        scenario_id = pl.when(can_change_thread()).then(pl.struct("checksum", *settings).hash())
        effective = scenarios.select("thread_id", "member_count", *settings, scenario_id=scenario_id)
        used = effective.drop_nulls("scenario_id")
        self.used_ids.append(used["scenario_id"])
        pending = used.join(self.results, on="scenario_id", how="anti").unique("scenario_id").sort("thread_id")
        batch_index = col("member_count").cum_sum() // _MAX_BATCH_ROWS
        for batch in pending.with_columns(batch_index=batch_index).partition_by("batch_index"):
            self.results = pl.concat([self.results, self._replay_batch(batch)])
        return (
            scenarios.with_columns(effective["scenario_id"])
            .join(self.results, on="scenario_id", how="left", maintain_order="left")
            .with_columns(col("saving_usd", "compaction_count").fill_null(0))
        )

    def _replay_batch(self, scenarios: pl.DataFrame) -> pl.DataFrame:
        tables = {"replayed_threads": scenarios.select(col("thread_id").unique())}
        first_at = self.threads.join(tables["replayed_threads"], on="thread_id", how="semi")["first_at"].min()
        requests = self._reader.flag_members("replay/requests", _REQUEST_COLUMNS, tables, first_at=first_at)
        requests, price_classes = classify_prices(prepare_requests(requests), self.prices)
        settings = scenarios.select("scenario_id", "thread_id", "kept_tokens", *SETTING_TYPES)
        rows = settings.with_columns(has_model_change=col("models").is_not_null()).drop("models")
        rows = rows.join(requests, on="thread_id", maintain_order="left_right")
        rows = rows.join(
            self._compute_capped_tokens(settings, tables),
            on=["scenario_id", "thread_step"],
            how="left",
            maintain_order="left",
        ).with_columns(col("capped_tokens").fill_null(0))
        rows = replay_usage(replay_contexts(rows)).filter("is_in_scope", "has_rates")
        compactions = list_compactions(rows)
        is_changed = pl.any_horizontal(col(name) != col(f"replayed_{name}") for name in TOKEN_COLUMNS)
        rows = rows.filter(is_changed | col("has_model_change"))
        usage = sum_usage(pl.concat([rows, compactions]), self.prices, price_classes, settings)
        savings = self._reader.run_query(
            "replay/savings", tables={"replayed_usage": usage, "replay_prices": self.prices}
        )
        return (
            settings.join(savings, on="scenario_id", how="left")
            .join(compactions.group_by("scenario_id").len("compaction_count"), on="scenario_id", how="left")
            .select(col(name).fill_null(0).cast(data_type) for name, data_type in RESULT_SCHEMA.items())
        )

    def _compute_capped_tokens(self, settings: pl.DataFrame, tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
        """Return the tokens that the caps remove from what each step adds. They are whole, so that sums are exact."""
        min_tokens, min_bytes = settings.select(
            pl.min_horizontal("max_result_tokens", "max_mcp_tokens").min(), col("max_bash_bytes").min()
        ).row(0)
        if min_tokens is None and min_bytes is None:
            return settings.clear().select("scenario_id", thread_step=pl.lit(0, pl.Int64), capped_tokens=0.0)
        results = self._reader.run_query("replay/results", tables=tables, min_tokens=min_tokens, min_bytes=min_bytes)
        tokens = col("result_tokens")
        allowed_tokens = pl.min_horizontal(
            tokens,
            "max_result_tokens",
            pl.when("is_mcp").then("max_mcp_tokens"),
            pl.when("is_bash").then(tokens * col("max_bash_bytes") / col("result_bytes")),
        )
        return (
            settings.join(results, on="thread_id")
            .group_by("scenario_id", "thread_step")
            .agg(capped_tokens=(tokens - allowed_tokens).sum().round())
        )
