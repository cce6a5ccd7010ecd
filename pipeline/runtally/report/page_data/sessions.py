"""The sessions that the page lists or links to, each with its cost by cause, model and tool."""

from collections.abc import Collection

import polars as pl
from polars import col

from runtally.concurrency import map_in_threads
from runtally.metrics.dimensions import PAGE_DIMENSIONS
from runtally.metrics.measurements import Measurements
from runtally.metrics.population_reader import to_local_time
from runtally.report.page_data.rollup import CAUSE_COLUMNS, DIMENSION_LABELS, build_bit_mask
from runtally.report.session_detail import (
    MAX_POINTS,
    downsample_context,
    select_disclosable_sessions,
)

MAX_SESSIONS = 20_000
_MAX_TOTAL_POINTS, _MIN_POINTS = 30_000, 10  # Of all timelines together, and of each.


def select_sessions(measurements: Measurements, linked_ids: Collection[str]) -> pl.DataFrame:
    """Return all sessions in descending order of cost. Those that began before the window only if they are linked.

    The page embeds those that are `is_embedded`: the costliest `MAX_SESSIONS`, the costliest of each repository and
    task, and `linked_ids`.
    """
    sessions, since = measurements.history.get_population("sessions"), measurements.scope.naive_since
    is_linked = col("session").is_in(list(linked_ids))
    is_listed = col("is_listed")
    is_costliest = pl.any_horizontal(
        pl.struct(name, "is_listed").is_first_distinct() for name in ("repository", "task")
    )
    return (
        sessions.drop_nulls("session")
        .with_columns(**{name: None for name in PAGE_DIMENSIONS if name not in sessions.columns})
        .with_columns(DIMENSION_LABELS, is_listed=(col("at") >= since).fill_null(False) if since else pl.lit(True))
        .filter(is_listed | is_linked)
        .sort("cost_usd", "session", descending=True, nulls_last=True)
        .with_columns(has_timeline=is_costliest & is_listed)
        .with_columns(is_embedded=(is_listed.cum_sum() <= MAX_SESSIONS) | col("has_timeline") | is_linked)
    )


def build_session_frames(
    measurements: Measurements, sessions: pl.DataFrame, detailed_ids: Collection[str]
) -> dict[str, pl.DataFrame]:
    """Return the page's tables about `sessions`. `detailed_ids` get a timeline too."""
    reader, zone = measurements.reader, measurements.scope.zone
    session_ids = select_disclosable_sessions(reader, sessions["session"])
    timeline_ids = select_disclosable_sessions(reader, [*sessions.filter("has_timeline")["session"], *detailed_ids])
    ids_by_query = dict.fromkeys(("causes", "models", "tools"), session_ids)
    ids_by_query |= dict.fromkeys(("context", "compactions"), timeline_ids)
    frames = map_in_threads(lambda query: reader.query_sessions(query, ids_by_query[query]), ids_by_query)
    max_points = min(max(_MAX_TOTAL_POINTS // max(len(timeline_ids), 1), _MIN_POINTS), MAX_POINTS)
    points = downsample_context(frames["context"], frames["compactions"], max_points)

    def select_breakdown(query: str, column: str) -> pl.DataFrame:
        short = col("is_lower_bound").cast(pl.Int8)
        rows = frames[query].sort("session_id", maintain_order=True)  # Equal neighbours compress well.
        return rows.select("usd", "count", session="session_id", short=short, **{column: "name"})

    return {
        "sessions": sessions.join(
            frames["causes"], left_on="session", right_on="session_id", how="left", maintain_order="left"
        ).select(
            "session",
            *PAGE_DIMENSIONS,
            *CAUSE_COLUMNS,
            "tool_calls",
            "active_ms",
            "cold_start_context_total",
            is_listed=col("is_listed").cast(pl.Int8),
            at=to_local_time("at", zone).dt.replace_time_zone(None),
            span_minutes=(col("ended_at").dt.truncate("1m") - col("at").dt.truncate("1m")).dt.total_minutes(),
            cost="cost_usd",
            tokens="total_tokens",
            requests="turns",
            short=build_bit_mask(
                map(col, ("cost_is_partial", "output_is_partial", "turns_are_partial", "tool_calls_are_partial"))
            ),
        ),
        "session_models": select_breakdown("models", "model"),
        "session_tools": select_breakdown("tools", "tool"),
        "timelines": points.sort("session_id", maintain_order=True).select(
            "context_tokens", "event", session="session_id"
        ),
    }
