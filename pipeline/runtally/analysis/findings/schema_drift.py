"""Detect changes of an agent's log format, from the gaps that they cause."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from polars import col

from runtally.analysis.context import AnalysisContext
from runtally.analysis.findings.finding import Detection
from runtally.metrics.gaps import SCHEMA_DRIFT
from runtally.metrics.version_drift import parse_release


class SchemaDrift(Detection, frozen=True, kw_only=True):
    """`subject` is the agent."""

    version: str | None  # The earliest affected version.
    session_count: int
    gaps: pl.DataFrame  # The `at`, `session` and `version` of each occurrence.
    figures: tuple[str, ...]  # The figures that are lower bounds.


class UnknownSchema(SchemaDrift, frozen=True, kw_only=True):
    record_type: str
    is_table: bool
    fields: tuple[str, ...]  # Empty if `record_type` itself is unknown.


class LostMeasure(SchemaDrift, frozen=True, kw_only=True):
    measure: str  # `usage` or `tool_calls`.


def find_schema_drift(context: AnalysisContext) -> Iterator[SchemaDrift]:
    """Yield all drift in scope, however old: its figures remain lower bounds. Only recent drift is an alarm."""
    if not len(drift := context.measurements.gaps.filter(kind=SCHEMA_DRIFT).sort("at", "session")):
        return
    # The key has no version, so that the agent's next release does not notify again.
    for key, gaps in sorted(drift.drop_nulls("record_type").group_by("agent", "record_type", "is_table"), key=_get_key):
        yield UnknownSchema(
            key=key,
            version=min(gaps["version"].drop_nulls().unique().sort(), key=parse_release, default=None),
            record_type=key[1],
            is_table=key[2],
            fields=tuple(gaps["field"].drop_nulls().unique().sort()),
            **_summarise_gaps(context, gaps),
        )
    if "lost_measure" in drift.columns:
        groups = drift.drop_nulls("lost_measure").group_by("agent", "lost_measure", "first_version")
        for key, gaps in sorted(groups, key=_get_key):
            yield LostMeasure(key=key, version=key[2], measure=key[1], **_summarise_gaps(context, gaps))


def _get_key(group: tuple[tuple[Any, ...], pl.DataFrame]) -> tuple[Any, ...]:
    return group[0]


def _summarise_gaps(context: AnalysisContext, gaps: pl.DataFrame) -> dict[str, Any]:
    """Return the fields that every `SchemaDrift` derives from its `gaps`, which are in order of time."""
    times, sessions = (
        gaps["at"].fill_null(context.now),
        gaps["session"].drop_nulls().reverse().unique(maintain_order=True),
    )
    return {
        "subject": gaps["agent"][0],
        "since": context.to_local_day(min(times)),
        "is_alarm": context.newest_at is None or max(times) >= context.recent_since,
        "sessions": tuple(sessions.head(3)),
        "session_count": len(sessions),
        "gaps": gaps.select("at", "session", "version"),
        "figures": tuple(
            gaps.select(col("figures").explode().drop_nulls().str.strip_prefix("spend_").unique().sort()).to_series()
        ),
    }
