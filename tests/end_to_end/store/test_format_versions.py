"""Stores written with an older or newer format version."""

import dataclasses
import json
import shutil

from runtally.lake import compaction
from runtally.lake.tables import INT, Table
from runtally.sources import get_formats, get_lake_tables
from runtally.sources.claude_code import tables
from scripts.synthetic import build_line, build_response, write_jsonl
from tests.support.paths import PROJECT_ROOT
from tests.support.store_contents import read_directory_tree


def test_newer_lake_format_is_rejected_without_modification(runtally, logs, store, store_with_pending_load):
    manifest = store / "lake/runtally-lake.json"
    manifest.write_text(json.dumps({"format_version": 3, "other": "layout"}))
    before = read_directory_tree(store)
    for command in (["report", logs], ["nightly", logs], ["sql", "select 1"], ["forget", "s1", "--yes"]):
        assert runtally(*command).has_failed_with("version 3", "upgrade")
    assert read_directory_tree(store) == before


def test_format_version_1_store_opens_with_all_data(runtally, store):
    shutil.copytree(PROJECT_ROOT / "tests/stores/v1", store)
    report = runtally.run_report("--all")
    assert report.get_value_and_counts("requests.output_tokens") == (135, 3, 0, 0)
    assert report.get_breakdown("task", "sessions.output_tokens") == {"demo": 135, "unknown": 10}
    assert (report.get_value("attempts.all.input_tokens"), report["inputs"]["invalid_lines"]) == (107, 1)
    assert runtally.run_sql("select count(*) from reconciliation") == [(2,)]


def test_format_version_2_store_opens_with_all_data(runtally, logs, store):
    """The store has four agents, a merged lake, a forgotten session and two nightly batches."""
    shutil.copytree(PROJECT_ROOT / "tests/stores/v2", store)
    assert runtally.run_sql("select lines_read from batches order by started_at") == [(25,), (0,)]
    write_jsonl(logs / "s.jsonl", [build_response("p", 1, session="private-session")])
    report = runtally.run_report(logs, "--all")
    assert report.get_breakdown("agent") == {"claude_code": 2120, "codex": 300, "gemini_cli": 4, "opencode": 5}
    assert report.get_breakdown("machine") == {"hub": 429, "laptop": 2000}
    assert report.get_breakdown("task") == {"demo": 120, "unknown": 2309}
    assert (report.get_value("attempts.all.output_tokens"), report["inputs"]["invalid_lines"]) == (12, 1)


def test_new_lake_column_reloads_existing_files_and_keeps_deleted_ones(runtally, logs, store, monkeypatch):
    def build_session(name):
        return [build_response(name, 1, session=name), build_line("pr-link", 2, name, prNumber=1)]

    for name in ("gone", "kept", "rewritten"):
        write_jsonl(logs / f"{name}.jsonl", build_session(name))
    runtally.run_report(logs)
    (logs / "gone.jsonl").unlink()
    write_jsonl(logs / "rewritten.jsonl", build_session("new"))

    extended_table = Table("session_links", **tables.SESSION_LINKS.columns, added=INT)
    monkeypatch.setattr("runtally.sources.claude_code.events.SESSION_LINKS", extended_table)
    monkeypatch.setitem(get_lake_tables(), "session_links", extended_table)
    monkeypatch.setitem(get_formats(), "transcript", dataclasses.replace(get_formats()["transcript"], version=99))
    monkeypatch.setattr("runtally.load.change_detection._compute_sources_checksum", lambda: "edited")
    assert runtally.run_json("nightly", logs)["lines_read"] == 4
    monkeypatch.setattr(compaction, "MAX_SMALL_SEGMENTS", 0)
    (logs / "other.txt").touch()
    assert runtally.run_json("nightly", logs)["lines_read"] == 0
    (store / "runtally.duckdb").unlink()
    report = runtally.run_report(logs)
    assert (report.output_tokens, report.get_breakdown("pull_request"), report["inputs"]["duplicate_lines"]) == (
        40,
        {"#1": 40},
        0,
    )
