"""Open a store's lake for writing: migrate it, verify it, and recover from crashes and restored backups.

The caller holds the store's lock.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from runtally.errors import UserError
from runtally.lake.manifest import FORMAT_VERSION, MANIFEST_NAME, Lake
from runtally.lake.tables import READS, Tables
from runtally.lake.tombstones import combine_retractions, read_retractions, read_tombstones, write_tombstones
from runtally.lake.verification import read_lake, verify_changed_files
from runtally.name_guards import GUARD_VERSION
from runtally.queries import fetch_rows
from runtally.store.batch_log import create_batch_mirror
from runtally.store.database_stamp import read_stamp, select_latest_database
from runtally.store.journal import merge_journals
from runtally.store.layout import StoreLayout
from runtally.store.own_files import REPORT_SUFFIXES, find_foreign_files
from runtally.store.published_database import open_published_copy
from runtally.text import format_count

# Most runs have nothing to recover.
lazy from runtally.lake.erasure import Erasure, StoreContents
lazy from runtally.lake.migrations.format_1 import ManifestV1, migrate_lake
lazy from runtally.lake.migrations.stored_names import guard_output_names, guard_stored_names
lazy from runtally.lake.orphan_segments import recover_orphan_segments
lazy from runtally.lake.segments import read_tables
lazy from runtally.store.output_redaction import redact_restored_records

logger = logging.getLogger(__name__)

type TablesGetter = Callable[[], Tables]  # It imports every format, which only a recovery needs.


def open_lake(store: StoreLayout, get_tables: TablesGetter) -> Lake:
    """Return the recovered lake, or a new one. Raise UserError if it lacks history that the database has."""
    lake = recover_lake(store, get_tables)
    if loss := describe_lost_reads(store, lake):
        raise UserError(
            f"{store.lake} lacks what the database was built from ({loss}), so nothing was changed. Copy a backup of "
            "the lake over it, or run `runtally forget --damaged` to continue without that history"
        )
    if not (store.lake / MANIFEST_NAME).exists():
        _check_report_paths(store)
    if lake.manifest.guard_version < GUARD_VERSION:
        guard_stored_names(store, lake, get_tables())
    enforce_tombstones(store, lake)
    if not (store.lake / MANIFEST_NAME).exists():
        lake.commit()
    create_batch_mirror(store)
    merge_journals(store)
    return lake


def recover_lake(store: StoreLayout, get_tables: TablesGetter) -> Lake:
    """Return the lake in the current format, verified, and with every complete segment in its directory."""
    lake, manifest_path = read_lake(store.lake)
    if lake.manifest.format_version < FORMAT_VERSION or (not manifest_path and store.records.is_dir()):
        _migrate_store(store, lake, manifest_path, get_tables())  # A store that only a hook wrote to has no lake yet.
    elif manifest_path and manifest_path.name != MANIFEST_NAME:
        logger.warning("%s was damaged or missing, so it was restored from its backup copy", store.lake / MANIFEST_NAME)
        lake.commit()
    verify_changed_files(lake, store.verified_files)
    with suppress(FileNotFoundError):
        if orphan_files := lake.delete_obsolete_files():
            recover_orphan_segments(lake, orphan_files, get_tables(), store.quarantine)
    return lake


def describe_lost_reads(store: StoreLayout, lake: Lake) -> str | None:
    """Describe the reads that the database has and `lake` lacks. Return None if there are none."""
    store = select_latest_database(store)
    modelled_segments = read_stamp(store).segments
    is_complete = modelled_segments and modelled_segments <= {segment.name for segment in lake.manifest.segments}
    if is_complete or not store.database.exists():
        return None
    with open_published_copy(store) as connection:
        if not connection:
            return None
        lost_ids = {read_id for (read_id,) in connection.execute("select read_id from reads").fetchall()}
        lost_ids -= set(read_tables(READS, lake.list_files(READS.name), ["read_id"])["read_id"].to_pylist())
        if not lost_ids:
            return None
        [(request_count, _)] = fetch_rows(connection, "requests_of_reads", read_ids=list(lost_ids))
        return f"{format_count(len(lost_ids), 'read')} of files with {format_count(request_count, 'request')}"


def _migrate_store(store: StoreLayout, lake: Lake, manifest_path: Path | None, tables: Tables) -> None:
    guard_output_names(store, lake, tables)
    if manifest_path:
        migrate_lake(lake, ManifestV1.from_file(manifest_path), tables)
        logger.info("upgraded %s to lake format %d", store.lake, FORMAT_VERSION)


def _check_report_paths(store: StoreLayout) -> None:
    """Refuse to create a store in a directory where its reports would take the place of the user's files."""
    for path in find_foreign_files(store.reports / f"report.{suffix}" for suffix in REPORT_SUFFIXES):
        raise UserError(f"{path} is not a report of runtally's, which needs that path: move it, or use another --data")


def enforce_tombstones(store: StoreLayout, lake: Lake) -> None:
    """Erase what a restored backup brought back, and the earlier rows that tombstones or retractions have gained."""
    tombstones, saved_tombstones = lake.manifest.tombstones, read_tombstones(store.tombstones)
    new_tombstones = set(tombstones) - set(saved_tombstones)
    missing = [
        saved
        for saved in saved_tombstones
        if saved not in tombstones and not any(tombstone.includes(saved) for tombstone in new_tombstones)
    ]
    manifest = lake.manifest
    retractions = combine_retractions(manifest.retractions, read_retractions(store.retractions))
    if has_missing_retractions := retractions != manifest.retractions:
        manifest.retractions, manifest.merged = retractions, {}  # The next merge lifts those that no longer hold.
    if is_restored := missing or has_missing_retractions:
        redact_restored_records(store)
    if is_restored or manifest.has_pending_erasure:
        Erasure(StoreContents(store, lake), tombstones + missing).apply_changes()
    if lake.manifest.tombstones != saved_tombstones:
        write_tombstones(store.tombstones, lake.manifest.tombstones)
