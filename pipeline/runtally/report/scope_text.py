"""The subtitle of a report: its period, filters and paths."""

from datetime import datetime

from runtally.formatting import format_local_time
from runtally.metrics.scope import Scope


def describe_scope(scope: Scope, period: str) -> str:
    paths = scope.named_paths or ["the whole store" if scope.paths is None else "the agents' default directories"]
    location = ", ".join(paths[:2]) + (f" and {len(paths) - 2} more" if len(paths) > 2 else "")
    filters = (f"{name} {label}" for name, label in scope.filter_labels.items())
    return " · ".join([f"{period} ({scope.zone.key})", *filters, *([] if scope.isolation else [location])])


def describe_window(scope: Scope, now: datetime) -> str:
    start = format_local_time(scope.since, scope.zone) if scope.since else "the start"
    return f"{start} to {format_local_time(scope.until or now, scope.zone)}"
