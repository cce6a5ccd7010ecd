"""The wording of the notifications about alarms."""

from datetime import datetime, timedelta

from runtally.alerts.notifications import Message
from runtally.formatting import format_day
from runtally.store.alarm_log import FORGOTTEN, OPEN_EVENTS, SHORT_ID_LENGTH, AlarmEvent, AlarmHistory, EventType

_RESOLUTION_PERIOD = timedelta(days=3)  # A batch that was killed before it notified is made up for within this time.
_PREFIXES = {EventType.OPENED: "New", EventType.WORSENED: "Worse", EventType.REMINDED: "Still open"}


def list_alarm_messages(history: AlarmHistory, now: datetime) -> list[Message]:
    """Return the latest message of each alarm that is open or was just resolved, with new alarms first."""
    events = [
        event
        for event in history.list_latest_events()
        if event.event in OPEN_EVENTS or (event.event is EventType.RESOLVED and now - event.at < _RESOLUTION_PERIOD)
    ]
    return [
        Message(f"{event.finding_id} {event.at}", _describe_event(event), event.event is EventType.RESOLVED)
        for event in sorted(events, key=lambda event: list(EventType).index(event.event))
        if FORGOTTEN not in (event.subject, event.text)
    ]


def _describe_event(event: AlarmEvent) -> str:
    if event.event is EventType.RESOLVED:
        return f"Resolved: {event.kind} {event.subject}, which began on {format_day(event.since)}."
    return f"{_PREFIXES[event.event]}: {event.text} (runtally ack {event.finding_id[:SHORT_ID_LENGTH]})"
