"""The manifest lists every segment of the lake with its checksums. Replacing it is the commit."""

import os
import re
import secrets
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Self

import msgspec
import xxhash

from runtally.errors import UserError
from runtally.file_writes import create_private_directory, replace_file, sync_path
from runtally.lake.tombstones import Retractions, Tombstone
from runtally.name_guards import GUARD_VERSION

FORMAT_VERSION = 2
MANIFEST_NAME = "runtally-lake.json"
BACKUP_MANIFEST_NAME = "runtally-lake.spare"
SEGMENT_FILE = re.compile(r"[0-9a-f]{12}-\d{6,}-[0-9a-f]{8}\.parquet")
DRAFT_SUFFIX = ".tmp"  # Appended to the name of a segment's file until it is committed.
DIAGNOSTIC_TABLES = ("invalid_lines", "dropped_values")  # No metric depends on these tables.

# Restricted because names are used in paths, and a manifest can come from another machine.
Name = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-z_-]+\Z")]


class Segment(msgspec.Struct):
    """A set of reads and all of their rows: one file, `<table>/<name>.parquet`, for each non-empty table."""

    name: Name
    rows: int
    checksums: dict[Name, str]

    def get_path(self, directory: Path, table: str, suffix: str = "") -> Path:
        return directory / table / f"{self.name}.parquet{suffix}"

    def list_tables(self) -> list[str]:
        """Return the table names with `reads` last.

        The `reads` file holds the checksums of the others, so it shows whether a segment is complete.
        """
        return sorted(self.checksums, key=lambda table: table == "reads")

    def find_damaged_tables(self, directory: Path) -> list[str]:
        """Return the tables whose file in `directory` is missing or does not match its checksum."""
        return [
            table
            for table, expected in self.checksums.items()
            if not (path := self.get_path(directory, table)).is_file()
            or compute_checksum(path.read_bytes()) != expected
        ]


class MergedLake(msgspec.Struct, omit_defaults=True):
    """Another store's lake, as its latest merged manifest describes it. A path and a `store_id` identify it."""

    paths: list[str]  # The last is its current path. It was moved from the others.
    store_id: Name
    first_load: int  # Orders the merged lakes. Those that one load merged for the first time have the same value.
    sequence: int = 0
    committed_at: datetime | None = None
    tombstones: list[Tombstone] = []
    retractions: Retractions = {}  # What it forgot of the reads that came from it.


class Exclusion(msgspec.Struct, omit_defaults=True):
    """What an `exclude` pattern is known to match. It applies to new rows only, unlike the pattern's tombstone."""

    has_stored_data: bool = False  # It matched data that was stored before it, which stays until it is forgotten.
    stored_sessions: tuple[str, ...] = ()  # The hashes of that data's sessions, which gain no rows.
    directories: tuple[str, ...] = ()  # Hashes of the matching directories, for logs that have only such a hash.


class Manifest(msgspec.Struct):
    format_version: int
    store_id: Name
    sequence: int = 0
    committed_at: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    segments: list[Segment] = []
    # Segments replaced by the last commit. Other unlisted segments are never deleted without inspection.
    retired: list[Name] = []
    merged: dict[str, list[Name]] = {}  # For each merged lake's path, the names of the segments imported from it.
    merged_lakes: list[MergedLake] = []
    retractions: Retractions = {}  # Those in effect: no other merged lake still has the rows.
    tombstones: list[Tombstone] = msgspec.field(default_factory=list, name="forgettings")
    exclusions: dict[str, Exclusion] = {}  # By the hash of each `exclude` pattern.
    guard_version: int = 0  # The GUARD_VERSION whose guards every stored name has passed.
    has_pending_erasure: bool = False  # The store may still hold something that `tombstones` or `retractions` gained.
    # Every directory that was a default input directory in any load.
    default_directories: list[str] = msgspec.field(default_factory=list, name="default_folders")


class _ManifestVersion(msgspec.Struct):
    format_version: int


