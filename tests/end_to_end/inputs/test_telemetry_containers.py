"""Every container of an OpenTelemetry export gives the same requests, and a changing file loses none."""

import gzip
import json
from compression import zstd

import pytest

from runtally.load import planning
from runtally.parsing import limits
from scripts.synthetic import encode_jsonl
from scripts.synthetic_telemetry import (
    build_batch,
    build_gemini_event,
    build_metric_batch,
    build_request_event,
    build_span_batch,
    encode_frames,
    encode_outfile,
    encode_protobuf,
)
from tests.support.store_contents import find_files_containing


def build_events(session, numbers):
    """Return requests whose output counts are 2 to the power of `numbers`, so that a sum identifies them."""
    return [
        build_request_event(f"{session}{n}", n, (1, 2**n, 0, 0), session=session, prompt="PRIVATE") for n in numbers
    ]


def build_batches(session, numbers):
    return [build_batch([event]) for event in build_events(session, numbers)]


def build_export(session, numbers):
    return [build_metric_batch(), *build_batches(session, numbers), build_span_batch()]


def encode_gemini(session, numbers):
    return encode_outfile(build_gemini_event(n, session, (1, 0, 2**n, 0), response_text="PRIVATE") for n in numbers)


APPENDABLE_ENCODERS = {
    "lines": lambda *key: encode_jsonl(build_export(*key)),
    "zstd_frames": lambda *key: encode_frames(build_export(*key), is_compressed=True),
    "protobuf_frames": lambda *key: encode_frames(build_export(*key), is_protobuf=True),
    "zstd_protobuf_frames": lambda *key: encode_frames(build_export(*key), is_protobuf=True, is_compressed=True),
    "outfile": encode_gemini,
    "crlf_outfile": lambda *key: encode_gemini(*key).replace(b"\n", b"\r\n"),
}
ENCODERS = APPENDABLE_ENCODERS | {
    "native_zstd": lambda *key: zstd.compress(encode_jsonl(build_export(*key))),
    "native_zstd_protobuf": lambda *key: zstd.compress(encode_frames(build_export(*key), is_protobuf=True)),
    "gzip_zstd_frames": lambda *key: gzip.compress(encode_frames(build_export(*key), is_compressed=True)),
    "gzip_outfile": lambda *key: gzip.compress(encode_gemini(*key)),
    "indented": lambda *key: json.dumps(build_batch(build_events(*key)), indent=2).encode(),
    "array": lambda *key: json.dumps(build_batches(*key), indent=2).encode(),
    "object": lambda *key: json.dumps(build_batch(build_events(*key))).encode(),
    "gzip_object": lambda *key: gzip.compress(json.dumps(build_batch(build_events(*key))).encode()),
    "binpb": lambda *key: encode_protobuf(build_batch(build_events(*key))),
    "gzip_binpb": lambda *key: gzip.compress(encode_protobuf(build_batch(build_events(*key)))),
    "zstd_binpb": lambda *key: zstd.compress(encode_protobuf(build_batch(build_events(*key)))),
}


def load_outputs(runtally, logs):
    return {row["session"]: row["output_tokens"] for row in runtally.run_json("usage", logs, "--by", "session")}


def list_invalid_lines(runtally):
    return runtally.run_sql("select parse_filename(path), reason from invalid_lines order by all")


def test_every_container_gives_the_same_requests_and_stores_no_content(runtally, logs, store):
    for name, encode in ENCODERS.items():
        (logs / name).write_bytes(encode(name, range(3)))
    (logs / ".gemini").mkdir()
    (logs / "outfile").rename(logs / ".gemini/telemetry.log")
    assert load_outputs(runtally, logs) == dict.fromkeys(ENCODERS, 7)
    assert list_invalid_lines(runtally) == []
    assert find_files_containing(store, "PRIVATE") == []


def test_metrics_and_spans_alone_are_recognised_and_add_nothing(runtally, logs):
    for name, batch in {"metrics": build_metric_batch(), "spans": build_span_batch()}.items():
        (logs / f"{name}.jsonl").write_bytes(encode_jsonl([batch]))
        (logs / f"{name}.binpb").write_bytes(encode_protobuf(batch))
    inputs = runtally.run_report(logs)["inputs"]
    assert (inputs["files"], inputs["ignored_lines"], inputs["invalid_lines"], inputs["unrecognised"]) == (4, 4, 0, [])


