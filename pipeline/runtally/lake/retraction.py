"""Work out what merged lakes have forgotten, and which of it this lake removes.

A merged lake claims each read that it ever supplied. Its tombstones retract only its own claims, and only on reads
that it no longer holds whole. Rows are removed once every claim on them is retracted. A `store_id` alone gives a lake
no claim, since any manifest can state it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
import pyarrow as pa

from runtally.errors import UserError
from runtally.lake.inventory import DIRECTORY_COLUMNS, SESSION_COLUMNS, read_key_columns
from runtally.lake.manifest import MANIFEST_NAME, Lake, Manifest, MergedLake, read_manifest
from runtally.lake.segment_rewrite import (
    apply_retractions,
    apply_tombstones,
    filter_reads,
    get_read_ids,
    is_in,
    omit_origins,
)
from runtally.lake.segments import Rows, read_tables
from runtally.lake.tables import MERGED_READS, READS
from runtally.lake.tombstones import Retractions, TombstoneIndex, combine_retractions
from runtally.lake.working_directories import hash_directory
from runtally.name_guards import hash_text


class _Claim(NamedTuple):
    """A row of `merged_reads`."""

    read_id: int
    lake: str
    lake_store_id: str | None
    is_returned: bool | None

    def is_of(self, source: MergedLake) -> bool:
        return self.lake in source.paths and self.lake_store_id in (None, source.store_id)


class SourceUpdate:
    """Updates the entry of `lake.manifest.merged_lakes` for the lake `source`, whose path is stored as `path`."""

    def __init__(self, lake: Lake, source: Lake, path: str, load_number: int) -> None:
        self._lake, self._source, self._path, self._load_number = lake, source, path, load_number
        manifest = source.manifest
        entries = [entry for entry in lake.manifest.merged_lakes if entry.store_id == manifest.store_id]
        self._entry = next((entry for entry in entries if entry.paths[-1] == path), None)
        self._same_id_entries = [entry for entry in entries if entry is not self._entry]
        self._is_outdated = bool(self._entry and _is_older(manifest, self._entry))
        self._filters: list[tuple[TombstoneIndex, Retractions]] = []

    @property
    def has_changed(self) -> bool:
        """Whether the manifest is later than any that was merged from this lake."""
        entry, manifest = self._entry, self._source.manifest
        merged_state = entry and (entry.sequence, entry.committed_at, entry.tombstones)
        return not self._is_outdated and merged_state != (manifest.sequence, manifest.committed_at, manifest.tombstones)

    @property
    def may_be_copy(self) -> bool:
        """Whether `filter_rows` may have dropped rows in an earlier merge that it would now keep."""
        return any(entry.tombstones or entry.retractions for entry in self._same_id_entries)

    def list_required_tables(self) -> list[str]:
        """Return the tables that `update_entry` reads from every segment of the source, merged or not."""
        has_removals = self._source.manifest.tombstones or self._source.manifest.retractions
        is_required = has_removals or self._same_id_entries or (self._entry and self._entry.retractions)
        return [READS.name] if is_required else []

    def update_entry(self) -> None:
        """Record the source's state, for the next commit. An outdated copy changes nothing."""
        entry, manifest = self._entry or self._add_entry(), self._source.manifest
        if not self._is_outdated:
            entry.sequence, entry.committed_at = manifest.sequence, manifest.committed_at
            entry.tombstones = manifest.tombstones
            if manifest.tombstones or manifest.retractions or entry.retractions:
                entry.retractions = self._list_retractions(entry)
        originals = [other for other in self._same_id_entries if _is_copy(self._lake, entry, self._reads, other)]
        self._filters = [
            (TombstoneIndex(original.tombstones), original.retractions)
            for original in originals + [entry] * self._is_outdated
        ]

    def filter_rows(self, rows: Rows) -> Rows:
        """If the source is an outdated copy of a merged lake, return `rows` without what that lake has forgotten."""
        for tombstones, retractions in self._filters:
            rows = apply_retractions(rows | apply_tombstones(omit_origins(rows), tombstones), retractions)
        return rows

    @cached_property
    def _reads(self) -> dict[int, str | None]:
        """The `lacks` of each read that the source holds."""
        reads = read_tables(READS, self._source.list_files(READS.name), ["read_id", "lacks"])
        return dict(zip(*reads.to_pydict().values(), strict=True))

    def _add_entry(self) -> MergedLake:
        """Return the entry of the lake that was moved to this path, or else a new one."""
        entries, path = self._lake.manifest.merged_lakes, self._path
        first_load = 0 if path in self._lake.manifest.merged else self._load_number
        for other in self._same_id_entries:
            if _list_claimed_reads(self._lake, other).isdisjoint(self._reads):
                continue
            if not _is_at_path(other):
                self._same_id_entries.remove(other)
                self._is_outdated = _is_older(self._source.manifest, other)
                other.paths = [*(former for former in other.paths if former != path), path]
                return other
            if path in other.paths:  # It is back, so `other` was a copy, and neither takes precedence.
                other.paths.remove(path)
                first_load = other.first_load
        entries.append(entry := MergedLake([path], self._source.manifest.store_id, first_load))
        return entry

    def _list_retractions(self, entry: MergedLake) -> Retractions:
        whole_ids = {read_id for read_id, lacks in self._reads.items() if not lacks}
        read_ids = _list_claimed_reads(self._lake, entry) - whole_ids
        earlier = {read_id: digests for read_id, digests in entry.retractions.items() if read_id not in self._reads}
        stated = combine_retractions(earlier, self._source.manifest.retractions)
        stated = {read_id: digests for read_id, digests in stated.items() if read_id in read_ids}
        read_ids -= {read_id for read_id, digests in stated.items() if not digests}
        return combine_retractions(stated, *_match_tombstones(self._lake, read_ids, TombstoneIndex(entry.tombstones)))


