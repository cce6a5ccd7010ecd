"""The detail of a session: its description, totals, context size over time, and tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from zoneinfo import ZoneInfo

import polars as pl
from polars import col

from runtally.concurrency import map_in_threads
from runtally.formatting import format_local_time
from runtally.metrics.kpi_table import Figure
from runtally.metrics.population_reader import PopulationReader
from runtally.report.model import Card, ContextPoint, SessionDetail
from runtally.report.session_tables import MAX_EVENTS, Row, build_session_tables
from runtally.text import format_count

MAX_POINTS = 120
_ENDING_PHRASES = {
    "api_error": "ended in an API error",
    "unanswered_call": "ends in a call without a result",
    "denied_call": "ends in a denied call",
}
_QUERIES = ("models", "threads", "tools", "results", "context", "compactions", "items")  # In `session_detail/`.


def select_disclosable_sessions(reader: PopulationReader, session_ids: Iterable[str]) -> list[str]:
    """Return the distinct `session_ids`. A detail covers a whole session, so in isolation that must match whole."""
    distinct_ids = list(dict.fromkeys(session_ids))
    if not reader.scope.isolation:
        return distinct_ids
    exclusive_ids = set(reader.run_query("isolation/exclusive_sessions")["session_id"])
    return [id for id in distinct_ids if id in exclusive_ids]


def build_session_details(reader: PopulationReader, session_ids: Sequence[str]) -> list[SessionDetail]:
    """Return details in descending order of cost."""
    sessions = reader.query_sessions("sessions", session_ids)
    if sessions.is_empty():
        return []
    frames = map_in_threads(lambda query: reader.query_sessions(query, session_ids), _QUERIES)
    frames["context"] = downsample_context(frames["context"], frames["compactions"], MAX_POINTS)
    rows_by_session: dict[str, dict[str, list[Row]]] = defaultdict(lambda: {query: [] for query in _QUERIES})
    for query, frame in frames.items():
        for row in frame.iter_rows(named=True):
            rows_by_session[row["session_id"]][query].append(row)
    return [
        _build_session_detail(session, rows_by_session[session["session_id"]], reader.scope.zone)
        for session in sessions.sort("cost_usd", "session_id", descending=True, nulls_last=True).iter_rows(named=True)
    ]


def downsample_context(requests: pl.DataFrame, compactions: pl.DataFrame, max_points: int) -> pl.DataFrame:
    """Keep evenly spaced `requests`, the costliest cache misses, the peak, and the two around each compaction."""
    compaction_times = compactions.select("session_id", "at", compacted_at="at")
    requests = requests.drop_nulls("at").join_asof(compaction_times, on="at", by="session_id", check_sortedness=False)
    follows_compaction = (
        col("compacted_at").ne_missing(col("compacted_at").shift()).over("session_id")
        & col("compacted_at").is_not_null()
    )
    is_costliest = col("usd").fill_null(0).rank("ordinal", descending=True).over("session_id") <= MAX_EVENTS
    requests = requests.with_columns(
        follows_compaction=follows_compaction, is_miss=col("is_miss").fill_null(False) & is_costliest
    )
    is_sampled = (pl.int_range(pl.len()).reverse() % (pl.len() // max_points + 1) == 0).over("session_id")
    is_peak = col("context_tokens") == col("context_tokens").max().over("session_id")
    precedes_compaction = col("follows_compaction").shift(-1).over("session_id")
    event = pl.when("follows_compaction").then(pl.lit("compaction")).when("is_miss").then(pl.lit("miss"))
    is_kept = is_sampled | is_peak | col("is_miss") | col("follows_compaction") | precedes_compaction
    return requests.filter(is_kept).with_columns(event=event.otherwise(pl.lit("")))


def _build_session_detail(session: Row, rows_by_query: dict[str, list[Row]], zone: ZoneInfo) -> SessionDetail:
    return SessionDetail(
        session_id=session["session_id"],
        about=_describe_session(session, zone),
        cards=(
            Card("Cost", Figure(session["cost_usd"], "usd", session["cost_is_partial"])),
            Card("Tokens", Figure(session["total_tokens"], "tokens", session["output_is_partial"])),
            Card("Requests", Figure(session["turns"], "", bool(session["turns_are_partial"]))),
            Card("Tool calls", Figure(session["tool_calls"], "", bool(session["tool_calls_are_partial"]))),
            Card("Active time", Figure(session["active_ms"], "milliseconds")),
            Card("Cold start", Figure(session["cold_start_context_total"], "tokens")),
        ),
        context=tuple(ContextPoint(row["at"], row["context_tokens"], row["event"]) for row in rows_by_query["context"]),
        tables=tuple(table for table in build_session_tables(session, rows_by_query, zone) if table.rows),
    )


def _describe_session(session: Row, zone: ZoneInfo) -> str:
    branch_suffix = f" on {session['git_branch']}" if session["git_branch"] else ""
    error_suffix = f" ({session['final_error']})" if session["final_error"] else ""
    phrases = [
        session["task"] and f"Task {session['task']}",
        session["repository"] and session["repository"] + branch_suffix,
        f"{format_local_time(session['started_at'], zone)} to {format_local_time(session['ended_at'], zone)}",
        " ".join(filter(None, [session["surface"], session["claude_code_version"]])),
        session["person"] or session["machine"],
        session["outcome"] and f"outcome {session['outcome']}",
        session["ending"] and _ENDING_PHRASES[session["ending"]] + error_suffix,
        session["subagents_missing"] and f"{format_count(session['subagents_missing'], 'subagent')} without a record",
        session["source"] == "run_record" and "known only from a run record",
    ]
    return " · ".join(filter(None, phrases))
