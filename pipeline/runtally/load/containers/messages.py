"""Read files whose records are not lines, and convert each record to a line of JSON.

An OpenTelemetry Collector writes frames (a 4-byte length, then JSON or protobuf, which may be a zstd frame of its own)
or one protobuf message per file. Gemini CLI appends indented JSON objects.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from compression import zstd
from contextlib import suppress
from functools import cache
from typing import Any, BinaryIO

import xxhash

from runtally.load.containers.lines import CHUNK_BYTES, OVERLONG_LINE_PLACEHOLDER, check_expansion
from runtally.load.containers.streams import DECOMPRESSION_ERROR_MESSAGE, DECOMPRESSION_ERRORS
from runtally.parsing import limits
from runtally.sources.contract import BinaryEncoding, Format

DAMAGED_MESSAGE_PLACEHOLDER = b"\0 a damaged message \0"
SIGNATURE_BYTES = 160  # Enough to recognise a frame, a message or an indented record.
_LENGTH_BYTES = 4
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_INDENTED_START, _INDENTED_END = re.compile(rb"\{\r?\n[ \t]"), re.compile(rb"\n\}\r?\n")
_SEARCH_BYTES = 16 * 1024


class MessageRange(ABC):
    """The records of a plain file that begin in [start, end). It has the attributes of a `ByteRange`."""

    def __init__(self, file: BinaryIO, format: Format[Any], start: int, end: int, size: int) -> None:
        self._file, self._format, self._size, self._converter = file, format, size, _MessageConverter(format)
        self.hasher = xxhash.xxh3_64()
        self.unfinished_line = b""  # As it is stored.
        self.start = self.end = start and self._find_boundary(start)
        self._stop = self._find_boundary(end) if end < size else size

    def __iter__(self) -> Iterator[bytes]:
        """Yield each finished record as it is stored."""
        while self.end < self._stop:
            end = self._find_end(self.end)
            if (end or self._size) - self.end > limits.MAX_LINE_BYTES:
                while block := self._read_bytes(self.end, min(CHUNK_BYTES, (end or self._size) - self.end)):
                    self._consume_bytes(block)
                yield OVERLONG_LINE_PLACEHOLDER
            elif end:
                self._consume_bytes(record := self._read_bytes(self.end, end - self.end))
                yield record
            else:
                self.unfinished_line = self._read_bytes(self.end, self._size - self.end)
            if self.end != end:  # The record is the last one, or the file was truncated during this read.
                return

    @abstractmethod
    def convert_record(self, record: bytes) -> bytes:
        """Return `record` as one line of JSON, or as a placeholder."""

    @abstractmethod
    def _find_boundary(self, offset: int) -> int:
        """Return the offset of the first record that begins at or after `offset`, else the file's size."""

    @abstractmethod
    def _find_end(self, offset: int) -> int | None:
        """Return the end of the record that begins at `offset`, or None if it is unfinished."""

    def _consume_bytes(self, data: bytes) -> None:
        self.hasher.update(data)
        self.end += len(data)

    def _read_bytes(self, offset: int, length: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(max(min(length, self._size - offset), 0))

    def _find_matches(self, pattern: re.Pattern[bytes], start: int, end: int) -> Iterator[tuple[int, int]]:
        """Yield the span of each match of `pattern` that begins in [start, end)."""
        for offset in range(start, end, _SEARCH_BYTES):
            for match in pattern.finditer(self._read_bytes(offset, _SEARCH_BYTES + SIGNATURE_BYTES)):
                if match.start() < min(_SEARCH_BYTES, end - offset):
                    yield offset + match.start(), offset + match.end()


class _IndentedRange(MessageRange):
    """A record ends with the first line that is only a closing brace."""

    def convert_record(self, record: bytes) -> bytes:
        return _join_lines(record)

    def _find_boundary(self, offset: int) -> int:
        spans = self._find_matches(_INDENTED_END, max(offset - len(b"\n}\r\n"), 0), self._size)
        return next((end for _, end in spans if end >= offset), self._size)

    def _find_end(self, offset: int) -> int | None:
        return next((end for _, end in self._find_matches(_INDENTED_END, offset, self._size)), None)


class _FrameRange(MessageRange):
    """A writer that crashes and then appends leaves a frame shorter than its length says, so frames are also found by
    their signature. A frame is confirmed if another frame, or the end of the file, follows it.
    """

    def convert_record(self, record: bytes) -> bytes:
        if record is OVERLONG_LINE_PLACEHOLDER:
            return record
        is_whole = int.from_bytes(record[:_LENGTH_BYTES]) == len(record) - _LENGTH_BYTES
        return self._converter.convert_message(record[_LENGTH_BYTES:] if is_whole else b"", self.end - self.start)

    def _find_boundary(self, offset: int) -> int:
        return (
            offset if self._get_declared_end(offset) else self._find_confirmed_frame(offset, self._size) or self._size
        )

    def _find_end(self, offset: int) -> int | None:
        end = self._get_declared_end(offset)
        if end and self._is_boundary(end):
            return end
        next_frame = self._find_confirmed_frame(offset + 1, min(end or self._size, self._size))
        return next_frame or (end if end and end <= self._size else None)

    def _get_declared_end(self, offset: int) -> int | None:
        """Return where the frame at `offset` ends by its length, or None if no frame begins there."""
        head = self._read_bytes(offset, SIGNATURE_BYTES)
        is_frame = _compile_frame_pattern(self._format.binary_encoding).match(head)
        return offset + _LENGTH_BYTES + int.from_bytes(head[:_LENGTH_BYTES]) if is_frame else None

    def _is_boundary(self, offset: int | None) -> bool:
        return offset is not None and (offset == self._size or self._get_declared_end(offset) is not None)

    def _find_confirmed_frame(self, start: int, end: int) -> int | None:
        spans = self._find_matches(_compile_frame_pattern(self._format.binary_encoding), start, end)
        return next((offset for offset, _ in spans if self._is_boundary(self._get_declared_end(offset))), None)


def find_range_type(head: bytes, format: Format[Any]) -> type[MessageRange] | None:
    """Return the reader of a plain file of `format` that starts with `head`, or None if it has lines or one message."""
    if _is_frame(head, format):
        return _FrameRange
    return _IndentedRange if format.has_indented_records and _INDENTED_START.match(head) else None


def is_binary(head: bytes, format: Format[Any]) -> bool:
    """Return whether `head` is the start of a frame or a binary message of `format`."""
    return bool(
        format.binary_encoding and (_is_frame(head, format) or re.match(format.binary_encoding.signature, head))
    )


def has_foreign_frames(head: bytes, format: Format[Any]) -> bool:
    """Return whether `head` starts with a zstd frame that has no message of `format`, as another program may write."""
    if format.binary_encoding and head.startswith(_ZSTD_MAGIC, _LENGTH_BYTES):
        with suppress(zstd.ZstdError):
            message = zstd.ZstdDecompressor().decompress(head[_LENGTH_BYTES:], SIGNATURE_BYTES)
            return bool(message) and not _is_frame(bytes(_LENGTH_BYTES) + message, format)
    return False


def read_stream_messages(stream: BinaryIO, file: BinaryIO, format: Format[Any]) -> Iterator[bytes]:
    """Yield a line for each frame, or for the only message, of the `stream` that decodes `file`."""
    converter = _MessageConverter(format)
    try:
        head = stream.read(SIGNATURE_BYTES)
        stream.seek(0)
        if not _is_frame(head, format):
            yield converter.convert_message(stream.read(limits.MAX_LINE_BYTES + 1), file.tell())
            return
        while header := stream.read(_LENGTH_BYTES):
            length = int.from_bytes(header)
            if not 0 < length <= limits.MAX_LINE_BYTES or len(message := stream.read(length)) < length:
                raise EOFError
            yield converter.convert_message(message, file.tell())
    except DECOMPRESSION_ERRORS:
        raise limits.LimitExceededError(DECOMPRESSION_ERROR_MESSAGE) from None


class _MessageConverter:
    def __init__(self, format: Format[Any]) -> None:
        self._encoding, self._decoded_bytes = format.binary_encoding, 0

    def convert_message(self, message: bytes, stored_bytes: int) -> bytes:
        """Return `message` as a line. `stored_bytes` is the size in the file of this and all earlier messages."""
        is_damaged = False
        if message.startswith(_ZSTD_MAGIC):
            decompressor = zstd.ZstdDecompressor()
            with suppress(zstd.ZstdError):
                message = decompressor.decompress(message, limits.MAX_LINE_BYTES + 1)
            is_damaged = not decompressor.eof
        self._decoded_bytes += len(message)
        check_expansion(self._decoded_bytes, stored_bytes)
        if len(message) > limits.MAX_LINE_BYTES:
            return OVERLONG_LINE_PLACEHOLDER
        if is_damaged or not (message and self._encoding):
            return DAMAGED_MESSAGE_PLACEHOLDER
        if message.startswith(b"{"):
            return _join_lines(message)
        return self._encoding.convert_to_json(message) or DAMAGED_MESSAGE_PLACEHOLDER


def _join_lines(text: bytes) -> bytes:
    return text.replace(b"\n", b"") + b"\n"


def _is_frame(head: bytes, format: Format[Any]) -> bool:
    return bool(_compile_frame_pattern(format.binary_encoding).match(head))


@cache
def _compile_frame_pattern(encoding: BinaryEncoding | None) -> re.Pattern[bytes]:
    """Return a pattern that matches before a length under 64 MB and the start of a message."""
    if not encoding:
        return re.compile(rb"(?!)")
    message_start = b"|".join([re.escape(_ZSTD_MAGIC), encoding.signature, encoding.json_signature])
    return re.compile(rb"(?=[\0-\x03]...(?:%s))" % message_start, re.DOTALL)
