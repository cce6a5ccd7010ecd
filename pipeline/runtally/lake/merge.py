"""Import rows from other lakes and orphan segments.

A read has the same `read_id` in every lake, so each read is imported only once.
"""

from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from runtally.errors import UserError
from runtally.lake.inventory import update_tombstones
from runtally.lake.manifest import DIAGNOSTIC_TABLES, MANIFEST_NAME, Lake, Segment, read_manifest
from runtally.lake.migrations.format_1 import migrate_rows
from runtally.lake.retraction import SourceUpdate
from runtally.lake.segment_rewrite import (
    apply_retractions,
    apply_tombstones,
    filter_reads,
    get_read_ids,
    replace_read_columns,
    write_segment,
)
from runtally.lake.segments import Rows, read_segment, read_table, read_tables
from runtally.lake.tables import DAMAGED, FORGOTTEN, MERGED_READS, READS, RELOAD_REQUESTED, Tables
from runtally.text import format_path


class SegmentImporter:
    """Writes the reads that `lake` lacks as draft segments, and commits them atomically."""

    def __init__(self, lake: Lake, tables: Tables, source: Lake | None = None) -> None:
        """`source` is the merged lake. If it is None, rows count as local and keep the origins in `merged_reads`."""
        self.lake, self.tables, self.source = lake, tables, source
        existing_reads = read_tables(READS, lake.list_files(READS.name), ["read_id", "lacks", "is_merged"]).to_pydict()
        self.existing_read_ids = set(existing_reads["read_id"])
        # Maps `read_id` to `is_merged`.
        self.incomplete_reads = {
            read_id: is_merged
            for read_id, lacks, is_merged in zip(*existing_reads.values(), strict=True)
            # The source may have undone what it forgot. This lake's own tombstones apply to the repaired read again.
            if lacks in (DAMAGED, RELOAD_REQUESTED) or (source and is_merged and lacks == FORGOTTEN)
        }
        origins = read_tables(MERGED_READS, lake.list_files(MERGED_READS.name), ["read_id", "lake"]).to_pydict()
        self.origins = set(zip(*origins.values(), strict=True))
        self.draft_segments: list[Segment] = []
        self.repaired_read_ids: set[int] = set()
        self.line_count = 0

    def add_segment(self, rows: Rows) -> None:
        """Write the reads in `rows` that are new, or that repair an incomplete read, as a draft segment."""
        manifest = self.lake.manifest
        origins = rows[MERGED_READS.name].to_pylist() if MERGED_READS.name in rows else []
        if self.source:
            origins = self._create_origins(self.source, rows[READS.name].to_pylist(), origins)
            returned_ids = {origin["read_id"] for origin in origins if origin["is_returned"]}
            rows = apply_retractions(
                rows, {id: manifest.retractions[id] for id in returned_ids & manifest.retractions.keys()}
            )
        reads = rows[READS.name].to_pylist()
        origins = [origin for origin in origins if (origin["read_id"], origin["lake"]) not in self.origins]
        rows[MERGED_READS.name] = pa.Table.from_pylist(origins, MERGED_READS.schema)
        repaired_ids = {
            read["read_id"] for read in reads if read["read_id"] in self.incomplete_reads and not read["lacks"]
        }
        is_merged = (
            self.incomplete_reads.get(read["read_id"], bool(self.source) or read["is_merged"]) for read in reads
        )
        rows = replace_read_columns(rows, is_merged=is_merged)
        imported_ids = (get_read_ids(rows) - self.existing_read_ids) | (repaired_ids - self.repaired_read_ids)
        rows = filter_reads(rows, imported_ids)
        for read_id in imported_ids & manifest.retractions.keys():
            if self.source:  # It has the read again, or it is another lake.
                del manifest.retractions[read_id]
            else:
                manifest.has_pending_erasure = True
        rows = apply_tombstones(rows, update_tombstones(self.lake, [rows]))
        self.draft_segments += write_segment(self.lake, [rows])
        self.existing_read_ids |= get_read_ids(rows)
        self.origins |= {(origin["read_id"], origin["lake"]) for origin in origins}
        self.repaired_read_ids |= repaired_ids
        self.line_count += sum(rows[READS.name]["lines"].to_pylist())
        if not self.source:  # Later reads must get a higher `sequence` than these.
            local_sequences = (read["sequence"] for read in reads if not read["is_merged"])
            manifest.sequence = max([manifest.sequence, *local_sequences])

    def commit_segments(self, removed: list[Segment] | None = None) -> None:
        """Commit the draft segments, drop `removed`, and delete the incomplete copies of repaired reads."""
        lake, removed = self.lake, list(removed or ())
        for segment in lake.manifest.segments if self.repaired_read_ids else ():
            reads_path = segment.get_path(lake.directory, READS.name)
            read_ids = set(read_table(reads_path, ["read_id"])["read_id"].to_pylist())
            if read_ids & self.repaired_read_ids:
                rows = filter_reads(read_segment(lake.directory, segment), read_ids - self.repaired_read_ids)
                self.draft_segments += write_segment(lake, [rows])
                removed.append(segment)
        lake.commit(self.draft_segments, removed)

    def _create_origins(
        self, source: Lake, reads: list[dict[str, Any]], source_origins: list[dict[str, Any]]
    ) -> list[dict[str, Any]]:
        """Return a row of `merged_reads` for each of `reads`. `source_origins` are the rows that `source` has."""
        store_id, source_id = self.lake.manifest.store_id, source.manifest.store_id
        returned_ids = {origin["read_id"] for origin in source_origins if origin.get("lake_store_id") == store_id}
        return [
            {
                "read_id": read["read_id"],
                "lake": format_path(str(source.directory)),
                "is_its_own": not read["is_merged"],
                "lake_store_id": source_id,
                "is_returned": read["is_merged"] and (source_id == store_id or read["read_id"] in returned_ids),
            }
            for read in reads
        ]


