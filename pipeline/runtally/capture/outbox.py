"""Queue in the store the records that could not be delivered to a destination, and retry them later.

`nightly` cannot retry without the destination's credentials, so an outbox's private status file has them while it has
records.
"""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from runtally.capture.destination import open_destination, save_records
from runtally.capture.labels import LabelPolicy, Record
from runtally.capture.masking import mask_credentials, mask_destination
from runtally.errors import UserError, describe_failure
from runtally.file_writes import create_private_directory, replace_file
from runtally.name_guards import hash_text
from runtally.store.layout import StoreLayout
from runtally.text import format_count

logger = logging.getLogger(__name__)

SEND_TIMEOUT_SECONDS = 20  # Total for one delivery. Claude Code's timeout for the hook is 30 seconds.
_STATUS_FILE_NAME = ".destination"


@dataclass
class Outbox:
    store: StoreLayout
    destination: str = field(repr=False)  # It can contain credentials.

    @property
    def directory(self) -> Path:
        return self.store.unsent / hash_text(self.destination)

    def list_pending(self) -> list[Path]:
        return sorted(self.directory.glob("*.json"))

    def deliver_record(self, record: Record, policy: LabelPolicy) -> dict[str, Record]:
        """Send the pending records and then `record`. On failure, queue `record` too and re-raise the error."""
        deadline = time.monotonic() + SEND_TIMEOUT_SECONDS
        try:
            self.send_pending(deadline)
            return save_records(self.destination, [record], policy, deadline)
        except (UserError, OSError) as error:
            with suppress(OSError):
                save_records(str(self.directory), [record], policy, is_private=True)
                self.write_status(error)
            raise

    def send_pending(self, deadline: float) -> None:
        """Send all pending run records and attempt records, and delete their files. `deadline` is monotonic time."""
        contents = {path: path.read_bytes() for path in self.list_pending()}
        values = {path: json.loads(content) for path, content in contents.items()}
        if records := [value for value in values.values() if "session_id" in value]:
            save_records(self.destination, records, LabelPolicy(overrides=True), deadline)
        if attempts := {path.name: contents[path] for path, value in values.items() if "session_id" not in value}:
            open_destination(self.destination, deadline).write(attempts)
        for path, content in contents.items():
            with suppress(FileNotFoundError):
                if path.read_bytes() == content:  # Keep a file that was rewritten during the send.
                    path.unlink()
        if not self.list_pending():
            (self.directory / _STATUS_FILE_NAME).unlink(missing_ok=True)

    def write_status(self, error: Exception | None = None) -> None:
        """Write the destination, the current time and `error` to the outbox's status file."""
        status = {
            "to": self.destination,
            "at": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
            "error": error and mask_credentials(describe_failure(error) or type(error).__name__, self.destination),
        }
        create_private_directory(self.directory)
        replace_file(self.directory / _STATUS_FILE_NAME, json.dumps(status).encode())

    def format_status(self) -> str:
        status = json.loads((self.directory / _STATUS_FILE_NAME).read_bytes())
        failure = f"; sending failed at {status['at']}: {status['error']}" if status["error"] else ""
        record_count = format_count(len(self.list_pending()), "record")
        summary = f"{record_count} for {mask_destination(self.destination)} not sent yet, queued in {self.directory}"
        return summary + mask_credentials(failure, self.destination)  # Version 0.3 stored the error unmasked.

    def try_send_pending(self) -> None:
        """Send the pending records. On failure, record the error and print the status instead of raising."""
        try:
            self.send_pending(time.monotonic() + SEND_TIMEOUT_SECONDS)
        except (UserError, OSError, ValueError) as error:
            with suppress(OSError):
                self.write_status(error)
                logger.warning("%s", self.format_status())


def list_outboxes(store: StoreLayout) -> Iterator[Outbox]:
    """Yield the outboxes of `store` that have a status file."""
    for status_path in sorted(store.unsent.glob(f"*/{_STATUS_FILE_NAME}")):
        with suppress(OSError, ValueError):
            yield Outbox(store, json.loads(status_path.read_bytes())["to"])


def flush_outboxes(store: StoreLayout) -> None:
    for outbox in list_outboxes(store):
        outbox.try_send_pending()
