"""The unattended batch: run the report, log the outcome, send pending records, and notify."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from runtally.alerts.alarm_messages import list_alarm_messages
from runtally.alerts.batch_messages import list_batch_messages
from runtally.alerts.notifications import list_addresses, send_notifications
from runtally.api.batch_record import get_elapsed_ms
from runtally.api.request import add_input_paths, create_request
from runtally.api.stages import run_report
from runtally.capture.outbox import flush_outboxes
from runtally.config import Config
from runtally.config_discovery import find_config, find_notify_config
from runtally.errors import describe_failure
from runtally.lake.verification import read_lake
from runtally.store.alarm_log import ALARM_EVENTS, AlarmHistory
from runtally.store.batch_log import Batch, append_batch, read_batches
from runtally.store.layout import StoreLayout
from runtally.store.published_database import retry_on_corruption
lazy from runtally.api.results import ReportResult


def run_nightly(
    store: StoreLayout,
    config_file: Path | None,
    paths: Sequence[Path],
    *,
    covers_whole_store: bool,
    since: str | None,
    timezone: str | None,
    review_file: Path | None,
) -> ReportResult:
    """Run one batch. Any failure, an invalid config included, is logged and notified before it is raised."""
    started_at, config = datetime.now(UTC), None
    try:
        config = find_config(config_file, store)
        since = config.nightly.since if since is None else since
        request = create_request(store, config, since=since, timezone=timezone, review_file=review_file)
        request = add_input_paths(request, paths, covers_whole_store)
        result = retry_on_corruption(store, lambda: run_report(request, is_batch=True))
    except Exception as error:
        message = describe_failure(error) or type(error).__name__
        batch = Batch(started_at, get_elapsed_ms(started_at), "failed", messages=(message,))
        _report_failure(store, find_notify_config(config_file, store, config), batch)
        raise
    flush_outboxes(store)
    assert result.batch
    messages = list_batch_messages(result.batch, read_batches(store))
    messages += list_alarm_messages(AlarmHistory(ALARM_EVENTS.read(store)), request.now)
    send_notifications(store, find_notify_config(config_file, store, config), messages)
    return result


def _report_failure(store: StoreLayout, notify_config: Config, batch: Batch) -> None:
    """A lake that is missing or of a newer format is not written to, and a full disk must not hide the first error."""
    manifest_path, history = None, []
    with suppress(Exception):
        _, manifest_path = read_lake(store.lake)
    if not manifest_path:
        if not list_addresses(notify_config):
            return
        store = store.detach_lake()  # Reminders and the recovery message still need the batch log's mirror.
    with suppress(Exception):
        history = read_batches(store)
        with store.acquire_lock():
            append_batch(store, batch)
    send_notifications(store, notify_config, list_batch_messages(batch, history))
