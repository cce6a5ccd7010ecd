"""Decompress and transcode a file to UTF-8. Both are detected from the content, so any combination is read."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from compression import zstd
from contextlib import suppress
from typing import Any, BinaryIO, cast

DECOMPRESSION_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, zstd.ZstdError)
DECOMPRESSION_ERROR_MESSAGE = "compressed data is damaged or cut short"
_MAX_COMPRESSION_LAYERS = 3
_SIGNATURE_BYTES = 16
_DECOMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    "gzip": lambda file: gzip.GzipFile(fileobj=file, mode="rb"),
    "zstd": zstd.ZstdFile,
    "xz": lambda file: io.BufferedReader(_MultiStreamReader(file, lzma.LZMADecompressor)),
    "bzip2": lambda file: io.BufferedReader(_MultiStreamReader(file, bz2.BZ2Decompressor)),
}
# Each group is named after a key of `_DECOMPRESSORS` or a codec.
_SIGNATURE = re.compile(
    rb"""(?P<gzip>\x1f\x8b)
    | (?P<zstd>\x28\xb5\x2f\xfd | [\x50-\x5f]\x2a\x4d\x18)  # A data frame, or a skippable frame as pzstd writes.
    | (?P<xz>\xfd7zXZ\0)
    | (?P<bzip2>BZh[1-9](?:1AY&SY | \x17rE8P\x90))  # A block, or the end of an empty stream.
    | (?P<utf_32>\xff\xfe\0\0 | \0\0\xfe\xff\0)  # Without the last NUL, it is also the length of a frame.
    | (?P<utf_16>\xff\xfe | \xfe\xff)
    # Without a byte order mark, ASCII alternates with NULs. A UTF-8 file that opens with a run of NULs does not match.
    | (?P<utf_32_le>(?:[\t-~]\0\0\0){4})
    | (?P<utf_32_be>(?:\0\0\0[\t-~]){4})
    | (?P<utf_16_le>(?:[\t-~]\0){4})
    | (?P<utf_16_be>(?:\0[\t-~]){4})""",
    re.VERBOSE,
)


def open_utf8_stream(file: BinaryIO) -> BinaryIO:
    """Rewind `file` and return it as a UTF-8 stream, which is `file` itself unless that is compressed or not UTF-8."""
    stream = file
    for _ in range(_MAX_COMPRESSION_LAYERS + 1):
        if not (layer := _detect_layer(stream)):
            break
        if layer not in _DECOMPRESSORS:
            return io.BufferedReader(_Utf8Transcoder(stream, layer))
        stream = cast(BinaryIO, _DECOMPRESSORS[layer](stream))
    return stream


def read_head(file: BinaryIO, length: int) -> bytes:
    """Return the first `length` bytes of `file` after decompression, or none if they are damaged."""
    with suppress(*DECOMPRESSION_ERRORS):  # The caller gets the same error when it reads the stream.
        return open_utf8_stream(file).read(length)
    return b""


def _detect_layer(stream: BinaryIO) -> str | None:
    """Rewind `stream`, and return the name of its compression or codec. Return None for plain UTF-8."""
    head = b""
    stream.seek(0)
    with suppress(*DECOMPRESSION_ERRORS):  # The caller gets the same error when it reads the stream.
        head = stream.read(_SIGNATURE_BYTES)
    stream.seek(0)
    return match.lastgroup if (match := _SIGNATURE.match(head)) else None


class _MultiStreamReader(io.RawIOBase):
    """Decompresses concatenated xz or bzip2 streams, and raises EOFError if any of them is damaged.

    `LZMAFile` and `BZ2File` instead end without an error at padding, or at damage near the start of a later stream.
    """

    def __init__(
        self, file: BinaryIO, create_decompressor: Callable[[], lzma.LZMADecompressor | bz2.BZ2Decompressor]
    ) -> None:
        self._file, self._create_decompressor = file, create_decompressor
        self.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Rewind the stream, or with SEEK_CUR return its position. No other seek is supported."""
        if whence == io.SEEK_SET:
            self._file.seek(0)
            self._decompressor, self._position = self._create_decompressor(), 0
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = b""
        while not data:
            block = b""
            if self._decompressor.eof:
                block = self._decompressor.unused_data
                while not (block := block.lstrip(b"\0")):
                    if not (block := self._file.read(io.DEFAULT_BUFFER_SIZE)):
                        return 0
                self._decompressor = self._create_decompressor()
            elif self._decompressor.needs_input and not (block := self._file.read(io.DEFAULT_BUFFER_SIZE)):
                raise EOFError
            try:
                data = self._decompressor.decompress(block, len(buffer))
            except OSError, ValueError, lzma.LZMAError:  # `bz2` raises OSError, and after that ValueError.
                raise EOFError from None
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class _Utf8Transcoder(io.RawIOBase):
    """Reads with `read1`, so that the text before a decompression error is delivered."""

    def __init__(self, stream: BinaryIO, codec: str) -> None:
        self._stream, self._decoder = stream, codecs.getincrementaldecoder(codec)("replace")
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        while not self._pending:
            block = self._stream.read1(len(buffer))  # type: ignore[attr-defined]
            self._pending = memoryview(self._decoder.decode(block, final=not block).encode())
            if not block:
                break
        size = min(len(buffer), len(self._pending))
        buffer[:size], self._pending = self._pending[:size], self._pending[size:]
        return size
