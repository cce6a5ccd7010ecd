"""Plan read jobs: read new files in full, resume appended files where the last load stopped, skip the others."""

import os
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow.compute as pc

from runtally.lake.manifest import Lake
from runtally.lake.segment_rewrite import is_in
from runtally.lake.segments import read_tables
from runtally.lake.tables import DAMAGED, READS, RELOAD_REQUESTED
from runtally.load.digests import compute_digest, compute_edge_digest
from runtally.load.discovery import InputFile
from runtally.load.verification import SkippedRange, verify_ranges
from runtally.sources import get_formats
from runtally.text import format_path

MAX_JOB_BYTES = 32 * 1024 * 1024  # A larger file is split into jobs of this size, which workers read in parallel.
SKIPPED = "skipped"  # The `kind` of a read whose file has no supported format.
_MAX_MOVE_CANDIDATES = 4


class ReadJob(NamedTuple):
    """Read the lines of `file` that begin in [start, end)."""

    file: InputFile
    file_id: int
    start: int
    end: int
    read_id: int = 0  # `read_id + 1` is also reserved, for an unfinished last line.
    kind: str | None = None  # From an earlier read or from the caller. None means detect the format.
    replaces_file: bool = False  # The lake has reads of an earlier file at this path.
    supersedes: int | None = None
    cursors: Sequence[str] = ()  # Of the file's earlier reads, oldest first.
    unchanged_digest: int | None = None  # The digest of a non-appendable file that was only touched or moved.


class _StoredRead(NamedTuple):
    sequence: int
    start_offset: int
    end_offset: int
    is_unfinished: bool
    read_id: int
    file_id: int
    path: str
    kind: str
    file_signature: int
    file_inode: int
    file_size: int
    is_appendable: bool
    digest: int | None
    edge_digest: int | None
    extractor_version: int
    supersedes: int | None
    cursor: str | None
    lacks: str | None

    @property
    def is_outdated(self) -> bool:
        format = get_formats().get(self.kind)
        return self.lacks in (DAMAGED, RELOAD_REQUESTED) or bool(format and self.extractor_version < format.version)

    def has_grown_into(self, file: InputFile) -> bool:
        """Return whether `file` is this read's file, and is now longer."""
        return file.size > self.file_size and file.inode == self.file_inode


