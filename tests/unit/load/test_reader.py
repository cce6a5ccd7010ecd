"""Compressed files that expand to far more lines or values than a log has."""

import bz2
import gzip
import lzma
from compression import zstd

import pytest

from runtally.errors import UserError
from runtally.lake.segments import read_tables
from runtally.lake.tables import READS
from runtally.load.discovery import InputFile
from runtally.load.loader import create_temporary_lake
from runtally.parsing import limits
from scripts.synthetic import build_response, encode_jsonl

FIRST_LINE = encode_jsonl([build_response("a", 1)])


@pytest.fixture
def load_content(tmp_path, monkeypatch):
    """Return a function that loads one file, and returns its line count, `is_cut` and whether it has responses."""
    monkeypatch.setattr(limits, "MAX_EXCESS_LINES", 2000)
    monkeypatch.setattr("runtally.load.containers.lines.CHUNK_BYTES", 2000)

    def load(content):
        (path := tmp_path / "s.jsonl").write_bytes(content)
        with create_temporary_lake([InputFile.from_stat(str(path), path.stat())]) as (lake, _):
            [read] = read_tables(READS, lake.list_files("reads"), ["lines", "is_cut"]).to_pylist()
            return read["lines"], read["is_cut"], bool(lake.list_files("responses"))

    return load


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress, lzma.compress, bz2.compress])
def test_flood_of_lines_is_cut_after_the_valid_first_line(load_content, compress):
    line_count, is_cut, has_responses = load_content(compress(FIRST_LINE + b"{}\n" * 100_000))
    assert line_count < 3000 and is_cut and has_responses


@pytest.mark.parametrize("line", [b"", b"x", b'{"type":"user"}'])
def test_any_short_line_counts(load_content, line):
    line_count, is_cut, _ = load_content(zstd.compress(FIRST_LINE + (line + b"\n") * 100_000))
    assert line_count < 5000 and is_cut


@pytest.mark.parametrize(
    "line",
    [b'"' * 6400, b'{"a":' * 100, b'{"type":"assistant","message":{"content":[%b1]}}' % (b"1," * 90)],
    ids=["long", "nested", "dropped values"],
)
def test_line_that_is_slow_to_repair_counts_as_many(load_content, line):
    line_count, is_cut, _ = load_content(zstd.compress(FIRST_LINE + (line + b"\n") * 1000))
    assert line_count < 50 and is_cut


def test_log_with_more_lines_than_the_initial_budget_is_read_in_full(load_content, monkeypatch):
    monkeypatch.setattr("io.DEFAULT_BUFFER_SIZE", 2000)  # Scaled down like MAX_EXCESS_LINES.
    content = encode_jsonl(build_response(str(number), number) for number in range(5000))
    assert load_content(lzma.compress(content, preset=0)) == (5000, False, True)


def test_dense_document_is_rejected_before_it_is_parsed(load_content):
    with pytest.raises(UserError, match="values per byte"):
        load_content(zstd.compress(b"[" + FIRST_LINE + b",{}" * 600_000 + b"]"))
