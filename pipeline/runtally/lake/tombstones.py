"""Tombstones of removed paths, sessions and working directories. They hold hashes, which do not reveal those."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from runtally.file_writes import replace_file
from runtally.lake import working_directories
from runtally.lake.directory_patterns import DirectoryPatterns
from runtally.name_guards import hash_text

# The reads that lost rows because a merged lake forgot them. Each `read_id` maps to the digests of the session ids and
# working directories of those rows, or to an empty list if the whole read was removed.
type Retractions = dict[int, list[str]]

MASKED_PATH = "(a path that `exclude` matches)"
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Tombstone(msgspec.Struct, frozen=True, omit_defaults=True):
    """One removed path, session or working directory, with the sessions, files and reads that were removed with it."""

    paths: tuple[str, ...] = ()  # Hashes of the equivalent forms of one path.
    sessions: tuple[str, ...] = ()
    files: tuple[int, ...] = ()  # Ids of the files that were ever under the path, even if they have moved.
    reads: tuple[int, ...] = ()  # Ids of the reads that originated in a merged lake under the path.
    directories: tuple[str, ...] = ()  # Hashes of the spellings of one working directory.
    pattern: str = ""  # The hash of the `exclude` pattern that it belongs to. It is removed with that pattern.

    def includes(self, other: Tombstone) -> bool:
        """Return whether this is `other`, with any sessions that were added to it since."""
        return replace(other, sessions=self.sessions) == self and set(other.sessions) <= {*self.sessions}


def create_directory_tombstone(directory: str) -> Tombstone:
    spellings = working_directories.list_named_spellings(directory)
    digests = {*map(hash_text, spellings), *map(working_directories.hash_directory_slug, spellings)}
    return Tombstone(directories=tuple(sorted(digests)))


class TombstoneIndex:
    def __init__(self, tombstones: Sequence[Tombstone], exclude_patterns: Sequence[str] = ()) -> None:
        self.patterns = DirectoryPatterns(exclude_patterns)
        self._paths = {path for tombstone in tombstones for path in tombstone.paths}
        self._sessions = {session for tombstone in tombstones for session in tombstone.sessions}
        self._directories = {directory for tombstone in tombstones for directory in tombstone.directories}
        self.file_ids = {file_id for tombstone in tombstones for file_id in tombstone.files}
        self.read_ids = {read_id for tombstone in tombstones for read_id in tombstone.reads}
        self.has_path = cache(self._has_path)
        self.has_directory = cache(self._has_directory)

    def __bool__(self) -> bool:
        return bool(self._paths or self._sessions or self._directories or self.file_ids or self.patterns)

    def has_session(self, session_id: str | None) -> bool:
        return bool(self._sessions and session_id and hash_text(session_id) in self._sessions)

    def has_file(self, file_id: int, path: str) -> bool:
        """Return whether the whole source file is excluded."""
        return file_id in self.file_ids or self.has_path(path) or self.has_directory_of_log(path)

    def has_input_directory(self, path: str) -> bool:
        """Return whether every log in the directory `path` is excluded."""
        return self.has_path(path) or self.has_directory_of_log(os.path.join(path, ""))

    def has_directory_of_log(self, path: str) -> bool:
        """Return whether `path` is of a log that has its working directory in its path, and that has a tombstone."""
        if export_match := working_directories.DIRECTORY_OF_EXPORT.match(path):
            return self.has_directory(export_match[1])
        digest = working_directories.find_directory_digest(path)
        return bool(digest and (digest in self._directories or self.patterns.has_digest(digest)))

    def is_named_in_path(self, path: str) -> bool:
        """Return whether an agent named the file at `path`, or its directory, after a removed session or directory."""
        slug_digest = working_directories.hash_directory_slug(os.path.basename(os.path.dirname(path)))
        return slug_digest in self._directories or any(map(self.has_session, _UUID.findall(path)))

    def mask_path(self, path: str) -> str:
        """Return `path`, or a placeholder if it may name a directory or session that `exclude` matches."""
        is_excluded = self.patterns and (
            self.patterns.has_directory(path)
            or self.patterns.has_slug_in(path)
            or self.has_directory_of_log(path)
            or self.is_named_in_path(path)
        )
        return MASKED_PATH if is_excluded else path

    def _has_directory(self, directory: str | None) -> bool:
        """Return whether what ran in the working `directory` is excluded. Nothing else decides that."""
        if not (directory and (self._directories or self.patterns)):
            return False
        digests = map(hash_text, working_directories.list_enclosing_directories(directory))
        return not self._directories.isdisjoint(digests) or self.patterns.has_directory(directory)

    def _has_path(self, path: str) -> bool:
        """Return whether `path` or one of its ancestors has a tombstone."""
        parent = os.path.dirname(path)
        return bool(self._paths) and (hash_text(path) in self._paths or (parent != path and self.has_path(parent)))


def read_tombstones(path: Path) -> list[Tombstone]:
    """Read the store's copy of the lake's tombstones. A missing or damaged copy is empty."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=list[Tombstone])
    return []


def write_tombstones(path: Path, tombstones: Sequence[Tombstone]) -> None:
    replace_file(path, msgspec.json.encode(tombstones))


def combine_retractions(*parts: Retractions) -> Retractions:
    """Return the retractions that remove every row that any of `parts` removes."""
    combined: Retractions = {}
    for part in parts:
        for read_id, digests in part.items():
            earlier = combined.get(read_id, digests)
            combined[read_id] = sorted({*earlier, *digests}) if earlier and digests else []
    return combined


def read_retractions(path: Path) -> Retractions:
    """Read the store's copy of the lake's retractions. A missing or damaged copy is empty."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=dict[int, list[str]])
    return {}


def write_retractions(path: Path, retractions: Retractions) -> None:
    if retractions != read_retractions(path):
        replace_file(path, msgspec.json.encode(retractions))
