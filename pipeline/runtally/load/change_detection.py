"""Find the files that changed since the last load processed them, so that a load's work depends on what is new."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, partial
from pathlib import Path

import msgspec

from runtally.file_writes import write_private_file
from runtally.lake.manifest import Lake, compute_checksum
from runtally.load.discovery import InputFile, discover_files
from runtally.load.worker_pool import can_fork, get_max_workers, map_in_processes
from runtally.load_result import InputProblem, LoadResult
from runtally.locations import PACKAGE_DIRECTORY
from runtally.version import __version__

_MIN_FILES_FOR_WORKER = 2000
# The names of logs, also when rotated or compressed. Most `.json` and `.db` files are something else.
_LOG_NAME = re.compile(
    r"(?:.*\.(?:jsonl|ndjson|log)|(?:session|rollout)-.*\.json|opencode.*\.db)"
    r"(?:[.-](?:[\d-]+|gz|zstd?|xz|bz2|lz4|br|zip|7z|tar|tgz|bak|old))*",
    re.IGNORECASE,
)
_UNRECOGNISED_REASON = "it is named like a log, but has no supported format"


class _FileStatus(IntEnum):
    READ = 0
    SKIPPED = 1


# By a file's fingerprint: its status, or the reason for skipping it, which every load reports.
type _ProcessedFiles = dict[int, _FileStatus | str]


@dataclass
class ChangeSet:
    changed_files: list[InputFile]
    unchanged_paths: list[str]
    lake_directories: list[str]
    processed_files: _ProcessedFiles
    listing_result: LoadResult
    unrecognised: list[InputProblem]

    def to_load_result(self) -> LoadResult:
        """Return the result of a load that reads no line."""
        return replace(
            self.listing_result,
            skipped_file_count=self.listing_result.skipped_file_count + sum(map(bool, self.processed_files.values())),
            unrecognised=tuple(sorted(self.unrecognised)),
        )

    def save_processed_files(
        self,
        cache_path: Path,
        lake: Lake,
        forgotten_paths: Collection[str],
        unrecognised_paths: Mapping[str, str | None],
        pending_paths: Collection[str],
    ) -> None:
        """Record the status of `changed_files`, except for `pending_paths`, which the next load processes again."""
        for file in (file for file in self.changed_files if file.path not in pending_paths):
            is_unrecognised = file.path in unrecognised_paths
            status = _FileStatus.SKIPPED if is_unrecognised or file.path in forgotten_paths else _FileStatus.READ
            is_log = is_unrecognised and file.size and _LOG_NAME.fullmatch(os.path.basename(file.path))
            if reason := unrecognised_paths.get(file.path) or (_UNRECOGNISED_REASON if is_log else None):
                self.unrecognised.append(InputProblem(file.path, reason))
            self.processed_files[file.fingerprint] = reason or status
        write_private_file(cache_path, msgspec.msgpack.encode([_compute_cache_key(lake), self.processed_files]))


def detect_changes(roots: Sequence[str], excluded_paths: Collection[str], cache_path: Path, lake: Lake) -> ChangeSet:
    """List the files under `roots`. `cache_path` is ignored if the lake or an extractor has changed since its load."""
    processed_files: _ProcessedFiles = {}
    with suppress(OSError, msgspec.DecodeError):
        cache_key, cached_files = msgspec.msgpack.decode(cache_path.read_bytes(), type=tuple[str, _ProcessedFiles])
        processed_files = cached_files if cache_key == _compute_cache_key(lake) else {}
    list_changes = partial(_list_changes, roots, excluded_paths)
    if len(processed_files) < _MIN_FILES_FOR_WORKER or not can_fork() or get_max_workers() == 1:
        return list_changes(processed_files)
    with map_in_processes(list_changes, [processed_files], 1) as change_sets:
        return next(change_sets)


def _list_changes(roots: Sequence[str], excluded_paths: Collection[str], processed_files: _ProcessedFiles) -> ChangeSet:
    listing = discover_files(roots, excluded_paths)
    unchanged_files = [file for file in listing.files if file.fingerprint in processed_files]
    return ChangeSet(
        changed_files=[file for file in listing.files if file.fingerprint not in processed_files],
        unchanged_paths=[file.path for file in unchanged_files],
        lake_directories=listing.lake_directories,
        processed_files={file.fingerprint: processed_files[file.fingerprint] for file in unchanged_files},
        listing_result=LoadResult(
            skipped_file_count=listing.skipped_count,
            unreadable=tuple(sorted(set(listing.read_errors))),
            bad_links=tuple(listing.broken_links),
        ),
        unrecognised=[
            InputProblem(file.path, reason)
            for file in unchanged_files
            if isinstance(reason := processed_files[file.fingerprint], str)
        ],
    )


def _compute_cache_key(lake: Lake) -> str:
    return compute_checksum(msgspec.json.encode([__version__, _compute_sources_checksum(), lake.manifest]))


@cache
def _compute_sources_checksum() -> str:
    """Hash the code of the sources, which has the formats' versions. Importing it would take ten times as long."""
    paths = sorted(PACKAGE_DIRECTORY.glob("sources/*/*.py"), key=str)
    return compute_checksum(b"".join(map(Path.read_bytes, paths)))
