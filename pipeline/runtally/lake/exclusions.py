"""Keep a lake's tombstones in step with the config's `exclude` patterns, of which only hashes are stored.

Each pattern has a tombstone, which collects the sessions that loads find to match it.
"""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from runtally.lake.manifest import Exclusion, Lake
from runtally.lake.tombstones import Tombstone, TombstoneIndex, write_tombstones
from runtally.lake.working_directories import hash_directory_slug
from runtally.name_guards import hash_text
from runtally.store.layout import StoreLayout
from runtally.text import format_count

# Only a change of the patterns needs these.
lazy from runtally.lake.erasure import StoreContents
lazy from runtally.lake.inventory import Inventory
lazy from runtally.lake.removal import remove_tombstones
lazy from runtally.lake.segments import read_tables
lazy from runtally.lake.tables import READS

logger = logging.getLogger(__name__)


def apply_exclude_patterns(store: StoreLayout, lake: Lake, patterns: Sequence[str]) -> None:
    """Make `patterns`, and no others, apply to the rows that `lake` gains. Stored rows are not removed."""
    manifest, lake.exclude_patterns = lake.manifest, patterns
    patterns_by_digest = {hash_text(pattern): pattern for pattern in patterns}
    if obsolete := [t for t in manifest.tombstones if t.pattern and t.pattern not in patterns_by_digest]:
        pattern_count = format_count(len({tombstone.pattern for tombstone in obsolete}), "pattern")
        logger.warning("`exclude` has lost %s since the last load, so what matched is loaded again", pattern_count)
        manifest.exclusions = {key: value for key, value in manifest.exclusions.items() if key in patterns_by_digest}
        remove_tombstones(store, lake, obsolete)
    if new_digests := sorted(patterns_by_digest.keys() - manifest.exclusions.keys()):
        inventory = StoreContents(store, lake).inventory
        for digest in new_digests:
            stored = create_pattern_tombstone(lake, inventory, patterns_by_digest[digest])
            manifest.exclusions[digest] = (
                Exclusion(True, stored.sessions, stored.directories) if stored else Exclusion()
            )
        known_digests = {tombstone.pattern for tombstone in manifest.tombstones}
        manifest.tombstones += [Tombstone(pattern=digest) for digest in new_digests if digest not in known_digests]
        lake.commit()
        write_tombstones(store.tombstones, manifest.tombstones)


def create_pattern_tombstone(lake: Lake, inventory: Inventory, pattern: str) -> Tombstone | None:
    """Return the tombstone of all in `inventory` and `lake` that `pattern` matches, or None if there is nothing."""
    [tombstone] = inventory.extend_tombstones([inventory.match_pattern(pattern)])
    index = TombstoneIndex([tombstone], [pattern])
    reads = read_tables(READS, lake.list_files(READS.name), ["file_id", "path"]).to_pylist()
    file_ids = {read["file_id"] for read in reads if index.has_directory_of_log(read["path"])}
    slugs = set(map(hash_directory_slug, filter(index.has_directory, inventory.sessions_by_directory)))
    tombstone = replace(tombstone, files=tuple(sorted(file_ids)), directories=(*tombstone.directories, *sorted(slugs)))
    return tombstone if tombstone.directories or tombstone.files else None


def may_hold_matches(lake: Lake, patterns: Sequence[str]) -> bool:
    """Return whether `lake` holds data that one of `patterns` matches, or has not been searched for it."""
    return any(
        lake.manifest.exclusions.get(hash_text(pattern), Exclusion(True)).has_stored_data for pattern in patterns
    )
