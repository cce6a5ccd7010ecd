"""The tables of a session's detail: cost by cause, model, thread and tool, tool results, and context events."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

from runtally.formatting import format_local_time
from runtally.metrics.kpi_table import Figure
from runtally.metrics.usage_metrics import COST_CAUSES
from runtally.report.item_text import KIND_LABELS
from runtally.report.model import Cell, Table
from runtally.report.tables import build_table

type Row = dict[str, Any]

MAX_EVENTS = 12  # Per session, for cache misses and for compactions.
_MAX_BREAKDOWN_ROWS = 8
_MAX_ITEM_ROWS = 12


def build_session_tables(session: Row, rows_by_query: Mapping[str, Sequence[Row]], zone: ZoneInfo) -> Iterator[Table]:
    yield _build_cause_table(session)
    yield _build_breakdown_table("Model", "Requests", rows_by_query["models"])
    if len(rows_by_query["threads"]) > 1:
        yield _build_breakdown_table("Thread", "Requests", rows_by_query["threads"])
    yield _build_breakdown_table("Tool", "Calls", rows_by_query["tools"])
    yield _build_tool_result_table(rows_by_query["results"], zone)
    yield _build_item_table(rows_by_query["items"])
    yield _build_event_table(rows_by_query["context"], rows_by_query["compactions"], zone)


def _build_cause_table(session: Row) -> Table:
    costs = sorted(((session[f"{cause}_usd"] or 0, label) for cause, label in COST_CAUSES.items()), reverse=True)
    return build_table(
        "By cause",
        ["Cause", "Cost", "Share"],
        ([label, Figure(usd, "usd"), Figure(usd / session["cost_usd"], "ratio")] for usd, label in costs if usd > 0),
    )


def _build_breakdown_table(heading: str, count_heading: str, segments: Sequence[Row]) -> Table:
    rows = (
        [segment["name"], Figure(segment["usd"], "usd", segment["is_lower_bound"]), Figure(segment["count"])]
        for segment in segments
    )
    return build_table(f"By {heading.lower()}", [heading, "Cost", count_heading], rows, max_rows=_MAX_BREAKDOWN_ROWS)


def _build_tool_result_table(results: Sequence[Row], zone: ZoneInfo) -> Table:
    rows = (
        [
            result["tool_name"] or "unknown",
            Figure(result["cost_usd"], "usd"),
            Figure(result["result_tokens"], "tokens"),
            format_local_time(result["called_at"], zone),
        ]
        for result in results
    )
    return build_table("The five costliest tool results", ["Tool", "Cost", "Tokens", "Called"], rows)


def _build_item_table(items: Sequence[Row]) -> Table:
    rows: Iterator[list[Cell]] = (
        [
            f"{KIND_LABELS[item['kind']]} {item['name']}",
            Figure(item["cost_usd"], "usd", item["cost_is_partial"]),
            Figure(item["token_count"], "tokens"),
            Figure(item["use_count"]),
        ]
        for item in items
    )
    return build_table("Carried in the context", ["Item", "Cost", "Tokens", "Uses"], rows, max_rows=_MAX_ITEM_ROWS)


def _build_event_table(requests: Sequence[Row], compactions: Sequence[Row], zone: ZoneInfo) -> Table:
    events = [
        (row["at"], f"Cache miss ({row['reason'].replace('_', ' ')})", row["usd"], row["context_tokens"])
        for row in requests
        if row["is_miss"]
    ]
    events += [
        (row["at"], f"Compaction ({row['compaction_trigger'] or 'unknown'})", None, row["tokens_before"])
        for row in compactions[:MAX_EVENTS]
    ]
    rows: Iterator[list[Cell]] = (
        [label, Figure(usd, "usd"), Figure(tokens, "tokens"), format_local_time(timestamp, zone)]
        for timestamp, label, usd, tokens in sorted(events, key=lambda event: event[0])
    )
    return build_table("Compactions and the costliest cache misses", ["What", "Extra cost", "Context", "When"], rows)
