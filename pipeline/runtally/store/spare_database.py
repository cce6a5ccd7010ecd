"""Update a large database and its previous version in turn, so that a run copies neither."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
lazy import fcntl

from runtally.store.layout import StoreLayout

# A copy of fewer bytes takes less time than modelling one load a second time, and than modelling each of its lines.
MIN_SPARE_BYTES, BYTES_PER_LINE = 128 * 1024 * 1024, 10_000


def keep_as_spare(store: StoreLayout, new_line_count: int) -> None:
    """Keep the published database, which a version with `new_line_count` more lines is about to replace."""
    spare = store.with_spare_database()
    with suppress(OSError):  # The file system has no hard links.
        if (
            sys.platform == "linux"
            and store.database.stat().st_size > MIN_SPARE_BYTES + BYTES_PER_LINE * new_line_count
        ):
            spare.database.hardlink_to(store.database)
            store.database_stamp.copy(spare.database_stamp, preserve_metadata=True)


def take_spare(store: StoreLayout) -> bool:
    """Move the spare, which the caller has verified, to the draft's path. Return False if it is open or linked."""
    database = store.with_spare_database().database
    if is_unused := database.stat().st_nlink == 1 and not _is_open(database):
        database.rename(store.draft_database)
    return is_unused


def _is_open(path: Path) -> bool:
    """Linux grants a write lease only if nothing has the file open. Locks would miss this process, and backups."""
    if sys.platform == "linux":
        with suppress(OSError), path.open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # The default signal of a broken lease is fatal.
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            return False
    return True
