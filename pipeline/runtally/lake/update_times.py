"""When a lake, and each lake that it merged, was last brought up to date with its inputs.

A load that finds nothing new commits nothing, so these times are in a file of their own, which is copied with the lake.
Without that file, a lake is as old as its newest read.
"""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Self

import msgspec

from runtally.file_writes import replace_file
from runtally.lake.manifest import MANIFEST_NAME, read_manifest
from runtally.name_guards import hash_text
from runtally.store.batch_log import BATCHES
from runtally.text import format_path

UPDATE_TIMES_NAME = "runtally-lake.updates"
_MIN_WRITE_INTERVAL = timedelta(hours=1)  # Spares most commands a synced write.

type _Instant = Annotated[datetime, msgspec.Meta(tz=True)]


class Replacement(msgspec.Struct):
    """Another store's lake took the path of a merged one, as after a laptop is installed again."""

    last_updated_at: _Instant  # Of the earlier lake.
    detected_at: _Instant
    store_id: str  # Of the later lake.


class _MergedLake(msgspec.Struct):
    updated_at: _Instant | None = None
    stores: dict[str, _Instant] = {}  # By store id: the lake itself, and those that it merged in turn.
    store_id: str | None = None
    replacements: list[Replacement] = []


class UpdateTimes(msgspec.Struct):
    updated_at: _Instant | None = None  # The last load that could read all of its inputs.
    merged: dict[str, _MergedLake] = {}  # By the digest of the lake's path, so that a forgotten path is not kept.

    @classmethod
    def read_file(cls, lake_directory: Path) -> Self:
        with suppress(OSError, msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode((lake_directory / UPDATE_TIMES_NAME).read_bytes(), type=cls)
        return cls()

    def get_merged_time(self, path: str, store_id: str | None) -> datetime | None:
        """Return the last update of the lake at `path` or, with `store_id`, of that store as the lake knew it."""
        lake = self.merged.get(hash_text(path), _MergedLake())
        return lake.stores.get(store_id) if store_id else lake.updated_at

    def list_replacements(self, path: str) -> list[Replacement]:
        return self.merged.get(hash_text(path), _MergedLake()).replacements


def record_update(lake_directory: Path, merged_directories: list[str], is_complete: bool) -> None:
    """Record a load, which merged the lakes in `merged_directories`. It `is_complete` if it could read every input."""
    now, stored = datetime.now(UTC), UpdateTimes.read_file(lake_directory)
    times = UpdateTimes(stored.updated_at, dict(stored.merged))
    if is_complete and not (stored.updated_at and timedelta() <= now - stored.updated_at < _MIN_WRITE_INTERVAL):
        times.updated_at = now
    for directory in merged_directories:
        with suppress(OSError, msgspec.DecodeError):  # It is being copied again, so the next load records it.
            key, lake = hash_text(format_path(directory)), _read_merged_lake(Path(directory))
            previous = stored.merged.get(key, _MergedLake())
            lake.replacements = list(previous.replacements)
            if previous.updated_at and previous.store_id and lake.store_id and previous.store_id != lake.store_id:
                lake.replacements.append(Replacement(previous.updated_at, now, lake.store_id))
            times.merged[key] = lake
    if times != stored:
        replace_file(lake_directory / UPDATE_TIMES_NAME, msgspec.json.encode(times))


def _read_merged_lake(directory: Path) -> _MergedLake:
    times = UpdateTimes.read_file(directory)
    # Earlier versions wrote no such file, but logged each nightly batch.
    batches = () if times.updated_at else BATCHES.read_lake_copy(directory)
    batch_times = (batch.started_at.astimezone(UTC) for batch in batches if batch.unreadable_inputs == 0)
    updated_at = times.updated_at or max(batch_times, default=None)
    stores = dict(sorted(item for lake in times.merged.values() for item in lake.stores.items()))
    store_id = read_manifest(directory / MANIFEST_NAME).store_id
    if updated_at:
        stores[store_id] = updated_at
    return _MergedLake(updated_at, stores, store_id)
