"""`runtally capture`, `hook` and `records`: three ways to write the same run record."""

import json
import logging
import os
import sys
from pathlib import Path
from typing import TextIO

from runtally.capture.destination import resolve_destination, save_records
from runtally.capture.labels import LabelPolicy, Record, merge_labels
from runtally.capture.masking import mask_destination
from runtally.capture.outbox import Outbox
from runtally.capture.record import build_copied_records, build_transcript_records
from runtally.capture.session_record import build_session_record
from runtally.capture.transcript_files import is_session_id
from runtally.cli.output import print_lines
from runtally.config import Config
from runtally.config_discovery import find_config, find_exclude_patterns, find_store_config
from runtally.errors import UserError, describe_failure
from runtally.formatting import format_exact
from runtally.store.layout import StoreLayout
from runtally.store.published_database import retry_on_corruption
from runtally.text import decode_text, format_count
lazy from runtally.api.user_query import connect_to_store

logger = logging.getLogger(__name__)


def capture_current_session(
    store: StoreLayout,
    destination: str | None,
    task: str | None,
    outcome: str | None,
    config_file: Path | None,
    format: str,
) -> None:
    if not (session_id := os.environ.get("CLAUDE_CODE_SESSION_ID", "").strip()):
        raise UserError(
            "nothing captured: CLAUDE_CODE_SESSION_ID is not set; run this from inside a Claude Code session"
        )
    record = build_session_record(store, session_id, None, _read_capture_config(store, config_file), is_in_band=True)
    record |= {"task": task, "outcome": outcome}
    for name, saved in _save_or_print(store, destination, record, LabelPolicy(overrides=True), sys.stdout).items():
        print_lines(json.dumps(saved) if format == "json" else f"{name}: {_summarise_record(saved)}")


def capture_hook_event(store: StoreLayout, destination: str | None, config_file: Path | None) -> None:
    try:
        event = json.loads(decode_text(b"" if sys.stdin.isatty() else sys.stdin.buffer.read()))
        session_id, transcript_path = event["session_id"].strip(), event.get("transcript_path")
        transcript = Path(transcript_path).expanduser() if transcript_path else None
    except ValueError, LookupError, TypeError, AttributeError:
        raise UserError("nothing captured: standard input is not a hook event with a session_id") from None
    config = _read_capture_config(store, config_file)
    record = build_session_record(store, session_id, transcript, config, is_in_band=False)
    record |= {"task": os.environ.get("RUNTALLY_TASK"), "outcome": os.environ.get("RUNTALLY_OUTCOME")}
    _save_or_print(store, destination, record, LabelPolicy(hook_event=event.get("hook_event_name")), sys.stderr)


def write_all_records(store: StoreLayout, destination: str | None, config_file: Path | None, format: str) -> None:
    config = find_store_config(config_file, store)

    def build_records() -> list[Record]:
        with connect_to_store(store, config) as connection:
            records = build_transcript_records(connection, config.capture)
            return records + build_copied_records(connection, config.capture)

    records = retry_on_corruption(store, build_records)
    if not records:
        raise UserError(f"the store in {store.directory} has no sessions; `runtally report` loads your logs")
    valid_records = [record for record in records if is_session_id(record["session_id"])]
    if invalid_count := len(records) - len(valid_records):
        logger.warning("skipped %s whose id is not valid in a file name", format_count(invalid_count, "session"))
    saved = save_records(destination or str(store.records), valid_records, LabelPolicy(), is_private=not destination)
    if format == "json":
        print(json.dumps(list(saved.values())))
    else:
        location = mask_destination(destination) if destination else store.records
        print_lines(f"{format_count(len(saved), 'run record')} in {location}")


def _summarise_record(record: Record) -> str:
    counts = [record[kind] for kind in ("input", "output", "cache_creation", "cache_read") if record[kind] is not None]
    written, context = format_exact(record["cold_start_tokens"]), format_exact(record["cold_start_context_total"])
    return f"{format_exact(sum(counts) if counts else None)} tokens; cold start {written} written, {context} in context"


def _read_capture_config(store: StoreLayout, config_file: Path | None) -> Config:
    exclude_patterns = find_exclude_patterns(config_file, store)
    try:
        config = find_config(config_file, store)
    except UserError as error:  # The record may be the run's only trace, so an invalid config must not prevent it.
        logger.warning("%s; capturing without it", error)
        config = Config()
    config.exclude = exclude_patterns
    return config


def _save_or_print(
    store: StoreLayout, destination: str | None, record: Record, policy: LabelPolicy, fallback_stream: TextIO
) -> dict[str, Record]:
    """Return the saved record by its file name. If it cannot be saved, print it to `fallback_stream`."""
    outbox = Outbox(store, resolve_destination(destination)) if destination else None
    try:
        if outbox:
            return outbox.deliver_record(record, policy)
        return save_records(str(store.records), [record], policy, is_private=True)
    except (UserError, OSError) as error:
        is_queued = outbox and outbox.list_pending()
        queue_note = f" to the destination, and is queued in {store.unsent}" if is_queued else ""
        logger.warning("the record was not saved%s; it is printed too: %s", queue_note, describe_failure(error))
        print(json.dumps(merge_labels(record, [], policy)), file=fallback_stream)
        return {}
