"""Damaged and concatenated compressed streams."""

import bz2
import gzip
import lzma
from compression import zstd
from io import BytesIO

import pytest

from runtally.load.containers.streams import DECOMPRESSION_ERRORS, open_utf8_stream

FIRST, SECOND = b"the line of the first stream\n", b"the line of the second stream\n"
COMPRESSORS = [gzip.compress, zstd.compress, lzma.compress, bz2.compress]


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_concatenated_and_nested_streams_are_read(compress):
    content = compress(b"") + compress(FIRST) + compress(SECOND * 10_000)
    for packed in (content, compress(content)):
        assert open_utf8_stream(BytesIO(packed)).read() == FIRST + SECOND * 10_000


def test_padding_between_xz_streams_is_skipped():
    content = lzma.compress(FIRST) + bytes(200_000) + lzma.compress(SECOND) + bytes(4)
    assert open_utf8_stream(BytesIO(content)).read() == FIRST + SECOND


@pytest.mark.parametrize("compress", COMPRESSORS)
@pytest.mark.parametrize(
    "damage", [lambda data: b"?" + data[1:], lambda data: data[:12], lambda _: SECOND], ids=["header", "cut", "plain"]
)
def test_damaged_later_stream_raises_after_the_first_is_read(compress, damage):
    stream = open_utf8_stream(BytesIO(compress(FIRST) + damage(compress(SECOND))))
    assert stream.readline() == FIRST
    with pytest.raises(DECOMPRESSION_ERRORS):
        stream.read()


def test_read_after_an_error_raises_again():
    stream = open_utf8_stream(BytesIO(bz2.compress(FIRST) + SECOND))
    for _ in range(2):
        with pytest.raises(DECOMPRESSION_ERRORS):
            stream.read()
