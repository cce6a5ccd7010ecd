"""A load skips only what it has proved to be unchanged."""

import gzip
import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from itertools import count
from types import SimpleNamespace

import pytest

from runtally.load import discovery, reader, verification
from scripts.synthetic import build_prompt, build_response, encode_jsonl, write_jsonl
from scripts.synthetic_agents import (
    build_gemini_header,
    build_gemini_response,
    build_opencode_message,
    build_opencode_session,
    build_opencode_tokens,
    upsert_rows,
    write_database,
)
from tests.support.cli import load_output_tokens
from tests.support.inputs import build_counts

DAY_SECONDS = 24 * 3600


def build_messages(session, offsets, output_tokens=1):
    rows = [build_opencode_session(session)]
    for offset in offsets:
        rows += build_opencode_message(f"{session}-{offset}", session, offset, build_opencode_tokens(9, output_tokens))
    return rows


def append_records(path, *records):
    with path.open("ab") as file:
        file.write(encode_jsonl(records))


def append_long_range(path, name, output_tokens):
    """Append one response between two prompts, so that its range is long enough to be checked by its edges."""
    padding = build_prompt(0, "x" * 150_000)
    append_records(path, padding, build_response(name, 1, build_counts(output_tokens)), padding)


def replace_in_place(path, old, new):
    content = path.read_bytes()
    assert content.count(old) == 1 and len(old) == len(new)
    path.write_bytes(content.replace(old, new))


def test_other_database_at_the_same_path_is_read_in_full(runtally, logs):
    path = write_database(logs / "opencode.db", build_messages("ses_a", range(1000, 1010)))
    assert load_output_tokens(runtally, logs) == 10
    write_database(logs / "other", build_messages("ses_b", range(1, 9))).replace(path)
    assert load_output_tokens(runtally, logs) == 18
    assert runtally.run_sql("select lines from files") == [(9,)]


def test_updated_row_is_read_whatever_its_rowid_and_timestamp(runtally, logs):
    path = write_database(logs / "opencode.db", build_messages("ses_a", [1, 100, DAY_SECONDS]))
    assert load_output_tokens(runtally, logs) == 3
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("update message set data = json_set(data, '$.tokens.output', 7) where id = 'ses_a-1'")
    assert runtally.run_json("nightly", logs)["lines_read"] == 1
    assert load_output_tokens(runtally, logs) == 9


@pytest.mark.parametrize(("name", "is_link"), [("opencode.db", True), ("opencode.data", False)])
def test_rows_in_the_write_ahead_log_are_read(runtally, logs, tmp_path, name, is_link):
    path = tmp_path / "target" if is_link else logs / name
    with closing(sqlite3.connect(write_database(path, build_messages("ses_a", range(1, 6))))) as connection:
        if is_link:
            (logs / name).symlink_to(path)
        connection.execute("pragma journal_mode = wal")
        upsert_rows(connection, build_messages("ses_a", range(6, 16)))
        assert load_output_tokens(runtally, logs) == 15
        upsert_rows(connection, build_messages("ses_a", [16]))
        assert load_output_tokens(runtally, logs) == 16
    assert load_output_tokens(runtally, logs) == 16
    assert runtally.run_sql("select count(*) from reads") == [(2,)]  # The checkpoint changed no row.


def test_database_rows_of_a_dropped_read_return_after_undo(runtally, logs):
    for session in ("ses_a", "ses_b", "ses_c"):
        load_output_tokens(runtally, write_database(logs / "opencode.db", build_messages(session, [1])))
    assert runtally("forget", "ses_b", "--yes").exit_code == 0
    assert load_output_tokens(runtally, logs) == 2
    assert runtally("forget", "--undo", "ses_b").exit_code == 0
    assert load_output_tokens(runtally, logs) == 3


def test_edit_in_the_middle_of_a_growing_file_is_read_by_the_next_run(runtally, logs):
    append_long_range(path := logs / "s.jsonl", "a", 111)
    assert load_output_tokens(runtally, logs) == 111
    replace_in_place(path, b"111", b"999")
    append_records(path, build_response("b", 2))
    assert load_output_tokens(runtally, logs) == 1009


@pytest.mark.parametrize("between_runs", ["nothing", "append", "other path"])
def test_verification_reaches_each_range_in_turn(runtally, logs, tmp_path, monkeypatch, between_runs):
    monkeypatch.setattr(verification, "BYTES_PER_RUN", 0)
    for name, output_tokens in (("a", 1), ("b", 2), ("c", 777)):
        append_long_range(path := logs / "s.jsonl", name, output_tokens)
        load_output_tokens(runtally, logs)
    replace_in_place(path, b"777", b"888")
    append_records(path, build_prompt(2))
    monkeypatch.setattr(verification, "BYTES_PER_RUN", 1)  # One range per run.
    totals = []
    for _ in range(3):
        totals.append(load_output_tokens(runtally, logs))
        if between_runs == "append":
            append_long_range(path, "a", 1)
        elif between_runs == "other path":
            runtally("usage", write_jsonl(tmp_path / "other.jsonl", [build_prompt(0)]))
    assert totals == [780, 780, 891]


