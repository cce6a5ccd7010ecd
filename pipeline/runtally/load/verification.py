"""Rolling verification: compare the bytes that a load skips with their checksums, a bounded amount in each run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from runtally.file_writes import write_private_file
from runtally.load.digests import compute_digest
from runtally.load.discovery import InputFile
from runtally.parsing.limits import MB

BYTES_PER_RUN = 128 * MB  # A run stops after the range that reaches it.
_MIN_RANGE_COST = 64 * 1024  # Opening a file takes as long as hashing this many bytes.


class SkippedRange(NamedTuple):
    """The bytes [start, end) of `file`, which had the checksum `digest` when the read `read_id` loaded them."""

    file: InputFile
    read_id: int
    start: int
    end: int
    digest: int | None

    def is_unchanged(self) -> bool:
        with suppress(OSError), open(self.file.path, "rb") as stream:  # The reader reports an OSError.
            return compute_digest(stream, (self.start, self.end)) == self.digest
        return False


@dataclass
class VerificationResult:
    edited_files: set[InputFile] = field(default_factory=set)
    pending_paths: set[str] = field(default_factory=set)  # Files with ranges that are left for a later run.


def verify_ranges(ranges: Sequence[SkippedRange], queue_path: Path) -> VerificationResult:
    """Verify BYTES_PER_RUN of the `ranges` whose file has changed since they were last verified.

    The queue in `queue_path` maps each `read_id` to its file's fingerprint at that time. New and verified ranges go to
    its end, so every range is reached even if its file grows before each run. A lost queue only repeats work.
    """
    result = VerificationResult()
    if not ranges:
        return result
    queue: dict[int, int | None] = {}
    with suppress(OSError, msgspec.DecodeError):
        queue = msgspec.msgpack.decode(queue_path.read_bytes(), type=dict[int, int | None])
    due_ranges = {
        skipped.read_id: skipped
        for skipped in ranges
        if queue.setdefault(skipped.read_id, None) != skipped.file.fingerprint
    }
    remaining_bytes = BYTES_PER_RUN
    for skipped in [due_ranges[read_id] for read_id in queue if read_id in due_ranges]:
        if remaining_bytes <= 0:
            result.pending_paths.add(skipped.file.path)
        elif skipped.file not in result.edited_files:
            remaining_bytes -= max(skipped.end - skipped.start, _MIN_RANGE_COST)
            if skipped.is_unchanged():
                del queue[skipped.read_id]
                queue[skipped.read_id] = skipped.file.fingerprint
            else:
                result.edited_files.add(skipped.file)
    write_private_file(queue_path, msgspec.msgpack.encode(queue))
    return result
