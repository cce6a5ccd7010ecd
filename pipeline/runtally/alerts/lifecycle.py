"""Decide what a batch changes about the alarms: which open, worsen, are due for a reminder, or end."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from runtally.analysis.findings.finding import WORSENING_RATIO, Finding
from runtally.report.finding_text import describe_detection
from runtally.store.alarm_log import END_EVENTS, OPEN_EVENTS, AlarmEvent, AlarmHistory, EventType

REMINDER_INTERVAL = timedelta(days=7, hours=-6)  # A batch that starts a little early does not postpone it by a day.
_FOREIGN_ALARM_TIMEOUT = timedelta(days=15)


def list_new_events(
    history: AlarmHistory, findings: Sequence[Finding], now: datetime, scope: str, subjects: Collection[str]
) -> list[AlarmEvent]:
    """`scope` identifies the batch's paths, and `subjects` names the tasks and repositories under them."""
    alarms = [finding for finding in findings if finding.is_alarm]
    episodes = [history.get_episode(alarm.finding_id) for alarm in alarms]
    # One reminder covers all open alarms, so that there is one a week however many there are.
    is_reminder_due = any(_is_open(episode) and now - episode[-1].at >= REMINDER_INTERVAL for episode in episodes)
    events, replaced_subjects = [], set[str]()
    for alarm, episode in zip(alarms, episodes, strict=True):
        if not _is_open(episode):
            events.append(_create_event(EventType.OPENED, alarm, now, scope))
            replaced_subjects.update(alarm.detection.list_subjects())
        elif alarm.detection.magnitude >= WORSENING_RATIO * _get_reported_magnitude(episode):
            events.append(_create_event(EventType.WORSENED, alarm, now, scope))
        elif is_reminder_due:
            events.append(_create_event(EventType.REMINDED, alarm, now, scope))
    final_ids = {finding.finding_id for finding in findings if not finding.detection.can_recover}
    for last_event in _list_ended_alarms(history, findings):
        # Batches on other paths can share the store. An alarm of theirs ends here only if they no longer renew it.
        is_covered = last_event.scope in (scope, "") or last_event.subject in subjects
        if is_covered or now - last_event.at > _FOREIGN_ALARM_TIMEOUT:
            is_silent = last_event.subject in replaced_subjects or last_event.finding_id in final_ids
            is_resolved = is_covered and last_event.event in OPEN_EVENTS and not is_silent
            event_type = EventType.RESOLVED if is_resolved else EventType.CLOSED
            events.append(replace(last_event, at=now, event=event_type, until=None))
    return events


def _is_open(episode: Sequence[AlarmEvent]) -> bool:
    return bool(episode) and episode[-1].event in OPEN_EVENTS


def _get_reported_magnitude(episode: Sequence[AlarmEvent]) -> float:
    """Reminders do not count, so that slow growth is notified too."""
    return max(event.magnitude for event in episode if event.event is not EventType.REMINDED)


def _list_ended_alarms(history: AlarmHistory, findings: Sequence[Finding]) -> Iterator[AlarmEvent]:
    """Yield the last event of each episode whose finding is neither an alarm nor acknowledged now."""
    active_ids = {finding.finding_id for finding in findings if finding.is_alarm or finding.is_acknowledged}
    for event in history.list_latest_events():
        if event.event not in END_EVENTS and event.finding_id not in active_ids:
            yield event


def _create_event(event_type: EventType, finding: Finding, now: datetime, scope: str) -> AlarmEvent:
    detection = finding.detection
    return AlarmEvent(
        at=now,
        event=event_type,
        finding_id=finding.finding_id,
        kind=finding.rule.kind,
        subject=detection.subject,
        text=describe_detection(detection).text,
        since=finding.since,
        last_seen_at=detection.last_seen_at,
        magnitude=detection.magnitude,
        scope=scope,
    )