def update_retractions(lake: Lake) -> None:
    """Commit the retractions on which all claims agree, for erasure. Call this after a load's last merge."""
    manifest, entries = lake.manifest, lake.manifest.merged_lakes
    read_ids = {id for entry in entries for id in entry.retractions if manifest.retractions.get(id) != []}
    if not read_ids:
        return
    reads = read_tables(READS, lake.list_files(READS.name), ["read_id", "is_merged"])
    read_ids &= set(reads["read_id"].filter(reads["is_merged"]).to_pylist())
    originals = [entry for entry in entries if not read_ids.isdisjoint(entry.retractions)]
    copies = [
        (entry, original)
        for original in originals
        for entry in entries
        if entry.store_id == original.store_id and _is_copy(lake, entry, _list_claimed_reads(lake, entry), original)
    ]
    claims_by_read: defaultdict[int, list[_Claim]] = defaultdict(list)
    for claim in _read_claims(lake, "read_id", read_ids):
        claims_by_read[claim.read_id].append(claim)

    def get_retracted_digests(claim: _Claim) -> list[str] | None:
        sources = [entry for entry in originals if claim.is_of(entry)]
        sources += [original for copy, original in copies if claim.is_of(copy)]
        return next((entry.retractions[claim.read_id] for entry in sources if claim.read_id in entry.retractions), None)

    agreed: Retractions = {}
    for read_id, claims in claims_by_read.items():
        digest_lists = list(map(get_retracted_digests, [claim for claim in claims if not claim.is_returned] or claims))
        if None not in digest_lists:
            if not (partial_sets := [set(digests) for digests in digest_lists if digests]):
                agreed[read_id] = []
            elif shared_digests := set.intersection(*partial_sets):
                agreed[read_id] = sorted(shared_digests)
    if (combined := combine_retractions(manifest.retractions, agreed)) != manifest.retractions:
        manifest.retractions, manifest.has_pending_erasure = combined, True
        lake.commit()