class Planner:
    def __init__(self) -> None:
        # Start at a random id: ids must be unique across stores, and there is no central allocator.
        self._next_id = secrets.randbits(62)
        self._reads_by_file: defaultdict[int, list[_StoredRead]] = defaultdict(list)
        self._last_read_by_path: dict[str, _StoredRead] = {}
        self._skipped_ranges: list[SkippedRange] = []  # Assumed to be unchanged, without proof.

    def plan_changed_files(
        self, lake: Lake, files: Sequence[InputFile], unchanged_paths: Iterable[str], queue_path: Path
    ) -> tuple[list[ReadJob], set[str]]:
        """Return the jobs for the new or changed `files`, and the paths whose verification is not finished.

        `unchanged_paths` are excluded as sources of a move. `queue_path` holds the state of `verify_ranges`.
        """
        files_by_path = {format_path(file.path): file for file in files}
        reads = sorted(_find_related_reads(lake, files_by_path, unchanged_paths))
        superseded_ids = {read.supersedes for read in reads}
        for read in reads:
            self._last_read_by_path[read.path] = read
            if read.read_id not in superseded_ids:
                self._reads_by_file[read.file_id].append(read)
        move_candidates: defaultdict[str | int, list[_StoredRead]] = defaultdict(list)
        for path in self._last_read_by_path.keys() - files_by_path.keys():
            last_read = self._get_last_read(path)
            # The meaning of a sidecar file (`is_document`) depends on its path, so it is read again after a move.
            format = get_formats().get(last_read.kind) if last_read else None
            if last_read and last_read.end_offset and format and not format.is_document:
                move_candidates[os.path.basename(path)].append(last_read)
                move_candidates[last_read.file_inode].append(last_read)
        jobs_by_file = {file: self._plan_file(path, file, move_candidates) for path, file in files_by_path.items()}
        verification = verify_ranges(self._skipped_ranges, queue_path)
        for file in verification.edited_files:
            jobs_by_file[file] = self.plan_whole_file(file, replaces_file=True)
        return [job for jobs in jobs_by_file.values() for job in jobs], verification.pending_paths

    def plan_whole_file(self, file: InputFile, kind: str | None = None, replaces_file: bool = False) -> list[ReadJob]:
        return self._split_job(ReadJob(file, self._next_id, 0, file.size, kind=kind, replaces_file=replaces_file))

    def _plan_file(
        self, path: str, file: InputFile, move_candidates: dict[str | int, list[_StoredRead]]
    ) -> list[ReadJob]:
        """Plan the jobs for one file. `move_candidates` holds other paths' last reads, by file name and by inode."""
        if last_read := self._get_last_read(path):
            if last_read.kind == SKIPPED:  # Detect the format again: an earlier release may not have supported it.
                return self.plan_whole_file(file)
            reads = self._reads_by_file[last_read.file_id]
            is_up_to_date = not any(read.is_outdated for read in reads)
            if (
                is_up_to_date
                and last_read.file_signature == file.signature
                and last_read.digest is not None  # A database has none: its reader compares each row.
                and self._get_resume_offset(last_read) is not None
            ):
                self._add_skipped_ranges(file, reads)
                return []
            if is_up_to_date and last_read.cursor:
                cursors = [read.cursor for read in reads if read.cursor]
                job = ReadJob(file, last_read.file_id, 0, file.size, cursors=cursors, replaces_file=True)
                return [self._assign_read_id(job)]
            candidates = [last_read]
        else:  # A move preserves the file name, the inode or both.
            matching_reads = move_candidates.get(file.inode, []) + move_candidates.get(os.path.basename(path), [])
            candidates = [
                read
                for read in matching_reads
                if read.file_id in self._reads_by_file and not os.path.lexists(read.path)
            ]
        for candidate in candidates[:_MAX_MOVE_CANDIDATES]:
            offset = self._get_resume_offset(candidate)
            if offset is not None and not candidate.cursor and self._has_same_prefix(file, candidate):
                # Pop the reads, so that one file cannot be matched as moved to two paths.
                reads = self._reads_by_file.pop(candidate.file_id)
                if candidate.has_grown_into(file):
                    self._add_skipped_ranges(file, reads)
                return list(self._plan_incremental_jobs(file, reads, offset))
        return self.plan_whole_file(file, replaces_file=last_read is not None)

    def _add_skipped_ranges(self, file: InputFile, reads: list[_StoredRead]) -> None:
        """Queue for verification the `reads` that may have been edited in `file` since their last full checksum."""
        if not reads[-1].is_appendable:
            if file.has_weak_signature:
                self._skipped_ranges.append(SkippedRange(file, reads[-1].read_id, 0, file.size, reads[-1].digest))
            return
        self._skipped_ranges += (
            SkippedRange(file, read.read_id, read.start_offset, read.end_offset, read.digest)
            for read in reads
            # A read without `edge_digest` is checked in full whenever the signature changes.
            if file.has_weak_signature or (read.edge_digest is not None and read.file_signature != file.signature)
        )

    def _plan_incremental_jobs(self, file: InputFile, reads: list[_StoredRead], offset: int) -> Iterator[ReadJob]:
        """Yield jobs for the bytes from `offset`, and one that supersedes each outdated read over the same range."""
        last_read = reads[-1]
        outdated_reads = [read for read in reads if read.is_outdated and not read.is_unfinished]
        for read in outdated_reads:
            yield self._assign_read_id(
                ReadJob(file, last_read.file_id, read.start_offset, read.end_offset, supersedes=read.read_id)
            )
        if last_read.is_appendable:
            unfinished_read_id = next(
                (read.read_id for read in reads if read.is_unfinished and read.sequence == last_read.sequence), None
            )
            if offset < file.size or not outdated_reads:
                kind = None if outdated_reads else last_read.kind
                yield from self._split_job(
                    ReadJob(file, last_read.file_id, offset, file.size, kind=kind, supersedes=unfinished_read_id)
                )
        elif not outdated_reads:
            yield self._assign_read_id(
                ReadJob(file, last_read.file_id, offset, offset, kind=last_read.kind, unchanged_digest=last_read.digest)
            )

    def _get_last_read(self, path: str) -> _StoredRead | None:
        """Return the last read of the file at `path`, or None if there is none or that file has since moved."""
        last_read = self._last_read_by_path.get(path)
        if not last_read or last_read.file_id not in self._reads_by_file:
            return None
        return last_read if self._reads_by_file[last_read.file_id][-1].path == path else None

    def _get_resume_offset(self, last_read: _StoredRead) -> int | None:
        """Return the offset after the last finished line, or None if the reads in the lake leave a gap in the file."""
        if not last_read.is_appendable:
            return last_read.file_size
        offset, reads = 0, self._reads_by_file[last_read.file_id]
        for start, end in sorted((read.start_offset, read.end_offset) for read in reads if not read.is_unfinished):
            if start < end:
                if start != offset:
                    return None
                offset = end
        return offset if max(read.end_offset for read in reads) >= last_read.file_size else None

    def _has_same_prefix(self, file: InputFile, last_read: _StoredRead) -> bool:
        """Return whether `file` starts with the bytes that were read from the file of `last_read`.

        If it grew in place, long reads are checked only at their edges, unless they are about to be superseded.
        """
        if file.size < last_read.file_size or (file.size > last_read.file_size and not last_read.is_appendable):
            return False
        try:
            with open(file.path, "rb") as stream:
                if not last_read.is_appendable:
                    return compute_digest(stream, (0, file.size)) == last_read.digest
                return all(
                    compute_edge_digest(stream, read.start_offset, read.end_offset) == read.edge_digest
                    if last_read.has_grown_into(file) and read.edge_digest is not None and not read.is_outdated
                    else compute_digest(stream, (read.start_offset, read.end_offset)) == read.digest
                    for read in self._reads_by_file[last_read.file_id]
                )
        except OSError:  # The reader will get the same error and report it.
            return False

    def _split_job(self, job: ReadJob) -> list[ReadJob]:
        """Split `job` into jobs of at most MAX_JOB_BYTES, each with its own `read_id`."""
        if job.end - job.start <= MAX_JOB_BYTES:
            return [self._assign_read_id(job)]
        jobs = (
            job._replace(start=offset, end=min(offset + MAX_JOB_BYTES, job.end))
            for offset in range(job.start, job.end, MAX_JOB_BYTES)
        )
        return list(map(self._assign_read_id, jobs))

    def _assign_read_id(self, job: ReadJob) -> ReadJob:
        self._next_id += 2
        return job._replace(read_id=self._next_id - 2)


