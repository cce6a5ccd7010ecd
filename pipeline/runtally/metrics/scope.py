"""What a report covers: input paths, a time window and filters."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from runtally.metrics.dimensions import FILTERS, Filters


@dataclass(frozen=True)
class Scope:
    zone: ZoneInfo
    paths: tuple[str, ...] | None = None  # None for the whole store.
    since: datetime | None = None
    until: datetime | None = None  # Exclusive.
    filters: Filters = field(default_factory=dict)
    named_paths: tuple[str, ...] = ()  # Those of `paths` that the user gave.
    # The filters of an isolated report, beyond which no query sees anything. See `metrics/isolation.py`.
    isolation: Filters | None = None

    @property
    def has_window(self) -> bool:
        return bool(self.since or self.until)

    @property
    def naive_since(self) -> datetime | None:
        """`since` without its time zone, for comparison with the database's timestamps."""
        return self.since and self.since.replace(tzinfo=None)

    @property
    def naive_until(self) -> datetime | None:
        return self.until and self.until.replace(tzinfo=None)

    @property
    def filter_labels(self) -> dict[str, str]:
        """Each filter's values as one comma-separated text."""
        return {name: ", ".join(values) for name, values in self.filters.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return the scope as `report.json` and the `report_scope` table hold it."""
        since, until = (bound and bound.astimezone(self.zone).isoformat() for bound in (self.since, self.until))
        filters = dict.fromkeys(FILTERS) | self.filter_labels
        return {"paths": self.paths, "since": since, "until": until, "timezone": self.zone.key, **filters}
