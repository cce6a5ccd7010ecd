"""Detect tools with a high recent error rate."""

from collections.abc import Iterator
from datetime import date

import polars as pl
from polars import col

from runtally.analysis.context import AnalysisContext
from runtally.analysis.findings.finding import Detection

MIN_CALLS, MIN_ERROR_RATE = 10, 0.2
_MAX_TOOLS = 3
CALL_COUNT, FAILURE_COUNT = col("member_count").sum(), (col("member_count") * col("has_failed")).sum()


class FailingTool(Detection, frozen=True, kw_only=True):
    period_start: date
    call_count: int  # Those that ran to a result.
    failure_count: int


def select_recent_calls(context: AnalysisContext) -> pl.DataFrame:
    """Return the rollups of the recent tool calls that ran to a result."""
    return context.recent_reader.get_population("tool_outcomes")


def find_failing_tools(context: AnalysisContext) -> Iterator[FailingTool]:
    tools = (
        select_recent_calls(context)
        .sort("last_at", "session", descending=True)
        .group_by("tool")
        .agg(
            call_count=CALL_COUNT,
            failure_count=FAILURE_COUNT,
            since=col("day").filter("has_failed").min(),
            sessions=col("session").filter("has_failed").unique(maintain_order=True).head(3),
        )
        .filter(col("call_count") >= MIN_CALLS, col("failure_count") >= MIN_ERROR_RATE * col("call_count"))
        .sort("failure_count", "tool", descending=True)
    )
    for tool, call_count, failure_count, since, sessions in tools.head(_MAX_TOOLS).rows():
        yield FailingTool(
            subject=tool or "unknown",
            key=(tool,),
            since=since,
            sessions=tuple(sessions),
            period_start=context.recent_since_day,
            call_count=call_count,
            failure_count=failure_count,
        )
