"""Remove rows from the lake, and record tombstones so that no later load or merge restores them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any

from runtally.lake.inventory import list_distinct_values, read_key_columns
from runtally.lake.manifest import Lake, Segment
from runtally.lake.segment_rewrite import (
    apply_retractions,
    apply_tombstones,
    filter_reads,
    get_read_ids,
    replace_read_columns,
    write_segment,
)
from runtally.lake.segments import Rows, read_segment, read_tables
from runtally.lake.tables import FORGOTTEN, MERGED_READS, READS, RELOAD_REQUESTED
from runtally.lake.tombstones import Tombstone, TombstoneIndex, write_tombstones
from runtally.name_guards import hash_text
from runtally.store.layout import StoreLayout


@dataclass
class Removal:
    """The effect of `tombstones`, and of its retractions, on `lake`. Only `commit_removal` writes anything."""

    lake: Lake
    tombstones: list[Tombstone]
    segments: list[Segment] = field(default_factory=list)  # Segments that lose at least one row.
    read_ids: set[int] = field(default_factory=set)  # Reads that are removed entirely.
    source_paths: set[str] = field(default_factory=set)  # The paths of those reads.
    session_ids: set[str] = field(default_factory=set)  # Sessions that lose rows to `tombstones`.

    def __post_init__(self) -> None:
        self.tombstone_index = TombstoneIndex(self.tombstones)
        merged_ids = {read["read_id"] for read in _list_reads(self.lake, "is_merged") if read["is_merged"]}
        origins = _list_origins(self.lake)
        affected_ids = {origin["read_id"] for origin in origins if self.tombstone_index.has_path(origin["lake"])}
        retained_ids = {origin["read_id"] for origin in origins if not self.tombstone_index.has_path(origin["lake"])}
        self._orphan_read_ids = merged_ids & (affected_ids - retained_ids)  # Merged reads that have no origin left.
        for segment in self.lake.manifest.segments:
            original_rows = read_key_columns(self.lake.directory, self.lake.omit_unusable_files(segment))
            unretracted_rows = apply_retractions(original_rows, self.lake.manifest.retractions)
            remaining_rows = self._filter_rows(unretracted_rows)
            if any(len(remaining_rows[name]) < len(table) for name, table in original_rows.items()):
                self.segments.append(segment)
                self.read_ids |= get_read_ids(original_rows) - get_read_ids(remaining_rows)
                reads = original_rows[READS.name].to_pylist()
                self.source_paths |= {read["path"] for read in reads if read["read_id"] in self.read_ids}
                self.session_ids |= _get_session_ids(unretracted_rows) - _get_session_ids(remaining_rows)

    def commit_removal(self) -> None:
        """Rewrite `segments` without the removed rows, and commit them together with the tombstones."""
        lake, manifest = self.lake, self.lake.manifest
        is_removed = self.tombstone_index.has_path
        manifest.tombstones, manifest.has_pending_erasure = self.tombstones, False
        manifest.merged = {path: names for path, names in manifest.merged.items() if not is_removed(path)}
        for entry in manifest.merged_lakes:
            entry.paths = [path for path in entry.paths if not is_removed(path)]
        manifest.merged_lakes = [entry for entry in manifest.merged_lakes if entry.paths]
        # A lake that merges this one cannot tell these from `tombstones`.
        manifest.retractions |= {read_id: [] for read_id in self._orphan_read_ids}
        manifest.default_directories = list(
            filterfalse(self.tombstone_index.has_input_directory, manifest.default_directories)
        )
        rewritten: list[Segment] = []
        for segment in self.segments:
            rows = read_segment(lake.directory, lake.omit_unusable_files(segment))
            rewritten += write_segment(lake, [self._filter_rows(apply_retractions(rows, manifest.retractions))])
        lake.commit(rewritten, removed=self.segments)

    def _filter_rows(self, rows: Rows) -> Rows:
        return apply_tombstones(filter_reads(rows, get_read_ids(rows) - self._orphan_read_ids), self.tombstone_index)


def create_path_tombstone(lake: Lake, path_variants: Iterable[str]) -> Tombstone:
    """Create the tombstone of one path, given its equivalent `path_variants`.

    It covers each file that was ever under the path, at all of that file's paths, and the lakes merged from under it.
    """
    path_hashes = tuple(sorted(set(map(hash_text, path_variants))))
    is_removed = TombstoneIndex([Tombstone(path_hashes)]).has_path
    reads, origins = _list_reads(lake, "file_id", "path", "is_merged"), _list_origins(lake)
    retained_ids = {read["read_id"] for read in reads if not read["is_merged"]}
    retained_ids |= {origin["read_id"] for origin in origins if not is_removed(origin["lake"])}
    return Tombstone(
        path_hashes,
        files=tuple(sorted({read["file_id"] for read in reads if is_removed(read["path"])})),
        reads=tuple(sorted({origin["read_id"] for origin in origins if origin["is_its_own"]} - retained_ids)),
    )


def remove_tombstones(store: StoreLayout, lake: Lake, tombstones: Sequence[Tombstone]) -> None:
    """Remove `tombstones` from the manifest, so that the next load or merge restores the rows that they excluded."""
    lake.manifest.tombstones = [tombstone for tombstone in lake.manifest.tombstones if tombstone not in tombstones]
    write_tombstones(store.tombstones, lake.manifest.tombstones)
    lake.manifest.merged = {}
    added, removed = [], []
    for segment in lake.manifest.segments:
        reasons = read_tables(READS, lake.list_files(READS.name, [segment]), ["lacks"])["lacks"].to_pylist()
        if FORGOTTEN in reasons:
            updated_reasons = (RELOAD_REQUESTED if reason == FORGOTTEN else reason for reason in reasons)
            rows = replace_read_columns(read_segment(lake.directory, segment), lacks=updated_reasons)
            added += write_segment(lake, [rows])
            removed.append(segment)
    lake.commit(added, removed)


def _get_session_ids(rows: Rows) -> set[str]:
    return {session_id for table in rows.values() for session_id in list_distinct_values(table, "session_id")}


def _list_reads(lake: Lake, *columns: str) -> list[dict[str, Any]]:
    reads: list[dict[str, Any]] = read_tables(READS, lake.list_files(READS.name), ["read_id", *columns]).to_pylist()
    return reads


def _list_origins(lake: Lake) -> list[dict[str, Any]]:
    paths = lake.list_files(MERGED_READS.name)
    origins: list[dict[str, Any]] = read_tables(MERGED_READS, paths, list(MERGED_READS.columns)).to_pylist()
    return origins
