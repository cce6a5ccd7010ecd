"""Which nights of a failing batch cause a new message."""

from datetime import UTC, datetime, timedelta

from runtally.alerts.batch_messages import list_batch_messages
from runtally.store.batch_log import Batch


def list_notified_nights(errors):
    """Return the indexes of the nights that have a new key. `errors` has None for a night that succeeds."""
    history, nights_by_key = [], {}
    for night, error in enumerate(errors):
        started_at = datetime(2026, 11, 1, 5, 30, tzinfo=UTC) + timedelta(days=night, seconds=-night)
        history.append(Batch(started_at, 1, "failed", messages=(error,)) if error else Batch(started_at, 1, "ok"))
        for message in list_batch_messages(history[-1], history):
            assert message.is_good_news == (error is None)
            nights_by_key.setdefault(message.key, night)
    return list(nights_by_key.values())


def test_lasting_failure_is_notified_weekly_and_at_recovery():
    errors = [f"cannot allocate {night}00 MiB" for night in range(16)]
    assert list_notified_nights([None, *errors, None, None]) == [1, 8, 15, 17]


def test_other_cause_and_recurrence_are_notified():
    assert list_notified_nights(["disk full", "disk full", "unknown key", None, "disk full"]) == [0, 2, 3, 4]
