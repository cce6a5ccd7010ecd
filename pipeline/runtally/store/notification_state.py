"""The file of notifications that have not been delivered. It holds their texts, so it stays outside the lake."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

import msgspec

from runtally.file_writes import replace_file
from runtally.store.layout import StoreLayout


class QueuedMessage(msgspec.Struct):
    text: str  # The part that has not been delivered.
    queued_at: datetime
    is_good_news: bool = False
    unconfirmed_sends: int = 0


class AddressState(msgspec.Struct, omit_defaults=True):
    """Keys are digests. Only version 0.3 wrote `sent` and `waiting`."""

    queue: dict[str, QueuedMessage] = {}
    sent: set[str] = set()
    waiting: dict[str, str] = {}


def read_address_states(store: StoreLayout) -> dict[str, AddressState]:
    """Return the states by address digest. A missing or damaged file has none."""
    with suppress(OSError, UnicodeError, msgspec.DecodeError):
        return msgspec.json.decode(store.notification_state.read_bytes(), type=dict[str, AddressState])
    return {}


def write_address_states(store: StoreLayout, states: dict[str, AddressState]) -> None:
    replace_file(store.notification_state, msgspec.json.encode(states))


def discard_pending_notifications(store: StoreLayout, is_private: Callable[[str], bool]) -> None:
    """Drop the messages that were not sent yet, and for whose text `is_private` holds."""
    if store.notification_state.exists():
        states = read_address_states(store)
        for state in states.values():
            state.queue = {key: queued for key, queued in state.queue.items() if not is_private(queued.text)}
            state.waiting = {key: text for key, text in state.waiting.items() if not is_private(text)}
        write_address_states(store, states)