def _find_related_reads(
    lake: Lake, files: dict[str, InputFile], unchanged_paths: Iterable[str]
) -> Iterator[_StoredRead]:
    """Yield the local reads of every file that shares a name or an inode with one of `files`.

    Filtering is done in Arrow, so that the full read history is never converted to Python objects.
    """
    if not (files and lake.manifest.segments):
        return
    reads = read_tables(READS, lake.list_files(READS.name), [*_StoredRead._fields, "is_merged"])
    reads = reads.filter(pc.invert(reads["is_merged"]))
    names: Collection[str] = {os.path.basename(path) for path in files}
    file_names = pc.list_element(pc.split_pattern(pc.utf8_reverse(reads["path"]), os.sep, max_splits=1), 0)
    is_candidate = pc.or_(
        is_in(file_names, (name[::-1] for name in names)),
        is_in(reads["file_inode"], (file.inode for file in files.values())),
    )
    candidates = reads.select(["file_id", "path"]).filter(is_candidate)
    if len(candidates):  # A file that is still at its path has not moved.
        candidates = candidates.filter(pc.invert(is_in(candidates["path"], map(format_path, unchanged_paths))))
    related_reads = reads.filter(pc.is_in(reads["file_id"], candidates["file_id"].combine_chunks()))
    columns = related_reads.select(list(_StoredRead._fields)).to_pydict()
    yield from map(_StoredRead._make, zip(*columns.values(), strict=True))
