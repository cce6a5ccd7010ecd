"""Apply tombstones and retractions to a whole store: its lake, records, reports, journals and quarantine."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from runtally.file_writes import publish_file, replace_file
from runtally.lake.inventory import Inventory, read_lake_keys
from runtally.lake.manifest import Lake
from runtally.lake.quarantine import Quarantine
from runtally.lake.removal import Removal
from runtally.lake.retracted_data import find_retracted_data
from runtally.lake.segments import Rows
from runtally.lake.tombstones import Tombstone, TombstoneIndex, write_retractions, write_tombstones
from runtally.lake.verification import verify_segments
from runtally.name_guards import hash_text
from runtally.store.database_stamp import select_latest_database
from runtally.store.layout import StoreLayout
from runtally.store.notification_state import discard_pending_notifications
from runtally.store.output_redaction import (
    PrivateNames,
    delete_derived_files,
    fetch_private_names,
    find_dated_reports,
    redact_journals,
)
from runtally.store.own_files import encode_record, is_own_report, list_record_sessions, read_own_records
from runtally.store.published_database import open_published_copy
from runtally.text import format_path


class StoreContents:
    """What the lake, the records and the quarantine of a store hold. The caller holds the store's lock."""

    def __init__(self, store: StoreLayout, lake: Lake) -> None:
        self.store, self.lake = store, lake
        self.records, self.quarantine = read_own_records(store), Quarantine(store)
        other_rows = [self._get_record_rows(), *self.quarantine.list_rows()]
        self.inventory = Inventory(chain(read_lake_keys(lake), other_rows))

    def _get_record_rows(self) -> Rows:
        rows = [
            {"session_id": session_id, "folder": _get_directory(record)}
            for record in filter(None, self.records.values())
            for session_id in list_record_sessions(record) or (None,)
        ]
        return {"records": pa.Table.from_pylist(rows, pa.schema({"session_id": pa.string(), "folder": pa.string()}))}


class Erasure:
    """The effect of `tombstones`, and of the lake's retractions, on a store. Only `apply_changes` changes anything.

    `paths` are the forgotten paths as text, which reports and journals can contain.
    """

    def __init__(self, contents: StoreContents, tombstones: Sequence[Tombstone], paths: Collection[str] = ()) -> None:
        self.store, quarantine = contents.store, contents.quarantine
        manifest, retracted = contents.lake.manifest, find_retracted_data(contents.store, contents.lake)
        manifest.retractions |= {read_id: [] for read_id in retracted.record_read_ids}
        self.removal = removal = Removal(contents.lake, contents.inventory.extend_tombstones(tombstones))
        verify_segments(contents.lake, removal.segments)  # A damaged file must not be copied under a new checksum.
        # Records and databases do not tell which lake a row came from.
        retracted_keys = Tombstone(
            sessions=tuple(map(hash_text, retracted.session_ids)), files=tuple(retracted.file_ids)
        )
        index = TombstoneIndex([*removal.tombstones, retracted_keys])
        self.session_ids = removal.session_ids.union(filter(index.has_session, contents.inventory.session_ids))
        # The new content of each file, or None to delete it.
        self.record_changes = dict(_redact_records(contents.records, index, removal.source_paths))
        self.quarantine_changes = dict(
            quarantine.redact_segments(removal.tombstone_index, manifest.retractions, removal.read_ids)
        )
        self.database_drafts = dict(quarantine.redact_databases(index))
        names = self._fetch_names()
        self.names = replace(names, directories=[*names.directories, *paths, *retracted.paths])
        self.report_files = find_dated_reports(self.store, self.names)
        self.unread_files = sorted(
            path for path in quarantine.unread_files if not (contents.records.get(path) or is_own_report(path))
        )

    @property
    def has_changes(self) -> bool:
        return bool(self.removal.segments or self.record_changes or self.quarantine_changes or self.database_drafts)

    def apply_changes(self) -> None:
        """The database is deleted first, and the lake changed last, so that a repeat after a crash completes this."""
        if self.removal.segments:
            delete_derived_files(self.store)
        if self.names:
            redact_journals(self.store, self.names)
            discard_pending_notifications(self.store, self.names.are_in_text)
        for path, content in (self.record_changes | self.quarantine_changes | dict.fromkeys(self.report_files)).items():
            if content is None:
                path.unlink(missing_ok=True)
            else:
                replace_file(path, content)
        for path, draft in self.database_drafts.items():
            publish_file(draft, path)
        write_tombstones(self.store.tombstones, self.removal.tombstones)
        self.removal.commit_removal()
        write_retractions(self.store.retractions, self.removal.lake.manifest.retractions)

    def _fetch_names(self) -> PrivateNames:
        if self.removal.segments:
            with open_published_copy(select_latest_database(self.store)) as connection, suppress(duckdb.Error):
                if connection:
                    return fetch_private_names(connection, self.session_ids, self.removal.read_ids)
        return PrivateNames(self.session_ids)


def _get_directory(record: dict[str, Any]) -> str | None:
    return directory if isinstance(directory := record.get("folder"), str) else None


def _redact_records(
    records: dict[Path, dict[str, Any] | None], tombstones: TombstoneIndex, removed_paths: Collection[str]
) -> Iterator[tuple[Path, bytes | None]]:
    """Yield each record that changes with its new content, or with None if it is deleted."""
    for path, record in records.items():
        if record is None:  # Only the name of a damaged record tells its session.
            if any(tombstones.has_session(path.stem[dash.end() :]) for dash in re.finditer("-", path.stem)):
                yield path, None
            continue
        session_ids = list_record_sessions(record)
        retained_ids = [id for id in session_ids if not tombstones.has_session(id)]
        if (
            (session_ids and not retained_ids)
            or format_path(str(path)) in removed_paths
            or tombstones.has_directory(_get_directory(record))
        ):
            yield path, None
        elif retained_ids != session_ids:
            if isinstance(log := record.get("log"), list):
                rows = [row for row in log if isinstance(row, dict) and row.get("session_id") in retained_ids]
                record = record | {"log": rows}
            yield path, encode_record(record | {"session_ids": retained_ids})
