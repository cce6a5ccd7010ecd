"""The types that finding rules are made of."""

from collections.abc import Callable, Iterable
from datetime import date, datetime
from enum import Enum, auto

from msgspec import Struct

from runtally.store.alarm_log import AlarmHistory, compute_finding_id
lazy from runtally.analysis.context import AnalysisContext

WORSENING_RATIO = 1.8  # A problem is clearly worse when its `magnitude` has grown by this factor.


class Severity(Enum):
    CRITICAL = auto()  # An agent or an input is broken. The loss is unknown, so an alarm ranks as a week's spend.
    WARNING = auto()  # Spend or behaviour has changed.
    INFO = auto()


class Detection(Struct, frozen=True, kw_only=True):
    """What a detector found. Each detector returns a subclass, whose fields are all that its wording needs."""

    subject: str  # The name that reports show.
    key: tuple[object, ...]  # Unique among the rule's detections, and the same on every run while the problem lasts.
    since: date
    usd: float | None = None  # The dollars at stake.
    sessions: tuple[str, ...] = ()  # The runs to look at.
    is_alarm: bool = False  # It needs someone now, unless it is acknowledged.
    magnitude: float = 1  # How bad it is, in any unit. It does not grow merely because the problem lasts.
    can_recover: bool = True  # False if it ends only by ageing, which is then not notified.
    # Two times in the data: when this occurrence was established, and its latest evidence. An acknowledgement covers
    # each occurrence up to its own `last_seen_at`. Without them, it lasts until a batch no longer finds the problem.
    occurred_at: datetime | None = None
    last_seen_at: datetime | None = None

    def list_subjects(self) -> tuple[str, ...]:
        """Return the subjects whose alarms this one can replace."""
        return (self.subject,)


class FindingRule(Struct, frozen=True):
    kind: str
    severity: Severity
    detect: Callable[[AnalysisContext], Iterable[Detection]]


class Finding(Struct, frozen=True):
    rule: FindingRule
    detection: Detection
    finding_id: str
    since: date  # That of the detection or of its open alarm, whichever is earlier.
    is_acknowledged: bool

    @property
    def is_alarm(self) -> bool:
        return self.detection.is_alarm and not self.is_acknowledged


def create_finding(rule: FindingRule, detection: Detection, alarms: AlarmHistory, now: datetime) -> Finding:
    """Combine `detection` with the state of its alarm."""
    finding_id = compute_finding_id(rule.kind, detection.key)
    since = min(detection.since, alarms.get_open_since(rule.kind, detection.key) or date.max)
    return Finding(rule, detection, finding_id, since, _is_acknowledged(finding_id, detection, alarms, now))


def _is_acknowledged(finding_id: str, detection: Detection, alarms: AlarmHistory, now: datetime) -> bool:
    if not (event := alarms.get_acknowledgement(finding_id)):
        return False
    if (event.until and event.until <= now) or detection.magnitude >= WORSENING_RATIO * event.magnitude:
        return False
    if event.until:
        return True
    if detection.occurred_at and event.last_seen_at:
        return detection.occurred_at <= event.last_seen_at
    return event in alarms.get_episode(finding_id)
