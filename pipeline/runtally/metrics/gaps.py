"""Gaps: work that is known to be missing from the requests. The affected figures are lower bounds in its segments."""

import polars as pl
from polars import col

# The kind of gap that a change of an agent's format causes. If the flags in `sessions` cannot mark the per-session
# metrics, it also has the figures `sessions` and `session_tool_calls`.
SCHEMA_DRIFT = "schema_drift"
STALE_LAKE = "stale_lake"  # Whole sessions are missing, so it also shortens the totals over sessions.
USAGE_FIGURES = ["requests", "input", "output", "cache_creation", "cache_read", "thinking", "tokens", "cost", "rest"]
_ALL_FIGURES = [*USAGE_FIGURES, "tool_calls"]
# The figures that each kind of gap affects, unless its row has a non-null `figures`.
FIGURES_BY_GAP_KIND = {
    "missing_subagent": [*_ALL_FIGURES, "subagents"],
    "cut_file": _ALL_FIGURES,
    "lost_response": _ALL_FIGURES,
    "merged_responses": USAGE_FIGURES,
    "no_log": _ALL_FIGURES,
    "missed_run": _ALL_FIGURES,
    "unreadable_input": _ALL_FIGURES,
    STALE_LAKE: [*_ALL_FIGURES, "sessions", "session_tool_calls", "session_count"],
}


def combine_gaps(session_gaps: pl.DataFrame, missed_runs: pl.DataFrame, unreadable_input_count: int) -> pl.DataFrame:
    """Return one row per gap, with its dimensions and a list of `figures`."""
    input_gaps = pl.DataFrame({"kind": ["unreadable_input"] * unreadable_input_count}, {"kind": pl.String})
    gaps = pl.concat(
        [session_gaps, missed_runs.with_columns(kind=pl.lit("missed_run")), input_gaps], how="diagonal_relaxed"
    )
    default_figures = col("kind").replace_strict(FIGURES_BY_GAP_KIND, default=None, return_dtype=pl.List(pl.String))
    figures = pl.coalesce("figures", default_figures)
    # The `spend_` figures include summaries, so a session that has a summary instead of a log does not shorten them.
    with_spend_figures = figures.list.concat(figures.list.eval("spend_" + pl.element()))
    return gaps.with_columns(figures=pl.when(kind="no_log").then(figures).otherwise(with_spend_figures))
