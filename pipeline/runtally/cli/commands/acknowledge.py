"""`runtally ack`."""

from collections.abc import Sequence

from runtally.api.acknowledge import acknowledge_findings
from runtally.cli.output import print_json, print_lines
from runtally.config import Config
from runtally.formatting import format_local_time
from runtally.store.layout import StoreLayout
from runtally.store.published_database import retry_on_corruption
from runtally.times import parse_zone


def print_acknowledgements(
    store: StoreLayout, config: Config, ids: Sequence[str], until: str | None, is_undo: bool, format: str
) -> None:
    events = retry_on_corruption(store, lambda: acknowledge_findings(store, config, ids, until, is_undo))
    if format == "json":
        print_json(events)
        return
    for event in events:
        action = "No longer acknowledged" if is_undo else "Acknowledged"
        expiry = f" until {format_local_time(event.until, parse_zone(config.timezone))}" if event.until else ""
        print_lines(f"{action}{expiry}: {event.text}")
