"""Acknowledge findings, or withdraw that."""

from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec
from duckdb import DuckDBPyConnection

from runtally.api.stages import edit_database
from runtally.config import Config
from runtally.errors import UserError
from runtally.formatting import format_list
from runtally.lake.recovery import open_lake
from runtally.queries import fetch_rows
from runtally.report.database_tables import write_alarm_tables
from runtally.sources import get_lake_tables
from runtally.store.alarm_log import ALARM_EVENTS, END_EVENTS, AlarmEvent, AlarmHistory, EventType
from runtally.store.layout import StoreLayout
from runtally.times import parse_instant, parse_zone

_MIN_PREFIX_LENGTH = 4


def acknowledge_findings(
    store: StoreLayout, config: Config, prefixes: Sequence[str], until: str | None = None, is_undo: bool = False
) -> list[AlarmEvent]:
    """Record an event for each finding that an id in `prefixes` names. If one names none, nothing is recorded."""
    now = datetime.now(UTC)
    expires_at = None if until is None else _parse_expiry(until, config, now)
    store.require_history()
    with store.acquire_lock(), edit_database(store, open_lake(store, get_lake_tables), config) as connection:
        history = AlarmHistory(ALARM_EVENTS.read(store))
        latest_events = history.list_latest_events()
        if is_undo:
            candidates = [event for event in latest_events if history.get_acknowledgement(event.finding_id)]
            missing_text = "no acknowledged finding"
        else:  # A lake that came from another machine has the open alarms, but no report.
            candidates = [event for event in latest_events if event.event not in END_EVENTS]
            candidates += _read_report_findings(connection, now)
            missing_text = "no open alarm and no finding of the last report"
        by_id = {candidate.finding_id: candidate for candidate in candidates}
        event_type = EventType.UNACKNOWLEDGED if is_undo else EventType.ACKNOWLEDGED
        events = [
            msgspec.structs.replace(by_id[finding_id], at=now, event=event_type, until=expires_at, scope="")
            for finding_id in dict.fromkeys(_resolve_prefix(prefix, list(by_id), missing_text) for prefix in prefixes)
        ]
        ALARM_EVENTS.append(store, events)
        write_alarm_tables(connection, AlarmHistory([*history.events, *events]))
    return events


def _parse_expiry(text: str, config: Config, now: datetime) -> datetime:
    expires_at = parse_instant(text, "--until", parse_zone(config.timezone), now, is_end=True, is_future=True)
    if expires_at <= now:
        raise UserError(f"--until: {text} is not in the future")
    return expires_at


def _read_report_findings(connection: DuckDBPyConnection, now: datetime) -> list[AlarmEvent]:
    columns = ("finding_id", "kind", "subject", "text", "since", "last_seen_at", "magnitude")
    rows = (dict(zip(columns, row, strict=True)) for row in fetch_rows(connection, "acknowledgeable_findings"))
    return [AlarmEvent(at=now, event=EventType.OPENED, **row) for row in rows]


def _resolve_prefix(prefix: str, finding_ids: Sequence[str], missing_text: str) -> str:
    if len(prefix := prefix.strip().lower()) < _MIN_PREFIX_LENGTH:
        raise UserError(f"the id {prefix!r} is too short: specify at least {_MIN_PREFIX_LENGTH} characters")
    match [finding_id for finding_id in finding_ids if finding_id.startswith(prefix)]:
        case [finding_id]:
            return finding_id
        case []:
            raise UserError(f"{missing_text} has the id {prefix}; `runtally report --details` shows the ids")
        case matches:
            raise UserError(f"the id {prefix} is ambiguous: it matches {format_list(matches)}")
