"""Migrate lake format 1 to format 2: apply the name guards, and store the read origins that format 1 inferred."""

from pathlib import Path

import msgspec
import pyarrow as pa

from runtally.lake.manifest import FORMAT_VERSION, Lake, Segment
from runtally.lake.schema_enforcement import enforce_schema
from runtally.lake.segment_rewrite import replace_read_columns, write_segment
from runtally.lake.segments import Rows, read_segment, read_tables
from runtally.lake.tables import INVALID_LINES, MERGED_READS, READS, Tables
from runtally.lake.tombstones import Tombstone
from runtally.name_guards import guard_identifier, hash_text


class _MergeV1(msgspec.Struct):
    sequences: dict[str, int]  # The highest merged `sequence` of each `store_id` in the source lake.


class _TombstonesV1(msgspec.Struct):
    paths: list[str] = []
    sessions: list[str] = []
    files: tuple[int, ...] = ()


class ManifestV1(msgspec.Struct):
    """The manifest fields of format 1 that format 2 stores differently."""

    merges: dict[str, _MergeV1] = {}
    forgotten: _TombstonesV1 = msgspec.field(default_factory=_TombstonesV1)

    @classmethod
    def from_file(cls, path: Path) -> ManifestV1:
        return msgspec.json.decode(path.read_bytes(), type=cls)

    def list_tombstones(self) -> list[Tombstone]:
        return [
            *(Tombstone(paths=(hash_text(path),), files=self.forgotten.files) for path in self.forgotten.paths),
            *(Tombstone(sessions=(hash_text(guard_identifier(session)),)) for session in self.forgotten.sessions),
        ]


def migrate_rows(rows: Rows, segment: Segment, tables: Tables) -> Rows:
    """Convert the `rows` of `segment`, in format 1 or 2, to format 2."""
    is_format_1 = "extractor_version" not in rows[READS.name].column_names
    rows = {name: enforce_schema(tables[name], table) if name in tables else table for name, table in rows.items()}
    if not is_format_1:
        return rows
    reads = rows[READS.name].to_pylist()
    invalid_lines = rows[INVALID_LINES.name].to_pylist() if INVALID_LINES.name in rows else []
    truncated_ids = {line["read_id"] for line in invalid_lines if line["reason"].endswith("not read beyond this point")}
    return replace_read_columns(
        rows,
        extractor_version=[1] * len(reads),
        is_cut=(read["read_id"] in truncated_ids for read in reads),
        is_merged=(not segment.name.startswith(read["store_id"]) for read in reads),
    )


def migrate_lake(lake: Lake, old_manifest: ManifestV1, tables: Tables) -> None:
    """Rewrite every segment, and commit them together with the new version."""
    manifest = lake.manifest
    reads = read_tables(READS, lake.list_files(READS.name), ["read_id", "store_id", "sequence"]).to_pylist()
    origins = [
        {"read_id": read["read_id"], "lake": directory, "is_its_own": len(merge.sequences) == 1}
        for directory, merge in old_manifest.merges.items()
        for read in reads
        if read["sequence"] <= merge.sequences.get(read["store_id"], -1)
    ]
    added = write_segment(lake, [{MERGED_READS.name: pa.Table.from_pylist(origins, MERGED_READS.schema)}])
    for segment in manifest.segments:
        rows = read_segment(lake.directory, lake.omit_unusable_files(segment))
        added += write_segment(lake, [migrate_rows(rows, segment, tables)])
    manifest.format_version = FORMAT_VERSION
    manifest.tombstones = old_manifest.list_tombstones()
    lake.commit(added, removed=list(manifest.segments))
