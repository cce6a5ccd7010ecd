"""Run read jobs in a worker: open each file with its container, and write the rows as one segment."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import xxhash

from runtally.checkouts import Checkout, find_checkout
from runtally.lake.manifest import Segment
from runtally.lake.segments import SegmentWriter
from runtally.lake.tables import READS
from runtally.load.containers import messages, sqlite
from runtally.load.containers.documents import DocumentDelta, encode_chunks
from runtally.load.containers.lines import ByteRange, LineBudget, read_stream_chunks
from runtally.load.containers.streams import open_utf8_stream, read_head
from runtally.load.decoding import LineDecoder
from runtally.load.digests import compute_digest, compute_edge_digest, get_int64_digest
from runtally.load.discovery import InputFile
from runtally.load.format_detection import DetectedFormat, detect_format, find_preceding_header, read_header
from runtally.load.planning import SKIPPED, ReadJob
from runtally.load.schema_drift import DriftScanner, scan_database
from runtally.load_result import InputProblem
from runtally.parsing import limits
from runtally.sources import get_formats
from runtally.sources.contract import Format, Read
from runtally.text import format_path

_ROWS_PER_CONVERSION = 250  # Small enough that the rows are still in the CPU cache when they are converted.


class LoadOrigin(NamedTuple):
    """The columns of `reads` that identify the store, commit, machine and time of a load."""

    store_id: str
    sequence: int
    machine: str
    loaded_at: datetime


class ReadTask(NamedTuple):
    jobs: Sequence[ReadJob]
    directory: Path
    segment_name: str
    origin: LoadOrigin


@dataclass
class ReadOutcome:
    segments: list[Segment] = field(default_factory=list)
    unrecognised_paths: dict[str, str | None] = field(default_factory=dict)  # With the reason, if one is known.
    read_errors: list[InputProblem] = field(default_factory=list)


def run_task(task: ReadTask) -> ReadOutcome:
    writer = SegmentWriter(task.directory, task.segment_name)
    outcome = ReadOutcome()
    origin = task.origin._asdict()
    find_cached_checkout = cache(find_checkout)  # Per task, so that a later load sees a changed checkout.
    drift_scanner = DriftScanner()
    # Allocate and free one large block, which raises glibc's dynamic mmap and trim thresholds to its size. Otherwise
    # each chunk's memory is returned to the OS and page-faulted in again, which costs 10% of the load time.
    bytes(16 * limits.MB)
    for job in task.jobs:
        try:
            with open(job.file.path, "rb", buffering=32 * 1024) as file:
                if not _JobReader(job, file, writer, origin, find_cached_checkout, drift_scanner).run_job():
                    outcome.unrecognised_paths.setdefault(job.file.path)
        except limits.UnsupportedInputError as error:
            outcome.unrecognised_paths[job.file.path] = str(error)
        except OSError as error:
            outcome.read_errors.append(InputProblem.from_error(job.file.path, error))
    outcome.segments = writer.close()
    return outcome


class _JobReader:
    def __init__(
        self,
        job: ReadJob,
        file: BinaryIO,
        writer: SegmentWriter,
        origin: dict[str, Any],
        find_checkout: Callable[[str], Checkout | None],
        drift_scanner: DriftScanner,
    ) -> None:
        self.job, self.file, self.writer, self.origin = job, file, writer, origin
        self.find_checkout, self.drift_scanner = find_checkout, drift_scanner
        self.path, self.size = format_path(job.file.path), job.file.size
        self.modified_at = datetime.fromtimestamp(min(max(os.fstat(file.fileno()).st_mtime, 0), time.time()), UTC)

    def run_job(self) -> bool:
        """Read the job's byte range into `writer`. Return False if the file has no supported format."""
        job = self.job
        detected = DetectedFormat(get_formats()[job.kind]) if job.kind else detect_format(self.file, job.file.path)
        if detected is None:
            # Record a read, so that earlier reads of this path stop counting.
            if job.supersedes or (job.replaces_file and job.start == 0):
                self.add_read(None, kind=SKIPPED, start_offset=0, end_offset=self.size, is_appendable=False)
            return False
        format = detected.format
        head = read_head(self.file, messages.SIGNATURE_BYTES) if format.binary_encoding else b""
        range_type, is_binary = messages.find_range_type(head, format), messages.is_binary(head, format)
        is_single = detected.records is not None or detected.is_database or (is_binary and not range_type)
        is_plain = not is_single and open_utf8_stream(self.file) is self.file
        if job.cursors and (is_plain or not (detected.is_database or format.is_rewritten_on_append)):
            # The file was replaced by one whose container has no cursor.
            self.job = job._replace(file_id=job.read_id, cursors=())
        if job.unchanged_digest is not None or (job.supersedes and job.start == job.end and not is_plain):
            checksum = job.unchanged_digest or self.compute_file_digest()
            self.add_whole_file_read(self.decode_chunks(format, ()), start_offset=self.size, digest=checksum)
        elif is_plain:
            self.read_byte_range(format, range_type)
        elif job.start > 0:  # Only plain records are seekable. Otherwise the job at offset 0 reads the whole file.
            pass
        elif detected.is_database:
            self.read_database(format)
        elif detected.records is not None and format.is_rewritten_on_append:
            self.read_document_delta(format, list(detected.records))
        elif detected.records is not None:
            chunks = encode_chunks(detected.records)
            first_chunk = next(chunks, b"")
            header = read_header(BytesIO(first_chunk), format)
            decoder = self.decode_chunks(
                format, chain([first_chunk], chunks), header, budget=LineBudget(self.file, self.size)
            )
            self.add_whole_file_read(decoder, digest=self.compute_file_digest())
        else:
            header = read_header(self.file, format)  # Read first: it seeks in the file that the stream will consume.
            stream = open_utf8_stream(self.file)
            chunks = (
                messages.read_stream_messages(stream, self.file, format)
                if is_binary
                else read_stream_chunks(stream, self.file)
            )
            decoder = self.decode_chunks(format, chunks, header, budget=LineBudget(self.file))
            self.add_whole_file_read(decoder, digest=self.compute_file_digest())
        return True

    def compute_file_digest(self) -> int | None:
        """Return the file's checksum, or None if it changed during this load and so may differ from what was read."""
        digest = compute_digest(self.file, (0, self.size))
        current_file = InputFile.from_stat(self.job.file.path, os.fstat(self.file.fileno()))
        return digest if current_file.signature == self.job.file.signature else None

    def read_database(self, format: Format[Any]) -> None:
        """Read the rows that the job's cursors do not cover. Record no read if no row has changed."""
        row_digests = sqlite.RowDigests(self.job.cursors)
        with sqlite.open_database(self.job.file.path) as connection:
            decoder = self.decode_chunks(format, sqlite.read_changed_rows(connection, format.queries, row_digests))
            scan_database(decoder.read, format, connection, row_digests)
        if self.job.cursors and row_digests.is_unchanged:
            return
        if not row_digests.is_continuation:
            self.job = self.job._replace(file_id=self.job.read_id)
        self.add_whole_file_read(decoder, cursor=row_digests.encode_cursor())

    def read_byte_range(self, format: Format[Any], range_type: type[messages.MessageRange] | None) -> None:
        """Read the job's byte range of a plain file. An unfinished last line gets a separate read."""
        header = read_header(self.file, format) or find_preceding_header(self.file, format, self.job.start, self.size)
        bounds = self.job.start, self.job.end, self.size
        byte_range = range_type(self.file, format, *bounds) if range_type else ByteRange(self.file, *bounds)
        convert = bytes if isinstance(byte_range, ByteRange) else byte_range.convert_record
        chunks = iter(byte_range)
        decoder = self.decode_chunks(format, map(convert, chunks), header)
        for _ in chunks:  # After a LimitExceededError, the remaining chunks must still be hashed.
            pass
        self.add_range_read(decoder, byte_range.start, byte_range.end, byte_range.hasher)
        if last_line := byte_range.unfinished_line:
            decoder = self.decode_chunks(format, map(convert, [last_line]), decoder.read.header, is_tail=True)
            self.add_range_read(decoder, byte_range.end, byte_range.end + len(last_line), xxhash.xxh3_64(last_line))

    def read_document_delta(self, format: Format[Any], records: list[Any]) -> None:
        """Read the `records` appended to a document since its last cursor. The last record gets a separate read."""
        delta = DocumentDelta(records, format, self.job.cursors[-1] if self.job.cursors else None)
        if not delta.is_continuation:
            self.job = self.job._replace(file_id=self.job.read_id)
        digest = self.compute_file_digest()
        decoder = self.decode_chunks(format, delta.stable_chunks, delta.header)
        self.add_whole_file_read(decoder, cursor=delta.cursor, digest=digest)
        decoder = self.decode_chunks(format, delta.tail_chunks, delta.header, is_tail=True)
        self.add_whole_file_read(decoder, cursor=delta.cursor, digest=digest)

    def decode_chunks(
        self,
        format: Format[Any],
        chunks: Iterable[bytes],
        header: Any = None,
        is_tail: bool = False,
        budget: LineBudget | None = None,
    ) -> LineDecoder:
        """Decode `chunks` as one read. With `is_tail`, it uses the id reserved for the job's unfinished part."""
        read = Read(self.job.read_id + is_tail, self.path, self.writer.rows, header, find_checkout=self.find_checkout)
        decoder = LineDecoder(read, format, self.drift_scanner)
        try:
            for chunk in chunks:
                decoder.decode_chunk(chunk)
                self.writer.convert_rows(min_row_count=_ROWS_PER_CONVERSION)
                if budget:
                    budget.charge_lines(decoder.line_count + decoder.repair_cost)
        except limits.LimitExceededError as error:
            decoder.record_truncation(error)
        return decoder

    def add_range_read(self, decoder: LineDecoder, start: int, end: int, hasher: xxhash.xxh3_64) -> None:
        edge_digest = compute_edge_digest(self.file, start, end)
        self.add_read(
            decoder,
            start_offset=start,
            end_offset=end,
            is_appendable=True,
            digest=get_int64_digest(hasher),
            edge_digest=edge_digest,
        )

    def add_whole_file_read(self, decoder: LineDecoder, start_offset: int = 0, **columns: Any) -> None:
        self.add_read(decoder, start_offset=start_offset, end_offset=self.size, is_appendable=False, **columns)

    def add_read(self, decoder: LineDecoder | None, **columns: Any) -> None:
        """Append a row to `reads`, with the counts of `decoder` (None for a skipped file) and the given `columns`."""
        job = self.job
        if decoder:
            columns |= {
                "read_id": decoder.read.id,
                "kind": decoder.format.kind,
                "extractor_version": decoder.format.version,
                "lines": decoder.line_count,
                "ignored_lines": decoder.line_count - decoder.invalid_count - decoder.extracted_count,
                "first_timestamp": decoder.read.first_timestamp,
                "is_cut": decoder.is_truncated,
            }
        else:
            columns |= {"read_id": job.read_id, "extractor_version": 0, "lines": 0, "ignored_lines": 0, "is_cut": False}
        self.writer.rows[READS].append(
            READS.create_row(
                file_id=job.file_id,
                path=self.path,
                file_signature=job.file.signature,
                file_inode=job.file.inode,
                file_size=self.size,
                file_modified_at=self.modified_at,
                is_unfinished=columns["read_id"] != job.read_id,
                supersedes=job.supersedes,
                is_merged=False,
                **self.origin,
                **columns,
            )
        )
