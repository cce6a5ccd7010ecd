"""The journal of alarm events: what the batches notified, and what users acknowledged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from enum import StrEnum, auto
from pathlib import Path

import msgspec
from msgspec.structs import replace

from runtally.name_guards import hash_text
from runtally.store.journal import Journal
from runtally.store.layout import StoreLayout

_RUN_KINDS = ("failed_run", "not_captured", "stale", "activity_drop", "runaway_run", "regression")
FORGOTTEN = "(forgotten)"  # Replaces a text that named forgotten data.
SHORT_ID_LENGTH = 8  # Reports and notifications abbreviate `finding_id` to this.


class EventType(StrEnum):
    OPENED = auto()
    WORSENED = auto()
    REMINDED = auto()
    RESOLVED = auto()
    CLOSED = auto()  # It ended without a notification: it was acknowledged, replaced, or a past period's.
    ACKNOWLEDGED = auto()
    UNACKNOWLEDGED = auto()


OPEN_EVENTS = (EventType.OPENED, EventType.WORSENED, EventType.REMINDED)
END_EVENTS = (EventType.RESOLVED, EventType.CLOSED)


class AlarmEvent(msgspec.Struct, frozen=True, kw_only=True):
    """The fields from `finding_id` to `magnitude` are those of the finding at that time."""

    at: datetime
    event: EventType
    finding_id: str
    kind: str
    subject: str
    text: str
    since: date
    last_seen_at: datetime | None = None
    magnitude: float = 1
    until: datetime | None = None  # When an acknowledgement expires.
    scope: str = ""  # A digest of the paths that the batch was given.


ALARM_EVENTS = Journal("alarms", AlarmEvent)


def compute_finding_id(kind: str, key: Sequence[object]) -> str:
    return hash_text("\0".join(map(str, (kind, *key))))


def compute_scope_digest(paths: Iterable[str]) -> str:
    return hash_text("\0".join(sorted(paths)))


def get_episode_state(episode: Sequence[AlarmEvent]) -> str:
    """Return `open`, `acknowledged`, `resolved` or `closed`."""
    event = episode[-1].event
    return event.value if event in (*END_EVENTS, EventType.ACKNOWLEDGED) else "open"


def import_acknowledgements(store: StoreLayout, lake_directory: Path) -> None:
    """Copy from a merged lake the acknowledgements that are about runs. Those of its totals do not apply here."""
    if events := [
        replace(event, subject="", text="Acknowledged in a merged lake.")
        for event in ALARM_EVENTS.read_lake_copy(lake_directory)
        if event.event in (EventType.ACKNOWLEDGED, EventType.UNACKNOWLEDGED) and event.kind in _RUN_KINDS
    ]:
        known_keys = {(event.at, event.finding_id) for event in ALARM_EVENTS.read(store)}
        ALARM_EVENTS.append(store, (event for event in events if (event.at, event.finding_id) not in known_keys))


class AlarmHistory:
    """The events of each finding, in order of time. An episode runs from an alarm's opening to its end."""

    def __init__(self, events: Iterable[AlarmEvent] = ()) -> None:
        self.events = sorted(events, key=lambda event: event.at)
        self._episodes: dict[str, list[list[AlarmEvent]]] = defaultdict(list)
        self._acknowledgements: dict[str, list[AlarmEvent]] = defaultdict(list)
        for event in self.events:
            episodes, acknowledgements = self._episodes[event.finding_id], self._acknowledgements[event.finding_id]
            if event.event is EventType.OPENED or not self.get_episode(event.finding_id):
                episodes.append([])
            episodes[-1].append(event)
            if event.event is EventType.ACKNOWLEDGED:
                acknowledgements.append(event)
            elif event.event is EventType.UNACKNOWLEDGED:
                del acknowledgements[-1:]

    def list_episodes(self) -> Iterator[list[AlarmEvent]]:
        return (episode for episodes in self._episodes.values() for episode in episodes)

    def list_latest_events(self) -> list[AlarmEvent]:
        """Return the last event of each finding."""
        return [episodes[-1][-1] for episodes in self._episodes.values()]

    def list_open_events(self) -> list[AlarmEvent]:
        """Return the last event of each alarm that is open and not acknowledged."""
        return [event for event in self.list_latest_events() if event.event in OPEN_EVENTS]

    def get_episode(self, finding_id: str) -> list[AlarmEvent]:
        """Return the events of the episode that has not ended, if there is one."""
        episodes = self._episodes.get(finding_id)
        return episodes[-1] if episodes and episodes[-1][-1].event not in END_EVENTS else []

    def get_open_since(self, kind: str, key: Sequence[object]) -> date | None:
        """Return the `since` of the alarm, if it is open or acknowledged only until some time."""
        episode = self.get_episode(compute_finding_id(kind, key))
        is_accepted = episode and episode[-1].event is EventType.ACKNOWLEDGED and not episode[-1].until
        return episode[0].since if episode and not is_accepted else None

    def get_acknowledgement(self, finding_id: str) -> AlarmEvent | None:
        """Return the latest acknowledgement that was not withdrawn."""
        return next(reversed(self._acknowledgements.get(finding_id, ())), None)

    def list_accepted_times(self, kind: str, key: Sequence[object]) -> list[datetime]:
        """Return the `last_seen_at` of each acknowledgement that does not expire."""
        acknowledgements = self._acknowledgements.get(compute_finding_id(kind, key), ())
        return [event.last_seen_at for event in acknowledgements if event.last_seen_at and not event.until]
