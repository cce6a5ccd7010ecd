"""Send each message once to each configured address, and queue what was not delivered for later batches.

What was delivered is a journal of digests, which is copied with the lake. The queues hold texts, and stay outside it.
"""

import logging
import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec
lazy from apprise.utils.parse import parse_urls

from runtally.alerts.delivery import deliver_queue
from runtally.alerts.service import DeliveryError, Service
from runtally.config import Config
from runtally.errors import UserError
from runtally.name_guards import hash_text
from runtally.store.journal import Journal
from runtally.store.layout import StoreLayout
from runtally.store.notification_state import AddressState, QueuedMessage, read_address_states, write_address_states

logger = logging.getLogger(__name__)

ADDRESS_VARIABLE = "RUNTALLY_NOTIFY"
_MAX_QUEUE_AGE = timedelta(days=30)


@dataclass(frozen=True)
class Message:
    key: str  # Identifies one event for good: a recurrence or a reminder needs another key.
    text: str
    is_good_news: bool = False


class _Delivery(msgspec.Struct, frozen=True):
    """The digests of an address and of the key of a message that reached it."""

    address: str
    key: str


_DELIVERIES = Journal("deliveries", _Delivery)


def send_notifications(store: StoreLayout, config: Config, messages: Sequence[Message]) -> None:
    """Validate each address, and send it its queue and those of `messages` that it has not had.

    Failures are logged, not raised. This takes the store's lock, and sends even if the store cannot be written.
    """
    if not (addresses := list_addresses(config)):
        return
    with ExitStack() as stack:
        with suppress(OSError, UserError):
            stack.enter_context(store.acquire_lock())
        queues, deliveries = _read_queues(store)
        with suppress(OSError):
            deliveries.update(_DELIVERIES.read(store))
        for digest in map(hash_text, addresses):
            queue = queues.get(digest, {})
            for message in messages:
                queued = QueuedMessage(message.text, datetime.now(UTC), message.is_good_news)
                queue.setdefault(hash_text(message.key), queued)
            queues[digest] = {key: queued for key, queued in queue.items() if _Delivery(digest, key) not in deliveries}
        _save_state(store, queues, deliveries)
        heading, footer = _format_heading(config), f"Report: {store.report_page}"
        for label, address in _label_addresses(addresses):
            digest = hash_text(address)
            try:
                for keys in deliver_queue(Service(address), queues[digest], heading, footer):
                    deliveries.update(_Delivery(digest, key) for key in keys)
                    _save_state(store, queues, deliveries)
            except DeliveryError as error:
                retry_note = "; the next batch retries" if queues[digest] else ""
                logger.warning("%s was not notified: %s%s", label, error, retry_note)


def send_test_notifications(config: Config) -> Iterator[tuple[str, str | None]]:
    """Send a test message to each address. Yield the address's label, and the reason if it failed."""
    if not (addresses := list_addresses(config)):
        raise UserError(f"no address to notify: set `urls` under [notify] in the config, or {ADDRESS_VARIABLE}")
    for label, address in _label_addresses(addresses):
        try:
            error = Service(address).send(f"{_format_heading(config)}: test", ["This is a test message."], "info")
            yield label, error.reason if error else None
        except DeliveryError as address_error:
            yield label, str(address_error)


def list_addresses(config: Config) -> list[str]:
    texts = [*config.notify.urls, *os.environ.get(ADDRESS_VARIABLE, "").split()]
    return list(dict.fromkeys(address for text in texts for address in parse_urls(text) or [text]))


def _label_addresses(addresses: Sequence[str]) -> Iterator[tuple[str, str]]:
    return ((f"address {number} of {len(addresses)}", address) for number, address in enumerate(addresses, 1))


def _format_heading(config: Config) -> str:
    return f"runtally on {config.machine or platform.node()}"


def _read_queues(store: StoreLayout) -> tuple[dict[str, dict[str, QueuedMessage]], set[_Delivery]]:
    """Return the unexpired messages by address digest, and the deliveries that the state file lists."""
    states, now = read_address_states(store), datetime.now(UTC)
    queues = {
        digest: {key: QueuedMessage(text, now) for key, text in state.waiting.items()}
        | {key: queued for key, queued in state.queue.items() if now - queued.queued_at < _MAX_QUEUE_AGE}
        for digest, state in states.items()
    }
    return queues, {_Delivery(digest, key) for digest, state in states.items() for key in state.sent}


def _save_state(store: StoreLayout, queues: Mapping[str, dict[str, QueuedMessage]], deliveries: set[_Delivery]) -> None:
    states = {digest: AddressState(queue) for digest, queue in queues.items() if queue}
    with suppress(OSError):
        _DELIVERIES.append(store, deliveries)
        write_address_states(store, states)