def test_edit_that_a_run_without_verification_missed_is_found(runtally, logs, store, monkeypatch):
    append_long_range(path := logs / "s.jsonl", "a", 111)
    load_output_tokens(runtally, logs)
    replace_in_place(path, b"111", b"999")
    append_records(path, build_prompt(2))
    with monkeypatch.context() as patch:
        patch.setattr(verification, "BYTES_PER_RUN", 0)
        assert load_output_tokens(runtally, logs) == 111
    shutil.rmtree(store / ".runtally-cache")
    assert load_output_tokens(runtally, logs) == 999


def test_verified_file_is_not_opened_again(runtally, logs, store, monkeypatch):
    for name in "ab":
        append_long_range(logs / "s.jsonl", name, 1)
        load_output_tokens(runtally, logs)
    monkeypatch.setattr(verification.SkippedRange, "is_unchanged", lambda _: pytest.fail("verified twice"))
    (store / ".runtally-cache/settled").unlink()
    assert load_output_tokens(runtally, logs) == 2


def encode_transcript(output_tokens):
    return encode_jsonl([build_response("a", 1, build_counts(output_tokens))])


def encode_packed_transcript(output_tokens):
    return gzip.compress(encode_transcript(output_tokens), compresslevel=0, mtime=0)


def encode_gemini_document(output_tokens):
    messages = [build_gemini_response("a", 1, (9, 0, output_tokens, 0)), build_gemini_response("b", 2, (9, 0, 0, 0))]
    return json.dumps(build_gemini_header("g") | {"messages": messages}, indent=1).encode()


ENCODERS = [encode_transcript, encode_packed_transcript, encode_gemini_document]


@pytest.mark.parametrize("encode", ENCODERS)
def test_content_of_the_same_size_and_modification_time_is_read(runtally, logs, encode):
    (path := logs / "session-1.json").write_bytes(encode(111))
    assert load_output_tokens(runtally, logs) == 111
    status = path.stat()
    path.write_bytes(encode(999))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert load_output_tokens(runtally, logs) == 999


@pytest.mark.parametrize("encode", ENCODERS)
def test_file_without_a_change_time_is_verified_every_week(runtally, logs, monkeypatch, encode):
    from_stat, weeks = discovery.InputFile.from_stat, count(1)

    def from_stat_without_times(path, status, *arguments):
        status = SimpleNamespace(st_ino=status.st_ino, st_size=status.st_size, st_mtime_ns=0, st_ctime_ns=0)
        return from_stat(path, status, *arguments)

    def load_a_week_later():
        now = time.time() + next(weeks) * 7 * DAY_SECONDS
        monkeypatch.setattr(discovery, "time", SimpleNamespace(time=lambda: now))
        return load_output_tokens(runtally, logs), runtally.run_sql("select count(distinct sequence) from reads")

    monkeypatch.setattr(discovery.InputFile, "from_stat", from_stat_without_times)
    (path := logs / "session-1.json").write_bytes(encode(111))
    assert [load_a_week_later(), load_a_week_later()] == [(111, [(1,)])] * 2
    path.write_bytes(encode(999))
    assert load_a_week_later() == (999, [(2,)])


@pytest.mark.parametrize("encode", ENCODERS[1:])
def test_file_that_is_rewritten_during_its_load_is_read_again(runtally, logs, monkeypatch, encode):
    (path := logs / "session-1.json").write_bytes(encode(111))
    compute_digest = reader.compute_digest

    def rewrite_and_compute_digest(_, byte_range):
        path.write_bytes(encode(999))
        with path.open("rb") as file:
            return compute_digest(file, byte_range)

    with monkeypatch.context() as patch:
        patch.setattr(reader, "compute_digest", rewrite_and_compute_digest)
        assert load_output_tokens(runtally, logs) == 111
    assert load_output_tokens(runtally, logs) == 999


def test_database_that_fails_midway_adds_no_rows_until_it_is_repaired(runtally, logs, store):
    path = write_database(logs / "opencode.db", build_messages("ses_a", range(1, 4)))
    content, page_size = path.read_bytes(), 4096
    offset = content.index(b'"assistant"') // page_size * page_size
    path.write_bytes(content[:offset] + bytes(page_size) + content[offset + page_size :])
    write_jsonl(logs / "s.jsonl", [build_response("a", 1)])
    assert "malformed" in runtally("usage", logs).stderr
    assert not list(store.glob("lake/opencode_*/*"))
    path.write_bytes(content)
    assert load_output_tokens(runtally, logs) == 13
