"""Rewrite segments: the steps shared by compaction, merging, removal and salvage."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from runtally.lake.inventory import DIRECTORY_COLUMNS, SESSION_COLUMNS, list_distinct_values
from runtally.lake.manifest import Lake, Segment
from runtally.lake.schema_enforcement import enforce_schema
from runtally.lake.segments import Rows, SegmentWriter
from runtally.lake.tables import FORGOTTEN, MERGED_READS, READS
from runtally.lake.tombstones import Retractions, Tombstone, TombstoneIndex


def write_segment(lake: Lake, parts: Sequence[Rows]) -> list[Segment]:
    """Concatenate `parts`, whose columns may differ, into one draft segment. Return [] if they have no rows."""
    writer = SegmentWriter(lake.directory, lake.generate_segment_name())
    reads = pa.concat_tables(
        part.get(READS.name, READS.schema.empty_table()).select(["read_id", "sequence"]) for part in parts
    )
    for name in {name for part in parts for name in part}:
        table = pa.concat_tables((part[name] for part in parts if name in part), promote_options="default")
        # Write one row group per load, so that a corrupt byte loses at most one load's rows. `reads` is the exception:
        # every load opens it, and a single row group is faster to read.
        sequences = reads["sequence"].take(pc.index_in(table["read_id"], reads["read_id"].combine_chunks()))
        if name == READS.name:
            ends = [len(table)]
        else:
            ends = pc.run_end_encode(sequences.combine_chunks()).run_ends.to_pylist()
        for start, end in pairwise([0, *ends]):
            writer.add_rows(name, table.slice(start, end - start))
            writer.end_row_group(name)
    return writer.close()


def is_in(column: pa.ChunkedArray, values: Iterable[object]) -> pa.ChunkedArray:
    return pc.is_in(column, pa.array(list(values), column.type))


def get_read_ids(rows: Rows) -> set[int]:
    return set(rows[READS.name]["read_id"].to_pylist())


def filter_reads(rows: Rows, read_ids: Collection[int]) -> Rows:
    """Return the rows that belong to `read_ids`.

    `merged_reads` is not filtered: an origin is recorded each time a read is merged again, so it can be in a different
    segment from its read.
    """
    return {
        name: table if name == MERGED_READS.name else table.filter(is_in(table["read_id"], read_ids))
        for name, table in rows.items()
    }


def omit_origins(rows: Rows) -> Rows:
    """Return `rows` without `merged_reads`, whose paths another lake's tombstones must not match."""
    return {name: table for name, table in rows.items() if name != MERGED_READS.name}


def replace_read_columns(rows: Rows, **columns: Iterable[object]) -> Rows:
    """Return `rows` with the given `columns` of the `reads` table replaced."""
    reads = enforce_schema(READS, rows[READS.name])
    for name, values in columns.items():
        reads = reads.set_column(reads.column_names.index(name), name, pa.array(list(values), reads[name].type))
    return rows | {READS.name: reads}


def apply_tombstones(rows: Rows, tombstone_index: TombstoneIndex) -> Rows:
    """Return `rows` without the sessions, working directories, files and reads in `tombstone_index`.

    A read that loses rows gets `lacks` = FORGOTTEN, or is dropped if it has no session left.
    """
    if not tombstone_index:
        return rows
    rows, affected_ids, ids_with_sessions = _remove_sessions(rows, tombstone_index)
    reads = enforce_schema(READS, rows[READS.name]).to_pylist()
    rows = replace_read_columns(
        rows, lacks=(FORGOTTEN if read["read_id"] in affected_ids else read["lacks"] for read in reads)
    )
    if origins := rows.get(MERGED_READS.name):
        removed_lakes = filter(tombstone_index.has_path, origins["lake"].unique().to_pylist())
        rows = rows | {MERGED_READS.name: origins.filter(pc.invert(is_in(origins["lake"], removed_lakes)))}
    files_with_sessions = {read["file_id"] for read in reads if read["read_id"] in ids_with_sessions}
    emptied_ids = affected_ids - ids_with_sessions
    emptied_files = {read["file_id"] for read in reads if read["read_id"] in emptied_ids} - files_with_sessions
    # A pattern can also match another directory's slug, so it decides only for a file that never had a session.
    slug_files = {
        read["file_id"]
        for read in reads
        if read["start_offset"] == 0 and read["file_id"] not in files_with_sessions
        if tombstone_index.patterns.has_slug_in(read["path"])
    }

    def is_retained(read: dict[str, Any]) -> bool:
        if tombstone_index.has_file(read["file_id"], read["path"]):
            return False
        return read["read_id"] in ids_with_sessions or not (
            tombstone_index.is_named_in_path(read["path"])
            or read["file_id"] in slug_files
            or (read["is_unfinished"] and read["file_id"] in emptied_files)
        )

    retained_ids = {read["read_id"] for read in reads if is_retained(read)}
    return filter_reads(rows, retained_ids - emptied_ids - tombstone_index.read_ids)


def apply_retractions(rows: Rows, retractions: Retractions) -> Rows:
    """Return `rows` without those in `retractions`. Other reads keep their rows of the same sessions."""
    read_ids = get_read_ids(rows)
    if not (retracted_ids := read_ids & retractions.keys()):
        return rows
    ids_by_digests: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for read_id in filter(retractions.get, retracted_ids):
        ids_by_digests[tuple(retractions[read_id])].append(read_id)
    parts = [filter_reads(rows, read_ids - retracted_ids)]
    for digests, ids in ids_by_digests.items():
        index = TombstoneIndex([Tombstone(sessions=digests, directories=digests)])
        parts.append(apply_tombstones(filter_reads(omit_origins(rows), ids), index))
    return {
        name: pa.concat_tables((part[name] for part in parts if name in part), promote_options="default")
        for name in rows
    }


def _remove_sessions(rows: Rows, tombstone_index: TombstoneIndex) -> tuple[Rows, set[int], set[int]]:
    """Return `rows` without tombstoned sessions, the ids of reads that lost rows, and of those with a session left."""
    remaining_rows = dict(rows)
    affected_ids: set[int] = set()
    ids_with_sessions: set[int] = set()
    predicates = dict.fromkeys(SESSION_COLUMNS, tombstone_index.has_session)
    predicates |= dict.fromkeys(DIRECTORY_COLUMNS, tombstone_index.has_directory)  # For rows without a session.
    for name, table in rows.items():
        for column, has_tombstone in predicates.items():
            if removed_values := list(filter(has_tombstone, list_distinct_values(table, column))):
                is_removed = is_in(table[column], removed_values)
                affected_ids.update(table["read_id"].filter(is_removed).unique().to_pylist())
                remaining_rows[name] = table = table.filter(pc.invert(is_removed))
        if "session_id" in table.column_names:
            ids_with_sessions.update(table["read_id"].filter(pc.is_valid(table["session_id"])).unique().to_pylist())
    return remaining_rows, affected_ids, ids_with_sessions
