"""The paths in a store directory, and its lock."""

import copy
import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy from filelock import FileLock, Timeout

from runtally.errors import UserError
from runtally.file_writes import PRIVATE_FILE_MODE, create_private_directory
from runtally.locations import get_default_store_directory

logger = logging.getLogger(__name__)

STORE_LINK_NAME = ".runtally-store"  # A symbolic link that redirects a directory to another store.


class StoreLayout:
    def __init__(self, directory: Path | None = None) -> None:
        self.given_directory = (directory or get_default_store_directory()).expanduser().resolve()
        link = self.given_directory / STORE_LINK_NAME
        self.directory = link.resolve() if link.is_dir() else self.given_directory
        self.lake = self.directory / "lake"
        self.database = self.directory / "runtally.duckdb"
        self.database_wal = self.directory / "runtally.duckdb.wal"  # Only other clients write it.
        self.reports = self.directory / "reports"
        self.history = self.reports / "history"
        self.quarantine = self.directory / "set-aside"
        self.unsent = self.directory / "unsent"
        self.records = self.directory / "records"
        self.scratch = self.directory / ".runtally-scratch"
        self.draft_database = self.scratch / self.database.name
        self.saved_config = self.directory / ".runtally-settings"
        self.notification_state = self.directory / ".runtally-notified"
        # A copy of the lake's tombstones, which a restored backup does not overwrite and a hook can read quickly.
        self.tombstones = self.directory / ".runtally-forgotten"
        self.retractions = self.directory / ".runtally-retracted"  # A copy of the lake's, for the same reason.
        self.journal_mirrors = self.directory / ".runtally-journals"
        self.cache = self.directory / ".runtally-cache"
        self.database_stamp = self.cache / "database"
        self.processed_files = self.cache / "settled"
        self.verification_queue = self.cache / "ranges"
        self.usage_answer = self.cache / "usage"
        self.verified_files = self.cache / "verified"
        self.declined_patterns = self.directory / ".runtally-declined"  # A digest of patterns whose data stays.
        self.lock_file = self.directory / ".runtally-lock"

    @property
    def report_page(self) -> Path:
        """The path to show to the user."""
        return self.given_directory / "reports" / "report.html"

    def detach_lake(self) -> StoreLayout:
        """Return this layout with a lake that does not exist, so that only the mirror of a journal is used."""
        layout = copy.copy(self)
        layout.lake = self.scratch / "no-lake"
        return layout

    def with_partial_database(self) -> StoreLayout:
        """Return this layout with the database in which `usage` builds only the marts that it reads."""
        return self._with_private_database("partial")

    def with_spare_database(self) -> StoreLayout:
        """Return this layout with the previous version of a large database, which the next run updates."""
        return self._with_private_database("spare")

    def delete_private_databases(self) -> None:
        """Delete them, and the answer that `usage` has kept from one."""
        self.usage_answer.unlink(missing_ok=True)
        for layout in (self.with_partial_database(), self.with_spare_database()):
            layout.database_stamp.unlink(missing_ok=True)
            layout.database.unlink(missing_ok=True)

    def _with_private_database(self, name: str) -> StoreLayout:
        layout = copy.copy(self)
        layout.database, layout.database_stamp = self.cache / f"{name}.duckdb", self.cache / name
        layout.database_wal = self.cache / f"{name}.duckdb.wal"
        return layout

    def has_history(self) -> bool:
        return self.lake.is_dir() or self.database.exists() or self.with_partial_database().database.exists()

    def require_history(self) -> None:
        if not self.has_history():
            raise UserError(f"no store in {self.directory}: run `runtally report` first, or specify --data")

    def list_internal_paths(self) -> set[str]:
        """Return the paths that a scan must skip when the store is inside an input directory."""
        paths = (self.lake, self.database, self.reports, self.quarantine, *self.directory.glob(".runtally-*"))
        return {*map(str, paths), str(self.given_directory / STORE_LINK_NAME)}

    def list_record_directories(self) -> list[str]:
        return [str(self.records), str(self.unsent)]

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Exclude other processes and threads, and provide an empty `scratch`. A killed process holds no lock."""
        if re.search("[?\ud800-\udfff]", str(self.directory)):
            raise UserError("DuckDB cannot use a store whose path has a ? or is not UTF-8; specify another with --data")
        create_private_directory(self.directory)
        lock = FileLock(self.lock_file, mode=PRIVATE_FILE_MODE)
        try:
            acquired_lock = lock.acquire(blocking=False)
        except Timeout:
            logger.info("waiting for another run on this store")
            acquired_lock = lock.acquire()
        with acquired_lock:
            shutil.rmtree(self.scratch, ignore_errors=True)
            create_private_directory(self.scratch)
            create_private_directory(self.cache)
            try:
                yield
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)
