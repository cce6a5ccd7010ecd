"""Detect what makes totals incomplete: unread inputs, invalid lines, missing subagents and missing prices."""

from collections.abc import Iterator
from datetime import date
from pathlib import PurePath
from typing import NamedTuple

import polars as pl
from polars import col

from runtally.analysis.context import AnalysisContext
from runtally.analysis.findings.finding import Detection


class InputProblems(Detection, frozen=True, kw_only=True):
    """`path`, `line` and `reason` describe one example."""

    count: int
    path: str
    line: int | None = None
    reason: str


class UnreadableInputs(InputProblems, frozen=True):
    """Inputs that could not be opened."""


class TruncatedFiles(InputProblems, frozen=True):
    """Files that were not read to their end."""


class InvalidLines(InputProblems, frozen=True):
    """Lines that were rejected."""


class MissingSubagents(Detection, frozen=True, kw_only=True):
    period_start: date
    missing_count: int
    launched_count: int


class UnpricedModel(NamedTuple):
    model: str | None
    provider: str | None
    speed: str | None  # None for the standard one.


class UnpricedRequests(Detection, frozen=True, kw_only=True):
    period_start: date
    request_count: int
    summary_count: int
    models: tuple[UnpricedModel, ...]


def find_unread_inputs(context: AnalysisContext) -> Iterator[InputProblems]:
    if problems := context.load_result.unreadable:
        path, reason = problems[0]
        yield UnreadableInputs(
            subject=PurePath(path).name,
            key=("unreadable",),
            since=context.report_day,
            is_alarm=True,
            magnitude=len(problems),
            count=len(problems),
            path=path,
            reason=reason,
        )
    if len(lines := context.recent_invalid_lines.filter("is_truncation")):
        yield TruncatedFiles(
            subject=PurePath(lines["path"][0]).name,
            key=("truncated",),
            since=context.to_local_day(lines["at"][-1]),
            sessions=tuple(lines["session"].drop_nulls().head(3)),
            is_alarm=True,
            magnitude=len(lines),
            count=len(lines),
            path=lines["path"][0],
            reason=lines["reason"][0],
        )


def find_invalid_lines(context: AnalysisContext) -> Iterator[InvalidLines]:
    if len(lines := context.recent_invalid_lines.filter(~col("is_truncation"))):
        yield InvalidLines(
            subject="inputs",
            key=(),
            since=context.to_local_day(lines["at"][-1]),
            count=len(lines),
            path=lines["path"][0],
            line=lines["line"][0],
            reason=lines["reason"][0],
        )


def select_recent_subagents(context: AnalysisContext) -> pl.DataFrame:
    return context.measurements.get_population("subagents").filter(col("at") >= context.recent_since)


def select_unpriced_spend(context: AnalysisContext) -> pl.DataFrame:
    return context.measurements.get_population("spend").filter(
        col("at") >= context.recent_since, col("cost_usd").is_null(), col("total_tokens").is_not_null()
    )


def find_missing_subagents(context: AnalysisContext) -> Iterator[MissingSubagents]:
    launched = select_recent_subagents(context)
    if len(missing := launched.filter(~col("has_record")).sort("at", "session")):
        yield MissingSubagents(
            subject="subagents",
            key=(),
            since=missing["day"][0],
            sessions=tuple(missing["session"].reverse().unique(maintain_order=True).head(3)),
            period_start=context.recent_since_day,
            missing_count=len(missing),
            launched_count=len(launched),
        )


def find_unpriced_requests(context: AnalysisContext) -> Iterator[UnpricedRequests]:
    if len(unpriced := select_unpriced_spend(context)):
        yield UnpricedRequests(
            subject="prices",
            key=(),
            since=unpriced.select(col("day").min()).item(),
            period_start=context.recent_since_day,
            request_count=int(unpriced.filter(is_summary=False)["weight"].sum()),
            summary_count=int(unpriced["is_summary"].sum()),
            models=rank_unpriced_models(unpriced),
        )


def rank_unpriced_models(requests: pl.DataFrame) -> tuple[UnpricedModel, ...]:
    """Return the distinct models of `requests`, the most used first."""
    speed = pl.when(col("speed") != "standard").then("speed")
    counts = requests.group_by("model", "provider", speed).agg(col("member_count").sum())
    ranked = counts.sort(-col("member_count"), "model", "provider", "speed", nulls_last=[True, True, False, False])
    return tuple(map(UnpricedModel._make, ranked.select(UnpricedModel._fields).rows()))
