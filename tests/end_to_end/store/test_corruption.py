"""Detection and repair of a missing or corrupt lake or database."""

import os
import shutil
from pathlib import Path

import pytest

from runtally.lake import compaction
from scripts.synthetic import build_response, write_jsonl
from tests.support.cli import load_output_tokens
from tests.support.database_faults import POWER_CUTS, simulate_power_cut
from tests.support.inputs import write_session


def corrupt_byte(path, byte_offset):
    content = bytearray(path.read_bytes())
    content[byte_offset] ^= 0xFF
    path.write_bytes(content)


def test_deleted_or_corrupt_database_is_rebuilt(runtally, logs, store, store_with_pending_load):
    runtally("nightly", logs)
    database = store / "runtally.duckdb"
    content = database.read_bytes()
    for corrupt_database in (
        database.unlink,
        lambda: database.write_bytes(content[:20_000] + bytes(len(content) - 20_000)),
    ):
        corrupt_database()
        query = "select value, (from batches select count(*)), (from requests select count(*)) from kpis"
        assert runtally.run_sql(f"{query} where metric = 'requests.output_tokens' and dimension = 'all'") == [
            (30, 1, 3)
        ]
        corrupt_database()
        assert runtally.run_report(logs).output_tokens == 30


def test_corrupt_segment_is_named_in_error(runtally, logs, store):
    write_jsonl(logs / "1.jsonl", [build_response("a", 1)])
    runtally.run_report(logs)
    [path] = store.glob("lake/responses/*")
    path.write_bytes(path.read_bytes().replace(b"req_a", b"req_b"))
    assert runtally("report", logs).has_failed_with(str(path))
    assert runtally("forget", "--damaged", "--yes").exit_code == 0
    assert runtally.run_report(logs).output_tokens == 10
    (store / "lake/runtally-lake.json").unlink()
    assert "backup copy" in runtally("report", logs).stderr


def test_missing_lake_aborts_nightly_and_preserves_database(runtally, logs, store):
    path = write_session(logs, "a")
    load_output_tokens(runtally, logs)
    path.unlink()
    write_session(logs, "b", 5)
    shutil.rmtree(store / "lake")
    database = (store / "runtally.duckdb").read_bytes()
    assert runtally("nightly", logs).has_failed_with("1 request", "backup", "forget --damaged")
    assert runtally("forget", "--damaged", "--yes").exit_code == 0
    assert load_output_tokens(runtally, logs) == 5
    assert [path.read_bytes() for path in store.glob("set-aside/**/runtally.duckdb")] == [database]


def test_corrupt_segment_loses_only_unreadable_rows(runtally, logs, store, monkeypatch):
    monkeypatch.setattr(compaction, "MAX_SMALL_SEGMENTS", 3)
    for day in range(4):
        path = write_jsonl(logs / f"{day}.jsonl", [build_response(str(day), day, session=f"s{day}"), b"{damaged"])
        load_output_tokens(runtally, logs)
        path.unlink()
    (logs / "other.txt").touch()  # Any new file triggers compaction.
    load_output_tokens(runtally, logs)
    [invalid_lines_segment] = store.glob("lake/invalid_lines/*")
    corrupt_byte(invalid_lines_segment, 40)
    result = runtally("nightly", logs)
    assert result.exit_code == 0 and "damaged" in result.stderr
    assert "No request is known to be among them" in runtally("forget", "--damaged", "--yes").stdout
    assert load_output_tokens(runtally, logs) == 40

    [responses_segment] = store.glob("lake/responses/*")
    corrupt_byte(responses_segment, responses_segment.read_bytes().index(b"req_2"))
    assert runtally("nightly", logs).has_failed_with("damaged")
    assert "cannot be read" in runtally("forget", "--damaged", "--yes").stdout
    report = runtally.run_report(logs)
    assert (report.output_tokens, report.get_row("requests.output_tokens")["is_lower_bound"]) == (30, True)


def test_database_left_by_power_cut_is_rebuilt(runtally, logs, store, store_with_pending_load):
    database = store / "runtally.duckdb"
    old_content = database.read_bytes()
    assert runtally.run_report(logs).output_tokens == 30
    for kind in POWER_CUTS:
        simulate_power_cut(database, old_content, kind)
        result = runtally("sql", "select sum(output_tokens) from requests", "--format", "csv")
        assert (result.stdout.split()[-1], "rebuilding" in result.stderr) == ("30", True), kind
    simulate_power_cut(database, old_content, "old header")
    assert runtally.run_report(logs).output_tokens == 30
    simulate_power_cut(database, old_content, "zeroed pages")
    assert runtally("forget", "s2", "--yes").exit_code == 0
    assert load_output_tokens(runtally, logs) == 20


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot sync a directory")
def test_files_are_synced_before_the_rename_that_publishes_them(runtally, logs, store, monkeypatch):
    events, fsync, replace = [], os.fsync, os.replace
    write_session(logs, "a")

    def record_sync(descriptor):
        events.append(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    def record_rename(source, target):
        events.append(Path(target))
        replace(source, target)

    def is_synced(path, start, end=None):
        return path.stat().st_ino in events[start:end]

    monkeypatch.setattr(os, "fsync", record_sync)
    monkeypatch.setattr(os, "replace", record_rename)
    assert load_output_tokens(runtally, logs) == 10
    manifest, database = store / "lake/runtally-lake.json", store / "runtally.duckdb"
    commit_index = max(index for index, event in enumerate(events) if event == manifest)
    publish_index = events.index(database)
    [segment] = store.glob("lake/responses/*")
    assert all(is_synced(path, events.index(segment), commit_index) for path in (segment, segment.parent, manifest))
    assert is_synced(manifest.parent, commit_index, publish_index)
    assert is_synced(database, commit_index, publish_index) and is_synced(store, publish_index)