def merge_lake(lake: Lake, directory: Path, tables: Tables, load_number: int) -> int:
    """Atomically import the reads that `lake` lacks from the lake in `directory`, and return their line count.

    What that lake has forgotten is recorded for `update_retractions`. A load's merges share `load_number`.
    """
    source, path = _open_source(directory), format_path(str(directory))
    update = SourceUpdate(lake, source, path, load_number)
    imported_names = set(() if update.has_changed and update.may_be_copy else lake.manifest.merged.get(path, ()))
    new_segments = [segment for segment in source.manifest.segments if segment.name not in imported_names]
    if not (new_segments or update.has_changed):
        return 0
    for segment in source.manifest.segments:
        _verify_tables(source, segment, update.list_required_tables() if segment.name in imported_names else None)
    update.update_entry()
    importer = SegmentImporter(lake, tables, source)
    for segment in new_segments:
        importer.add_segment(update.filter_rows(migrate_rows(read_segment(directory, segment), segment, tables)))
    lake.manifest.merged[path] = [segment.name for segment in source.manifest.segments]
    importer.commit_segments()
    return importer.line_count


def adopt_lake(lake: Lake, directory: Path, tables: Tables) -> None:
    """Atomically import the reads that `lake` lacks from the lake in `directory`, as if `lake` had loaded them."""
    source, importer = _open_source(directory), SegmentImporter(lake, tables)
    for segment in source.manifest.segments:
        _verify_tables(source, segment)
        importer.add_segment(migrate_rows(read_segment(directory, segment), segment, tables))
    importer.commit_segments()


def _open_source(directory: Path) -> Lake:
    try:
        return Lake(directory, read_manifest(directory / MANIFEST_NAME))
    except FileNotFoundError, msgspec.DecodeError:
        raise UserError(f"{directory / MANIFEST_NAME} is damaged or missing, so this lake is half copied") from None


def _verify_tables(source: Lake, segment: Segment, tables: list[str] | None = None) -> None:
    """Raise UserError if a file of `tables`, or of any table, is damaged. A damaged diagnostic table is dropped."""
    checksums = {table: checksum for table, checksum in segment.checksums.items() if tables is None or table in tables}
    for table in Segment(segment.name, segment.rows, checksums).find_damaged_tables(source.directory):
        path = segment.get_path(source.directory, table)
        if table not in DIAGNOSTIC_TABLES or not path.exists():
            raise UserError(f"{path} is damaged or missing, so this lake is half copied; none of it was merged")
        del segment.checksums[table]
