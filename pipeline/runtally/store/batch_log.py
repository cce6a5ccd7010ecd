"""The journal of nightly batches, from which the `batches` table is filled."""

from contextlib import suppress
from datetime import UTC, datetime

import msgspec
lazy import duckdb

from runtally.store.journal import Journal
from runtally.store.layout import StoreLayout
from runtally.store.published_database import open_published_copy


class Batch(msgspec.Struct, frozen=True):
    started_at: datetime
    duration_ms: int
    status: str
    files_read: int | None = None
    lines_read: int | None = None
    unreadable_inputs: int | None = None
    messages: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    overrun_ids: tuple[str, ...] = ()  # Of the budget overruns that fired, so that a past period fires once.


BATCHES = Journal("batches", Batch)


def read_batches(store: StoreLayout) -> list[Batch]:
    return sorted(BATCHES.read(store), key=lambda batch: batch.started_at.timestamp())


def append_batch(store: StoreLayout, batch: Batch) -> None:
    create_batch_mirror(store)
    BATCHES.append(store, [batch])


def create_batch_mirror(store: StoreLayout) -> None:
    """If the journal has no mirror, create it, with the batches that only the database has after a restored backup."""
    if not BATCHES.has_mirror(store):
        batches = {batch.started_at: batch for batch in (*BATCHES.read(store), *read_local_batches(store))}
        BATCHES.replace(store, batches.values())  # The database's version of a batch may have been redacted since.


def read_local_batches(store: StoreLayout) -> list[Batch]:
    """Return the batches that the store holds outside its lake: in the mirror, or else in the database."""
    if BATCHES.has_mirror(store):
        return BATCHES.read_mirror(store)
    if store.database.exists():
        with open_published_copy(store) as connection, suppress(duckdb.Error, msgspec.ValidationError):
            if connection:
                rows = connection.table("batches").to_arrow_table().to_pylist()
                batches = msgspec.convert(rows, list[Batch])
                return [msgspec.structs.replace(b, started_at=b.started_at.replace(tzinfo=UTC)) for b in batches]
    return []
