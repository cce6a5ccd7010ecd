"""Split a file into chunks of complete lines, with one chunk in memory at a time."""

from collections.abc import Iterator
from typing import BinaryIO

import xxhash

from runtally.load.containers.streams import DECOMPRESSION_ERROR_MESSAGE, DECOMPRESSION_ERRORS
from runtally.parsing import limits

CHUNK_BYTES = 1024 * 1024
_MAX_STREAM_BLOCK_BYTES = 128 * 1024  # A `LineBudget` is charged only between chunks.
OVERLONG_LINE_PLACEHOLDER = b"\0 a line past the limit \0\n"  # Replaces a line longer than MAX_LINE_BYTES.


class ByteRange:
    """The lines of a plain file that begin in [start, end), in chunks. No byte at or after offset `size` is read."""

    def __init__(self, file: BinaryIO, start: int, end: int, size: int) -> None:
        self._file, self._end, self._size = file, end, size
        self.hasher = xxhash.xxh3_64()
        self.unfinished_line = b""
        file.seek(max(start - 1, 0))
        if start:  # Skip a line that begins before `start`: it belongs to the previous range.
            while file.tell() < end and file.readline(end - file.tell())[-1:] not in (b"\n", b""):
                pass
        self.start = self.end = file.tell()

    def __iter__(self) -> Iterator[bytes]:
        file = self._file
        while self.end < self._end:
            # Find the end of the chunk's last line first, so that the chunk takes one read call and is never copied.
            file.seek(min(self.end + CHUNK_BYTES, self._end) - 1)
            file.readline(min(limits.MAX_LINE_BYTES + 1, self._size - file.tell()))
            length = file.tell() - self.end
            file.seek(self.end)
            if not (chunk := file.read(length)):
                return
            last_line_start = chunk.rfind(b"\n", 0, -1) + 1
            if len(chunk) - last_line_start > limits.MAX_LINE_BYTES:
                self._consume_bytes(block := chunk)
                while not block.endswith(b"\n") and (block := file.readline(min(CHUNK_BYTES, self._size - self.end))):
                    self._consume_bytes(block)
                yield chunk[:last_line_start] + OVERLONG_LINE_PLACEHOLDER
                continue
            if not chunk.endswith(b"\n"):
                self.unfinished_line = chunk[last_line_start:]
                chunk = chunk[:last_line_start]
                self._end = 0
            self._consume_bytes(chunk)
            yield chunk

    def _consume_bytes(self, data: bytes) -> None:
        self.hasher.update(data)
        self.end += len(data)


class LineBudget:
    """Limits the lines that are parsed for each byte of the compressed `file`, in any stretch of it."""

    def __init__(self, file: BinaryIO, consumed_bytes: int = 0) -> None:
        """`consumed_bytes` were decompressed in advance, as for a document."""
        self._file, self._offset, self._line_count = file, file.tell(), 0
        self._capacity = self._remaining = limits.MAX_EXCESS_LINES + consumed_bytes

    def charge_lines(self, line_count: int) -> None:
        """Raise LimitExceededError if `line_count`, the total so far with repairs, exceeds the budget."""
        offset = self._file.tell()
        self._remaining = min(self._remaining + offset - self._offset, self._capacity) - (line_count - self._line_count)
        self._offset, self._line_count = offset, line_count
        if self._remaining < 0:
            raise limits.LimitExceededError("compressed data expands to more than the limit of one line per byte")


def check_expansion(decoded_bytes: int, stored_bytes: int) -> None:
    """Raise LimitExceededError if `decoded_bytes` is implausible for `stored_bytes` of compressed data."""
    if decoded_bytes > limits.EXPANSION_CHECK_MIN_BYTES and decoded_bytes > limits.MAX_EXPANSION * stored_bytes:
        raise limits.LimitExceededError(f"compressed data expands more than the limit of {limits.MAX_EXPANSION} times")


def read_stream_chunks(stream: BinaryIO, file: BinaryIO) -> Iterator[bytes]:
    """Yield chunks of complete lines from the non-seekable `stream`, which decodes the underlying `file`."""
    fragments: list[bytes] = []  # Fragments of the current, unterminated line.
    decoded_bytes = pending_bytes = 0
    try:
        # Unlike `read`, `read1` returns all valid data before it raises on corrupt data.
        while block := stream.read1(min(CHUNK_BYTES, _MAX_STREAM_BLOCK_BYTES)):  # type: ignore[attr-defined]
            decoded_bytes += len(block)
            check_expansion(decoded_bytes, file.tell())
            if first_line_end := block.find(b"\n") + 1:
                last_line_end = block.rfind(b"\n") + 1
                is_overlong = pending_bytes + first_line_end > limits.MAX_LINE_BYTES
                if is_overlong:
                    yield OVERLONG_LINE_PLACEHOLDER + block[first_line_end:last_line_end]
                else:
                    yield b"".join([*fragments, block[:last_line_end]])
                fragments, pending_bytes, block = [], 0, block[last_line_end:]
            pending_bytes += len(block)
            if pending_bytes <= limits.MAX_LINE_BYTES:
                fragments.append(block)
    except DECOMPRESSION_ERRORS:
        raise limits.LimitExceededError(DECOMPRESSION_ERROR_MESSAGE) from None
    yield OVERLONG_LINE_PLACEHOLDER if pending_bytes > limits.MAX_LINE_BYTES else b"".join(fragments)
