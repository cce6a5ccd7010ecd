"""Redirect a directory in a checkout to the user's store, which outlives the checkout."""

import logging
import shutil
from pathlib import Path

from runtally.file_writes import create_private_directory, quarantine_files
from runtally.lake.manifest import BACKUP_MANIFEST_NAME, MANIFEST_NAME, SEGMENT_FILE
from runtally.lake.merge import adopt_lake
from runtally.lake.recovery import open_lake
from runtally.lake.removal import Removal
from runtally.lake.update_times import UPDATE_TIMES_NAME
from runtally.sources import get_lake_tables
from runtally.store.journal import list_journal_files, merge_journals
from runtally.store.layout import STORE_LINK_NAME, StoreLayout
from runtally.store.own_files import list_current_reports

logger = logging.getLogger(__name__)


def link_store(local: StoreLayout, shared: StoreLayout) -> None:
    """Move what `local` holds into `shared`, and replace it by symbolic links."""
    if local.directory != local.given_directory or local.directory == shared.directory:
        return
    with shared.acquire_lock(), local.acquire_lock():
        if local.lake.is_dir() and not local.lake.is_symlink():
            _merge_history(local, shared)
        elif local.database.is_file() and not local.database.is_symlink():  # It may be the only copy of its history.
            quarantine_files([local.database], shared.quarantine)
        _delete_merged_files(local)
        _move_files(local.records, shared.records, shared)
        _move_files(local.reports, shared.reports, shared)
        _move_files(local.lake, shared.lake, shared)
        _move_files(local.quarantine, shared.quarantine, shared)
        for path in (local.database, local.reports, local.records, local.lake):
            _replace_with_link(path, shared.directory / path.name)
        _replace_with_link(local.directory / STORE_LINK_NAME, shared.directory)


def _merge_history(local: StoreLayout, shared: StoreLayout) -> None:
    local_manifest, lake = open_lake(local, get_lake_tables).manifest, open_lake(shared, get_lake_tables)
    adopt_lake(lake, local.lake, get_lake_tables())
    lake.manifest.default_directories = sorted(
        {*lake.manifest.default_directories, *local_manifest.default_directories}
    )
    # What was forgotten in one store may have been loaded on purpose in the other, and stays there.
    tombstones = dict.fromkeys([*lake.manifest.tombstones, *local_manifest.tombstones])
    lake.manifest.tombstones = [tombstone for tombstone in tombstones if not Removal(lake, [tombstone]).segments]
    lake.commit()
    merge_journals(shared, local)
    logger.info(
        "moved the history in %s to %s, the store that the installed command uses", local.directory, shared.directory
    )


def _delete_merged_files(local: StoreLayout) -> None:
    """Delete the database, current reports and lake of `local`, and leave the user's files among them."""
    local.database.unlink(missing_ok=True)
    local.delete_private_databases()
    if not local.reports.is_symlink():
        for path in list_current_reports(local):
            path.unlink()
    if local.lake.is_dir() and not local.lake.is_symlink():
        segment_files = [path for path in local.lake.glob("*/*") if SEGMENT_FILE.fullmatch(path.name)]
        journals = (local.lake / name for name in list_journal_files(local))
        manifests = (local.lake / MANIFEST_NAME, local.lake / BACKUP_MANIFEST_NAME)
        for path in (*manifests, local.lake / UPDATE_TIMES_NAME, *segment_files, *journals):
            path.unlink(missing_ok=True)
        shutil.rmtree(local.journal_mirrors)


def _move_files(source: Path, target: Path, shared: StoreLayout) -> None:
    """Move the entries of `source` into `target`, or into the quarantine of `shared` if their name is taken.

    Then remove `source`. A symbolic link is not followed.
    """
    if source.is_symlink() or not source.is_dir():
        return
    for path in source.iterdir():
        create_private_directory(target)
        if path.is_dir() and not path.is_symlink():
            _move_files(path, target / path.name, shared)
        elif (target / path.name).exists():
            quarantine_files([path], shared.quarantine)
        else:
            shutil.move(path, target / path.name)
    source.rmdir()


def _replace_with_link(path: Path, target: Path) -> None:
    if path.is_symlink():
        path.unlink()
    path.symlink_to(target)
