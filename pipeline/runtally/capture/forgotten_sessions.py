"""Apply a store's tombstones and `exclude` to the sessions in a temporary lake, so that no record holds them."""

import os
from collections.abc import Sequence

from runtally.lake.inventory import read_lake_keys, update_tombstones
from runtally.lake.manifest import Lake
from runtally.lake.tombstones import Tombstone, TombstoneIndex, read_tombstones
from runtally.load.discovery import InputFile
from runtally.name_guards import hash_text
from runtally.store.layout import StoreLayout
from runtally.text import format_path


def index_tombstones(store: StoreLayout, exclude_patterns: Sequence[str], lake: Lake) -> TombstoneIndex:
    """Return the tombstones of `store`, with the sessions of `lake` that ran in a forgotten or excluded directory."""
    lake.exclude_patterns = exclude_patterns
    lake.manifest.tombstones = read_tombstones(store.tombstones)
    lake.manifest.tombstones += [Tombstone(pattern=hash_text(pattern)) for pattern in exclude_patterns]
    return update_tombstones(lake, read_lake_keys(lake))


def is_log_forgotten(tombstones: TombstoneIndex, session_id: str, files: Sequence[InputFile]) -> bool:
    paths = (format_path(resolve(file.path)) for file in files for resolve in (os.path.abspath, os.path.realpath))
    return tombstones.has_session(session_id) or any(map(tombstones.has_path, paths))
