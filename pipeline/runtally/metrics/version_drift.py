"""Find the versions of an agent whose sessions have no usage or no tool calls, although earlier versions' had them."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import polars as pl
from polars import col

from runtally.metrics.gaps import SCHEMA_DRIFT, USAGE_FIGURES
from runtally.metrics.population_reader import PopulationReader

_MIN_BASELINE_SESSIONS = 3  # Sessions of earlier versions that have the measure.
# Either is enough evidence: (sessions, the probability that so many lack the measure by chance). Short sessions may be
# chats or aborted, so the second needs `_MIN_STEPS` requests and tool calls in total.
_SHORT_SESSIONS_THRESHOLD, _LONG_SESSIONS_THRESHOLD = (5, 0.001), (3, 0.01)
_MIN_STEPS = {"usage": 6, "tool_calls": 20}
_RELEASE = re.compile(r"v?(\d{1,9})\.(\d{1,9})\.(\d{1,9})")


class DriftedVersion(NamedTuple):
    agent: str
    version: str
    first_version: str  # The first of the consecutive versions that lack the measure.
    lost_measure: str  # `usage` or `tool_calls`.


def find_version_gaps(reader: PopulationReader) -> pl.DataFrame:
    """Return a gap for each session in scope of a drifted version. The evidence is the whole store, under any scope."""
    activity = reader.with_scope(isolation=None).run_query("version_activity")
    if not (versions := list(find_drifted_versions(activity.to_dicts()))):
        return pl.DataFrame()
    sessions = reader.get_population("logged_sessions").join(pl.DataFrame(versions), on=["agent", "version"])
    figures = (
        pl.when(col("lost_measure") == "tool_calls")
        .then(["tool_calls", "session_tool_calls"])
        .when(col("turns") > 0)
        .then([figure for figure in USAGE_FIGURES if figure != "requests"])
        .when(col("tool_calls") > 0)
        .then([*USAGE_FIGURES, "sessions", "session_tool_calls"])
        .otherwise([*USAGE_FIGURES, "sessions", "tool_calls", "session_tool_calls"])
    )
    return sessions.with_columns(kind=pl.lit(SCHEMA_DRIFT), figures=figures).drop("turns", "tool_calls")


def find_drifted_versions(activity: Sequence[dict[str, Any]]) -> Iterator[DriftedVersion]:
    """`activity` has the rows of the query `version_activity`. Development builds are ignored."""
    releases = sorted(
        (row for row in activity if any(parse_release(row["version"]))),
        key=lambda row: (row["agent"], parse_release(row["version"]), row["version"]),
    )
    for _, agent_rows in groupby(releases, lambda row: row["agent"]):
        rows = list(agent_rows)
        for measure in _MIN_STEPS:
            yield from _find_lost_measure(rows, measure)


def parse_release(version: str | None) -> tuple[int, ...]:
    """Return the major, minor and patch numbers of `version`, or () if it has none."""
    return tuple(map(int, match.groups())) if (match := _RELEASE.match(version or "")) else ()


def _find_lost_measure(rows: Sequence[dict[str, Any]], measure: str) -> Iterator[DriftedVersion]:
    """Pool the evidence of consecutive versions that lack `measure`, because each may have few sessions."""
    baseline_sample = baseline_count = 0
    for has_measure, group in groupby(rows, lambda row: row[f"{measure}_count"] > 0):
        run = [row for row in group if row[f"{measure}_sample"]]
        sample, count, steps = (sum(row[f"{measure}_{name}"] for row in run) for name in ("sample", "count", "steps"))
        min_sample, max_probability = (
            _LONG_SESSIONS_THRESHOLD if steps >= _MIN_STEPS[measure] else _SHORT_SESSIONS_THRESHOLD
        )
        lack_probability = (max(baseline_sample - baseline_count, 0) + 1) / (baseline_sample + 2)  # Laplace's rule.
        if (
            not has_measure
            and baseline_count >= _MIN_BASELINE_SESSIONS
            and sample >= min_sample
            and lack_probability**sample <= max_probability
        ):
            yield from (DriftedVersion(row["agent"], row["version"], run[0]["version"], measure) for row in run)
        else:
            baseline_sample, baseline_count = baseline_sample + sample, baseline_count + count
