"""Loaded history survives changes to the input files, compaction and the restore of a backup."""

import shutil

import pytest

from runtally.lake import compaction
from scripts.synthetic import build_prompt, build_response, write_jsonl
from tests.support.cli import load_output_tokens, query_sessions
from tests.support.inputs import build_counts, write_session


def test_history_survives_deleted_and_rewritten_files(runtally, logs):
    write_jsonl(
        logs / "1.jsonl",
        [build_prompt(0), build_response("a", 1, build_counts(1)), build_response("b", 2, build_counts(2, 1100))],
    )
    deleted_path = write_jsonl(logs / "2.jsonl", [build_response("c", 1, build_counts(4), session="s2")])
    runtally.run_report(logs)
    deleted_path.unlink()
    write_jsonl(
        logs / "1.jsonl",
        [
            build_prompt(0),
            build_response("b", 2, build_counts(2, 1100)),
            build_response("d", 3, build_counts(8)),
            build_response("e", 4, build_counts(16)),
        ],
    )
    report = runtally.run_report(logs)
    assert (report.output_tokens, report["inputs"]["files"], report["inputs"]["lines"]) == (31, 2, 5)
    assert query_sessions(runtally, "output_tokens, cold_start_context_total")["s1"] == (27, 1100)


def test_small_segments_are_compacted_without_losing_rows(runtally, logs, store, monkeypatch):
    monkeypatch.setattr(compaction, "MAX_SMALL_SEGMENTS", 2)
    for day in range(7):
        write_jsonl(logs / f"{day}.jsonl", [build_response(str(day), day, session=f"s{day}")]).with_stem(
            str(day - 1)
        ).unlink(missing_ok=True)
        assert runtally.run_report(logs).output_tokens == 10 * (day + 1)
    assert len(list(store.glob("lake/responses/*"))) <= 3
    (store / "runtally.duckdb").unlink()
    assert runtally.run_report(logs).output_tokens == 70


def test_moved_home_directory_keeps_history_and_scoped_report_warns(runtally, logs, tmp_path, monkeypatch):
    write_session(tmp_path / "home/.claude/projects", "old")
    runtally.run_report()
    (tmp_path / "home").rename(tmp_path / "new")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "new/.claude"))
    (tmp_path / "new/.claude/projects/old.jsonl").unlink()
    write_session(tmp_path / "new/.claude/projects", "new", 5)
    assert runtally.run_report().output_tokens == 15
    write_session(logs, "other")
    assert "also holds 2 files with 2 requests" in runtally("report", logs).stderr


def test_restoring_older_backup_keeps_newer_loads(runtally, logs, store):
    write_session(logs, "a")
    load_output_tokens(runtally, logs)
    shutil.copytree(store / "lake", "backup")
    path = write_session(logs, "b", 5)
    load_output_tokens(runtally, logs)
    path.unlink()
    shutil.copytree("backup", store / "lake", dirs_exist_ok=True)
    assert load_output_tokens(runtally, logs) == 15


@pytest.mark.parametrize("has_mirror", [True, False])
@pytest.mark.parametrize("is_replaced_whole", [True, False])
def test_restoring_older_backup_keeps_newer_batches(runtally, logs, store, has_mirror, is_replaced_whole):
    write_session(logs, "a")
    runtally.run_json("nightly", logs)
    shutil.copytree(store / "lake", "backup")
    runtally.run_json("nightly", logs)
    if not has_mirror:  # As in a store of an earlier release, where only the database has the second batch.
        shutil.rmtree(store / ".runtally-journals")
    if is_replaced_whole:
        shutil.rmtree(store / "lake")
    shutil.copytree("backup", store / "lake", dirs_exist_ok=True)
    runtally.run_json("nightly", logs)
    assert runtally.run_sql("select files_read from batches order by started_at") == [(1,), (0,), (0,)]
    assert len((store / "lake/batches.jsonl").read_text().splitlines()) == 3