def _is_older(manifest: Manifest, entry: MergedLake) -> bool:
    """Both are compared, since a restored backup lowers `sequence`, and a corrected clock lowers `committed_at`."""
    is_later = manifest.committed_at and (not entry.committed_at or manifest.committed_at > entry.committed_at)
    return manifest.sequence < entry.sequence and not is_later


def _is_at_path(entry: MergedLake) -> bool:
    """A lake whose manifest exists and cannot be read is assumed to be there."""
    try:
        with suppress(PermissionError, UserError, msgspec.DecodeError):
            return read_manifest(Path(entry.paths[-1], MANIFEST_NAME)).store_id == entry.store_id
    except OSError:
        return False
    return True


def _is_copy(lake: Lake, entry: MergedLake, read_ids: Collection[int], original: MergedLake) -> bool:
    """Return whether `entry`, which has `read_ids`, arrived after `original` with nothing that it had not supplied."""
    return original.first_load < entry.first_load and _list_claimed_reads(lake, original).issuperset(read_ids)


def _list_claimed_reads(lake: Lake, entry: MergedLake) -> set[int]:
    return {claim.read_id for claim in _read_claims(lake, "lake", entry.paths) if claim.is_of(entry)}


def _read_claims(lake: Lake, column: str, values: Collection[object]) -> Iterator[_Claim]:
    """Yield the claims whose `column` is among `values`."""
    origins = read_tables(MERGED_READS, lake.list_files(MERGED_READS.name), list(MERGED_READS.columns))
    origins = origins.filter(is_in(origins[column], values))
    store_ids: dict[int, str] = {}
    if origins["lake_store_id"].null_count:  # An earlier release merged them. A lake's own reads have its `store_id`.
        reads = read_tables(READS, lake.list_files(READS.name), ["read_id", "store_id"])
        reads = reads.filter(is_in(reads["read_id"], origins["read_id"].filter(origins["is_its_own"]).to_pylist()))
        store_ids = dict(zip(*reads.to_pydict().values(), strict=True))
    for read_id, path, store_id, is_returned in zip(*origins.select(_Claim._fields).to_pydict().values(), strict=True):
        yield _Claim(read_id, path, store_id or store_ids.get(read_id), is_returned)


def _match_tombstones(lake: Lake, read_ids: set[int], tombstones: TombstoneIndex) -> Iterator[Retractions]:
    """Yield what `tombstones` remove from the reads `read_ids` of `lake`."""
    for segment in lake.manifest.segments if read_ids and tombstones else ():
        reads = read_tables(READS, lake.list_files(READS.name, [segment]), ["read_id"])
        if read_ids.isdisjoint(reads["read_id"].to_pylist()):
            continue
        rows = filter_reads(omit_origins(read_key_columns(lake.directory, lake.omit_unusable_files(segment))), read_ids)
        remaining_ids = get_read_ids(apply_tombstones(rows, tombstones))
        yield {read_id: [] for read_id in get_read_ids(rows) - remaining_ids}
        for table in filter_reads(rows, remaining_ids).values():
            yield from _match_keys(table, tombstones)


def _match_keys(table: pa.Table, tombstones: TombstoneIndex) -> Iterator[Retractions]:
    for column in {*SESSION_COLUMNS, *DIRECTORY_COLUMNS}.intersection(table.column_names):
        has_tombstone, get_digest = (
            (tombstones.has_session, hash_text)
            if column in SESSION_COLUMNS
            else (tombstones.has_directory, hash_directory)
        )
        for value in filter(has_tombstone, table[column].unique().to_pylist()):
            read_ids = table["read_id"].filter(is_in(table[column], [value])).unique().to_pylist()
            yield dict.fromkeys(read_ids, [get_digest(value)])  # noqa: RUF024  (The lists are never mutated.)
