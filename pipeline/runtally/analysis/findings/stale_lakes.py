"""Detect merged lakes that are no longer updated."""

from collections.abc import Iterator
from datetime import datetime

from runtally.analysis.context import AnalysisContext
from runtally.analysis.findings.finding import Detection
from runtally.metrics.merged_lakes import find_retirement
from runtally.sources import list_agents


class StaleLake(Detection, frozen=True, kw_only=True):
    """`subject` is the lake's machine, and `since` the day of its last update."""

    person: str | None
    is_retired: bool  # Its machine has been retired since, so the gap no longer grows.

    def list_subjects(self) -> tuple[str, ...]:
        return (self.subject, *(f"{agent} on {self.subject}" for agent in list_agents()))


def find_stale_lakes(context: AnalysisContext) -> Iterator[StaleLake]:
    measurements = context.measurements
    for lake in measurements.stale_lakes.unique(["path", "machine"]).sort("machine", "path").to_dicts():
        updated_at: datetime = lake["updated_at"]
        is_retired = find_retirement(measurements.machines, lake["machine"], measurements.scope.zone) <= context.now
        if not is_retired or lake["expected_until"] > context.recent_since:
            yield StaleLake(
                subject=lake["machine"],
                key=("lake", lake["path"], lake["machine"]),
                since=context.to_local_day(updated_at),
                is_alarm=not is_retired,
                occurred_at=updated_at,
                last_seen_at=updated_at,
                person=lake["person"],
                is_retired=is_retired,
            )
