"""The messages about the nightly batch itself: that it fails, weekly while it does, and that it works again."""

import re
from collections.abc import Sequence
from datetime import UTC
from itertools import takewhile

from runtally.alerts.notifications import Message
from runtally.store.batch_log import Batch


def list_batch_messages(batch: Batch, history: Sequence[Batch]) -> list[Message]:
    """Return the messages that `batch` causes. `history` is the batch log, oldest first."""
    earlier_batches = (other for other in reversed(history) if other.started_at < batch.started_at)
    failures = list(takewhile(lambda other: other.status == "failed", earlier_batches))
    since = (failures[-1] if failures else batch).started_at.astimezone(UTC)
    if batch.status != "failed":
        text = f"The nightly batch works again. It had failed since {since:%F %H:%M} UTC."
        return [Message(f"batch recovered {since}", text, is_good_news=True)] if failures else []
    [error] = batch.messages
    week_index = (batch.started_at.astimezone(UTC).date() - since.date()).days // 7
    cause = re.sub(r"\w*\d\w*", "", error)  # Sizes and temporary names vary between failures with one cause.
    duration = f", as it has since {since:%F %H:%M} UTC" if failures else ""
    return [Message(f"batch failed {since} {week_index} {cause}", f"The nightly batch failed{duration}: {error}")]