def test_half_written_record_is_listed_and_then_read_from_its_start(runtally, logs):
    contents = {name: (encode(name, [0]), encode(name, [1, 2])) for name, encode in APPENDABLE_ENCODERS.items()}
    for name, (first, rest) in contents.items():
        (logs / name).write_bytes(first + rest[:40])
    assert load_outputs(runtally, logs) == dict.fromkeys(contents, 1)
    assert [name for name, _ in list_invalid_lines(runtally)] == sorted(contents)
    for name, (first, rest) in contents.items():
        (logs / name).write_bytes(first + rest)
    assert load_outputs(runtally, logs) == dict.fromkeys(contents, 7)
    assert list_invalid_lines(runtally) == []
    assert runtally.run_sql("select count(*) from reads where start_offset = 0") == [(len(contents),)]


def test_records_after_a_crash_in_mid_record_are_read(runtally, logs):
    for name, encode in APPENDABLE_ENCODERS.items():
        cut_record = encode(name, [3])
        (logs / name).write_bytes(encode(name, [0]) + cut_record[: len(cut_record) // 2] + encode(name, [1, 2]))
    report = runtally.run_report(logs, "--by", "session")
    assert report.get_breakdown("session") == dict.fromkeys(APPENDABLE_ENCODERS, 7)
    assert report.get_row("requests.cost_usd")["is_lower_bound"]
    assert [name for name, _ in list_invalid_lines(runtally)] == sorted(APPENDABLE_ENCODERS)


def test_file_that_is_split_into_jobs_is_read_once_and_can_be_resumed(runtally, logs, monkeypatch):
    monkeypatch.setattr(planning, "MAX_JOB_BYTES", 501)
    for name, encode in APPENDABLE_ENCODERS.items():
        (logs / name).write_bytes(encode(name, range(8)))
    assert load_outputs(runtally, logs) == dict.fromkeys(APPENDABLE_ENCODERS, 255)
    for name, encode in APPENDABLE_ENCODERS.items():
        (logs / name).write_bytes(encode(name, range(8)) + encode(name, [8]))
    assert load_outputs(runtally, logs) == dict.fromkeys(APPENDABLE_ENCODERS, 511)
    query = "select count(distinct file_id), (select sum(duplicate_lines + invalid_lines) from files) from reads"
    assert runtally.run_sql(query) == [(len(APPENDABLE_ENCODERS), 0)]


def test_rotation_and_restart_lose_nothing(runtally, logs):
    encoders = {name: ENCODERS[name] for name in ("lines", "zstd_frames", "native_zstd")}
    for name, encode in encoders.items():
        (logs / name).write_bytes(encode(name, [0]))
    load_outputs(runtally, logs)
    for name, encode in encoders.items():
        (logs / name).write_bytes(encode(name, [0]) + encode(name, [1]))
        (logs / name).rename(logs / f"{name}-2026-11-02T05-02-14.173")
        (logs / name).write_bytes(encode(name, [2]))
    assert load_outputs(runtally, logs) == dict.fromkeys(encoders, 7)
    for name, encode in encoders.items():  # A restart empties the file, which then outgrows its earlier size.
        (logs / f"{name}-2026-11-02T05-02-14.173").unlink()
        (logs / name).write_bytes(encode(name, [3, 4]))
    assert load_outputs(runtally, logs) == dict.fromkeys(encoders, 31)


def test_damaged_or_foreign_binary_files(runtally, logs):
    (logs / "cut.binpb").write_bytes(ENCODERS["binpb"]("a", [0])[:-9])
    (logs / "cut.zst").write_bytes(zstd.compress(encode_frames(build_batches("b", [0, 1]), is_protobuf=True)[:-9]))
    (logs / "other.bin").write_bytes(encode_frames([{"topic": "orders"}], is_compressed=True))
    (logs / "notes.txt").write_bytes(b"\n" * 7 + b"Some notes\n")
    assert load_outputs(runtally, logs) == {"b": 1}
    assert list_invalid_lines(runtally) == [
        ("cut.binpb", "binary message is damaged or cut short"),
        ("cut.zst", "compressed data is damaged or cut short; the file was not read beyond this point"),
    ]


@pytest.mark.parametrize(
    ("limit", "expected_output", "expected_reason"),
    [("MAX_LINE_BYTES", 3, "line is longer than"), ("EXPANSION_CHECK_MIN_BYTES", 1, "compressed data expands more")],
)
def test_frames_obey_the_decompression_limits(runtally, logs, monkeypatch, limit, expected_output, expected_reason):
    monkeypatch.setattr(limits, limit, 100_000)
    padded_batch = build_batch([build_request_event("big", 1, prompt=" " * 2_000_000)])
    batches = [*build_batches("s1", [0]), padded_batch, *build_batches("s1", [1])]
    (logs / "logs.json").write_bytes(encode_frames(batches, is_compressed=True))
    report = runtally.run_report(logs)
    assert report.output_tokens == expected_output
    assert report.get_row("requests.cost_usd")["is_lower_bound"]
    assert [reason[: len(expected_reason)] for _, reason in list_invalid_lines(runtally)] == [expected_reason]
