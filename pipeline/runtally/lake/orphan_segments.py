"""Recover segment files that the manifest does not list, as after an older backup was copied over the lake.

They may hold the only copy of some rows, so complete segments are imported and the other files are quarantined.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from runtally.file_writes import quarantine_files
from runtally.lake.manifest import Lake, Segment
from runtally.lake.merge import SegmentImporter
from runtally.lake.migrations.format_1 import migrate_rows
from runtally.lake.segments import read_sibling_checksums, read_table
from runtally.lake.tables import READS, Tables
from runtally.text import format_count

logger = logging.getLogger(__name__)

READ_ERRORS = (OSError, ValueError, KeyError, pa.ArrowException)


def recover_orphan_segments(
    lake: Lake, orphan_files: Sequence[Path], tables: Tables, quarantine_directory: Path
) -> None:
    files_by_segment: defaultdict[str, dict[str, Path]] = defaultdict(dict)
    for path in orphan_files:
        files_by_segment[path.stem][path.parent.name] = path
    importer = SegmentImporter(lake, tables)
    processed_segments: list[Segment] = []
    unusable_files: list[Path] = []
    for name, files in sorted(files_by_segment.items()):
        try:
            rows = {table: read_table(path) for table, path in files.items()}
            if READS.name in files and _is_complete_segment(lake, name, files[READS.name]):
                importer.add_segment(migrate_rows(rows, Segment(name, 0, {}), tables))
            elif any(
                set(table["read_id"].to_pylist()) - (importer.existing_read_ids - importer.incomplete_reads.keys())
                for table in rows.values()
            ):
                raise ValueError("incomplete segment with rows that are missing from the lake")
            processed_segments.append(Segment(name, 0, {}))
        except READ_ERRORS:
            unusable_files += files.values()
    if unusable_files:
        destination = quarantine_files(unusable_files, quarantine_directory)
        file_count = format_count(len(unusable_files), "file")
        logger.warning(
            "%s", f"{file_count} in {lake.directory} belonged to no complete segment; moved to {destination}"
        )
    importer.commit_segments(removed=processed_segments)
    if importer.line_count:
        line_count = format_count(importer.line_count, "line")
        logger.warning("%s", f"recovered {line_count} from segments in {lake.directory} that the manifest did not list")


def _is_complete_segment(lake: Lake, name: str, reads_file: Path) -> bool:
    """Return whether every file that `reads_file` lists exists and matches its checksum."""
    segment = Segment(name, 0, read_sibling_checksums(reads_file) or {})
    return not segment.find_damaged_tables(lake.directory)
