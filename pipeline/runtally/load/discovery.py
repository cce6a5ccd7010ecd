"""List each file under the input paths once, including hidden files and following symbolic links."""

import os
import stat
import time
from collections import deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from runtally.lake.manifest import MANIFEST_NAME, SEGMENT_FILE
from runtally.load_result import InputProblem
from runtally.locations import is_subpath
from runtally.sources import get_sources

_MAX_INT64 = 2**63 - 1
_WAL_SUFFIX, _SHM_SUFFIX = "-wal", "-shm"  # Auxiliary files of a SQLite database.
_WEAK_SIGNATURE_LIFETIME_SECONDS = 7 * 24 * 3600


class InputFile(NamedTuple):
    path: str
    size: int
    inode: int
    signature: int  # Hash of the size, inode and timestamps.
    # The content can change under the same `signature`: the file system has no change time, or one in whole seconds.
    has_weak_signature: bool
    fingerprint: int  # Hash of `signature` and `path`. With a weak signature, it also changes once a week.

    @classmethod
    def from_stat(cls, path: str, status: os.stat_result, may_have_wal: bool = True) -> InputFile:
        inode, size = status.st_ino & _MAX_INT64, status.st_size
        signature = ((status.st_mtime_ns * 1_000_003 + status.st_ctime_ns) * 1_000_003 + size) * 1_000_003 + inode
        if may_have_wal:
            with suppress(OSError):
                wal_status = os.stat(os.path.realpath(path) + _WAL_SUFFIX)
                signature += wal_status.st_mtime_ns * 1_000_003 + wal_status.st_size
        signature %= _MAX_INT64
        fingerprint = xxh3_64_intdigest(os.fsencode(path), signature)
        if has_weak_signature := os.name == "nt" or status.st_ctime_ns % 10**9 == 0:
            # Adding the fingerprint to the time spreads the files' expiry over the week.
            fingerprint ^= (int(time.time()) + fingerprint) // _WEAK_SIGNATURE_LIFETIME_SECONDS
        return cls(path, size, inode, signature, has_weak_signature, fingerprint)


@dataclass
class Listing:
    files: list[InputFile] = field(default_factory=list)
    lake_directories: list[str] = field(default_factory=list)  # Directories of other stores' lakes.
    skipped_count: int = 0
    read_errors: list[InputProblem] = field(default_factory=list)
    broken_links: list[InputProblem] = field(default_factory=list)


def discover_files(roots: Iterable[str], excluded_paths: Collection[str] = ()) -> Listing:
    """List the files and lakes under `roots`, skipping the real paths in `excluded_paths`."""
    return _DirectoryWalker(excluded_paths).walk_roots(roots)


class _DirectoryWalker:
    def __init__(self, excluded_paths: Collection[str]) -> None:
        self.listing = Listing()
        self.visited_paths = set(excluded_paths)  # Real paths.
        self.pending_paths: deque[str] = deque()
        self.exclusion_finders = [source.find_exclusions for source in get_sources().values() if source.find_exclusions]

    def walk_roots(self, roots: Iterable[str]) -> Listing:
        # Links are queued and visited last, so that a file is listed under its real path if that is an input too.
        self.pending_paths.extend(roots)
        while self.pending_paths:
            self.visit_path(self.pending_paths.popleft())
        self.listing.files.sort()
        self.listing.lake_directories = sorted(set(self.listing.lake_directories))
        return self.listing

    def visit_path(self, path: str) -> None:
        real_path = os.path.realpath(path)
        try:
            status = os.stat(path)
        except OSError as error:
            if isinstance(error, PermissionError) or not os.path.islink(path):
                self.listing.read_errors.append(InputProblem.from_error(path, error))
            else:
                self.listing.broken_links.append(InputProblem(path, "the link leads nowhere"))
            return
        directory, name = os.path.split(path)
        if not stat.S_ISDIR(status.st_mode):
            if name == MANIFEST_NAME:
                self.listing.lake_directories.append(directory)
            elif not self.apply_exclusions(directory, [name]):
                self.add_file(path, real_path, status, may_have_wal=True)
        elif os.path.islink(path) and is_subpath(os.path.realpath(directory), real_path):
            self.listing.broken_links.append(InputProblem(path, "the link loops back to a directory that contains it"))
        else:
            directories = [(path, real_path)]
            while directories:
                directories += self.scan_directory(*directories.pop())

    def scan_directory(self, directory: str, real_directory: str) -> list[tuple[str, str]]:
        """Add the files in `directory` to the listing, and return the (path, real path) of each subdirectory."""
        if real_directory in self.visited_paths:
            return []
        self.visited_paths.add(real_directory)
        try:
            with os.scandir(directory) as iterator:
                entries = {entry.name: entry for entry in iterator}
        except OSError as error:
            self.listing.read_errors.append(InputProblem.from_error(directory, error))
            return []
        if MANIFEST_NAME in entries:
            self.listing.lake_directories.append(directory)
            return []
        subdirectories = []
        for name in sorted(entries.keys() - self.apply_exclusions(directory, entries)):
            entry = entries[name]
            real_path = entry.path if directory == real_directory else os.path.join(real_directory, name)
            try:
                if entry.is_symlink():
                    self.pending_paths.append(entry.path)
                elif entry.is_dir():
                    subdirectories.append((entry.path, real_path))
                # A partially copied lake that has no manifest yet.
                elif name.endswith(".parquet") and SEGMENT_FILE.fullmatch(name):
                    self.listing.lake_directories.append(os.path.dirname(directory))
                elif not (name.endswith((_WAL_SUFFIX, _SHM_SUFFIX)) and name[:-4] in entries):
                    self.add_file(entry.path, real_path, entry.stat(), may_have_wal=name + _WAL_SUFFIX in entries)
            except OSError as error:
                self.listing.read_errors.append(InputProblem.from_error(entry.path, error))
        return subdirectories

    def apply_exclusions(self, directory: str, names: Collection[str]) -> Collection[str]:
        """Return the `names` in `directory` that a source excludes, and count them as skipped."""
        exclusions: set[str] = set()
        for find_exclusions in self.exclusion_finders:
            exclusions |= find_exclusions(directory, names)
        self.listing.skipped_count += len(exclusions)
        return exclusions

    def add_file(self, path: str, real_path: str, status: os.stat_result, may_have_wal: bool) -> None:
        if real_path not in self.visited_paths:
            self.visited_paths.add(real_path)
            if stat.S_ISREG(status.st_mode):
                self.listing.files.append(InputFile.from_stat(path, status, may_have_wal))
            else:
                self.listing.skipped_count += 1
