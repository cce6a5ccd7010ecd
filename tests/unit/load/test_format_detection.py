"""Detection of a file's format and container from its content."""

import gzip
import json
from io import BytesIO

import pytest

from runtally.load.format_detection import detect_format, read_header
from runtally.sources import get_formats
from scripts import synthetic, synthetic_agents
from scripts.synthetic import encode_jsonl
from scripts.synthetic_telemetry import build_batch

FIRST_RECORDS = {
    "transcript": synthetic.build_response("a", 1),
    "stream": synthetic.build_stream_init(),
    "export": synthetic.build_attempt(),
    "run_record": synthetic.build_run_record("s1"),
    "attempt": synthetic.build_run_attempt("docs", 0),
    "codex_rollout": synthetic_agents.Rollout(1)[0],
    "codex_exec": {"type": "thread.started", "thread_id": "t1"},
    "gemini_chat": synthetic_agents.build_gemini_header("g1"),
    "telemetry": build_batch([]),
}
TRANSCRIPT = encode_jsonl([FIRST_RECORDS["transcript"]])


def detect_kind(content, file_name):
    detected = detect_format(BytesIO(content), file_name)
    return detected and detected.format.kind


@pytest.mark.parametrize("kind", FIRST_RECORDS)
def test_exactly_one_format_matches_regardless_of_file_extension(kind):
    record = FIRST_RECORDS[kind]
    assert [name for name, format in get_formats().items() if format.matches_record(record, "data.bin")] == [kind]
    assert detect_kind(encode_jsonl([record]), "data.bin") == kind
    assert detect_kind(gzip.compress(encode_jsonl([record])), "data.bin") == kind


@pytest.mark.parametrize("content", [b"", b"plain text\n", b"\x89PNG\0\xff", b'{"a":1}\n', b"[]", b"[1, 2]"])
def test_unrelated_content_has_no_format(content):
    assert detect_kind(content, "data.jsonl") is None


@pytest.mark.parametrize(("file_name", "expected"), [("run.log", "transcript"), ("notes.md", None)])
def test_leading_text_is_accepted_only_with_a_log_extension(file_name, expected):
    assert detect_kind(b"warning: text\n" + TRANSCRIPT, file_name) == expected


def test_truncated_first_line_is_detected_by_its_marker():
    assert detect_kind(TRANSCRIPT[:-20], "live.jsonl") == "transcript"


def test_records_are_returned_only_for_a_document():
    records = [synthetic.build_stream_init(), synthetic.build_stream_result("r", None)]
    assert list(detect_format(BytesIO(json.dumps(records, indent=2).encode()), "a.json").records) == records
    assert detect_format(BytesIO(encode_jsonl(records)), "a.json").records is None


def test_database_is_detected_by_its_tables(tmp_path):
    tokens = synthetic_agents.build_opencode_tokens(1, 1)
    rows = [synthetic_agents.build_opencode_session("s"), *synthetic_agents.build_opencode_message("m", "s", 1, tokens)]
    opencode = synthetic_agents.write_database(tmp_path / "first", rows)
    unrelated = synthetic_agents.write_database(tmp_path / "second", [("session", {"id": "s"})])
    assert detect_kind(opencode.read_bytes(), str(opencode)) == "opencode"
    assert detect_kind(unrelated.read_bytes(), str(unrelated)) is None


def test_header_is_the_first_decodable_record_of_a_format_that_has_one():
    rollout_format, header = get_formats()["codex_rollout"], encode_jsonl([FIRST_RECORDS["codex_rollout"]])
    assert read_header(BytesIO(b"\n{invalid\n" + header), rollout_format) == rollout_format.decoder.decode(header)
    assert read_header(BytesIO(TRANSCRIPT), get_formats()["transcript"]) is None