def compute_checksum(content: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def read_manifest(path: Path) -> Manifest:
    """Decode the manifest at `path`. Raise DecodeError if it is corrupt, and UserError if its format is newer."""
    content = path.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_ManifestVersion).format_version
        if version <= FORMAT_VERSION:
            return msgspec.json.decode(content, type=Manifest)
    except UnicodeError as error:
        raise msgspec.DecodeError(str(error)) from None
    raise UserError(
        f"{path.parent} has lake format version {version}, and this runtally reads up to {FORMAT_VERSION}: "
        "upgrade runtally"
    )


class Lake:
    def __init__(self, directory: Path, manifest: Manifest) -> None:
        self.directory = directory
        self.manifest = manifest
        self.unusable_files: set[Path] = set()  # Damaged files of DIAGNOSTIC_TABLES, which `list_files` omits.
        self.exclude_patterns: Sequence[str] = ()  # They apply to new rows, and are never written.

    @classmethod
    def create_empty(cls, directory: Path) -> Self:
        return cls(directory, Manifest(FORMAT_VERSION, secrets.token_hex(6), guard_version=GUARD_VERSION))

    def list_files(self, table: str, segments: Iterable[Segment] | None = None) -> list[Path]:
        selected_segments = self.manifest.segments if segments is None else segments
        paths = (segment.get_path(self.directory, table) for segment in selected_segments if table in segment.checksums)
        return [path for path in paths if path not in self.unusable_files]

    def omit_unusable_files(self, segment: Segment) -> Segment:
        checksums = {
            table: checksum for table, checksum in segment.checksums.items() if self.list_files(table, [segment])
        }
        return msgspec.structs.replace(segment, checksums=checksums)

    def generate_segment_name(self) -> str:
        return f"{self.manifest.store_id}-{self.manifest.sequence + 1:06d}-{secrets.token_hex(4)}"

    def add_segments(self, added: Iterable[Segment]) -> list[Path]:
        """Rename the draft files of `added`, list the segments in the in-memory manifest, and return the new paths.

        The change is not durable until `commit`.
        """
        paths = []
        for segment in added:
            for table in segment.list_tables():
                draft_path = segment.get_path(self.directory, table, DRAFT_SUFFIX)
                paths.append(draft_path.replace(segment.get_path(self.directory, table)))
            self.manifest.segments.append(segment)
        return paths

    def commit(self, added: Iterable[Segment] = (), removed: Iterable[Segment] = ()) -> None:
        """Atomically add the draft segments `added`, drop `removed`, and persist any other change to the manifest."""
        create_private_directory(self.directory)
        files, manifest = self.add_segments(added), self.manifest
        parents = () if manifest.sequence else (self.directory.parent,)  # The first commit creates the directory.
        for path in (*files, *{file.parent for file in files}, self.directory, *parents):
            sync_path(path)
        manifest.retired = [segment.name for segment in removed]
        manifest.segments = [segment for segment in manifest.segments if segment.name not in manifest.retired]
        manifest.sequence, manifest.committed_at = manifest.sequence + 1, datetime.now(UTC)
        content = msgspec.json.format(msgspec.json.encode(manifest), indent=1)
        for name in (MANIFEST_NAME, BACKUP_MANIFEST_NAME):
            replace_file(self.directory / name, content)
        self.delete_obsolete_files()

    def delete_obsolete_files(self) -> list[Path]:
        """Delete draft files and retired segments. Return the other segment files that the manifest does not list."""
        listed_names = {segment.name for segment in self.manifest.segments}
        orphan_files = []
        for directory in (entry.path for entry in os.scandir(self.directory) if entry.is_dir()):
            for name in os.listdir(directory):
                if SEGMENT_FILE.fullmatch(name.removesuffix(DRAFT_SUFFIX)):
                    segment_name = name.partition(".")[0]
                    if name.endswith(DRAFT_SUFFIX) or segment_name in self.manifest.retired:
                        os.unlink(os.path.join(directory, name))
                    elif segment_name not in listed_names:
                        orphan_files.append(Path(directory, name))
        return orphan_files
