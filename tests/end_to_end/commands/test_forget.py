"""`runtally forget`."""

import json
import shutil

import duckdb
import pyarrow.parquet as pq

from scripts.synthetic import build_response, build_run_attempt, write_jsonl
from tests.support.cli import load_output_tokens, run_subprocess, write_config
from tests.support.inputs import write_session
from tests.support.store_contents import find_files_containing, read_directory_tree


def test_forget_previews_deletion_and_requires_confirmation(runtally, logs, store):
    write_jsonl(logs / "private/s.jsonl", [build_response("a", 1, cwd="/secret-project")])
    write_jsonl(logs / "work/s.jsonl", [build_response("b", 1, (1, 5, 0, 0), session="s2")])
    runtally.run_report(logs)
    before = read_directory_tree(store)
    result = runtally("forget", logs / "private")
    assert (
        result.has_failed_with("--yes") and "/secret-project" in result.stdout and read_directory_tree(store) == before
    )
    assert runtally("forget", logs / "priv", "--yes").has_failed_with("no session and no file")

    assert runtally("forget", logs / "private", "--yes").exit_code == 0
    assert not [path for path, content in read_directory_tree(store).items() if b"secret-project" in content]
    assert runtally.run_sql("select session_id from sessions") == [("s2",)]
    write_jsonl(logs / "private/new.jsonl", [build_response("c", 2)])
    assert runtally.run_report(logs).output_tokens == 5


def test_forgotten_session_is_excluded_from_loads_and_merges(runtally, logs, store):
    write_jsonl(logs / "both.jsonl", [build_response("a", 1), build_response("b", 2, (1, 5, 0, 0), session="s2")])
    runtally.run_report(logs, "--data", "other")
    runtally.run_report(logs)
    runtally("records")
    assert runtally("forget", "s1", "--yes").exit_code == 0
    assert [path.name for path in store.glob("records/*")] == ["2026-11-02-unknown-s2.json"]
    write_jsonl(logs / "again.jsonl", [build_response("c", 3)])
    report = runtally.run_report(logs, "other/lake", "--by", "session")
    assert report.get_breakdown("session") == {"s2": 5}
    assert report["inputs"]["files"] == 2  # `both.jsonl`, as each store read it.


def test_forget_follows_renames_and_symlinks_and_deletes_run_records(runtally, logs, store, tmp_path):
    write_jsonl(logs / "kept.jsonl", [build_response("k", 1, (1, 5, 0, 0), session="kept")])
    write_jsonl(logs / "before/s.jsonl", [build_response("a", 1)])
    (logs / "link").symlink_to(write_jsonl(tmp_path / "outside/s.jsonl", [build_response("b", 1, session="s2")]).parent)
    runtally.run_report(logs)
    runtally("records")
    (logs / "before").rename(logs / "after")
    assert runtally.run_report(logs).output_tokens == 25
    assert runtally("forget", logs / "after", logs / "link", "--yes").exit_code == 0
    assert runtally.run_report(logs, "--all", "--by", "session").get_breakdown("session", "sessions.output_tokens") == {
        "kept": 5
    }


def test_forgetting_lake_keeps_rows_from_other_lakes_and_can_be_undone(runtally, tmp_path):
    write_session(tmp_path / "a-logs", "a", 1)
    write_session(tmp_path / "t-logs", "t", 20)
    load_output_tokens(runtally, "a-logs", "--data", "a")
    load_output_tokens(runtally, "t-logs", "a/lake", "--data", "team")
    load_output_tokens(runtally, "a/lake")
    shutil.rmtree("a")
    load_output_tokens(runtally, "team/lake")
    runtally("forget", "team/lake", "--yes")
    assert load_output_tokens(runtally, "team/lake", "--all") == 1
    assert runtally("forget", "--undo", "team/lake").exit_code == 0
    assert load_output_tokens(runtally, "team/lake", "--all") == 21


def test_forgotten_directory_is_erased_and_stays_excluded_until_undo(runtally, logs, store):
    path = write_session(logs / "hush-hush", "confidential", cwd="/work/hush-hush")
    write_session(logs, "kept", 5)
    write_config("[[checks.limits]]\nmetric = 'requests.count'\ndimension = 'project'\nmax = 0")
    runtally("nightly", logs)
    runtally("records")
    shutil.copytree(store / "lake", "backup")
    runtally("forget", logs / "hush-hush", "--yes")
    event = json.dumps({"session_id": "confidential", "transcript_path": str(path)})
    assert "forgotten" in run_subprocess("hook", input=event).stderr
    (logs / "hush-hush").rename(logs / "renamed")
    shutil.copytree("backup", store / "lake", dirs_exist_ok=True)
    assert runtally.run_report(logs, "--all").output_tokens == 5
    assert [
        p for p, content in read_directory_tree(store).items() if b"hush-hush" in content or b"confidential" in content
    ] == []
    before = read_directory_tree(store / "lake")
    assert load_output_tokens(runtally, logs) == 5 and read_directory_tree(store / "lake") == before
    runtally("forget", "--undo", "--yes")
    assert load_output_tokens(runtally, logs) == 15


FIRST_ID, SECOND_ID = "aaaaaaaa-0000-4000-8000-000000000001", "bbbbbbbb-0000-4000-8000-000000000002"


def test_one_unmatched_target_refuses_the_whole_call(runtally, logs, store):
    write_session(logs, FIRST_ID)
    write_session(logs, SECOND_ID)
    load_output_tokens(runtally, logs)
    before = read_directory_tree(store)
    for targets, expected in (
        (["aaaaaaaa"], ["at aaaaaaaa;", FIRST_ID]),
        (["--session", "aaaaaaaa"], ["at aaaaaaaa;"]),
        ([logs / "typo"], ["typo"]),
        (["/work/shop"], ["runtally forget --project /work/shop"]),
        (["--project", "/work/sho"], ["--project /work/sho,"]),
        (["--project", ""], ["empty"]),
    ):
        result = runtally("forget", *targets, SECOND_ID, "--yes")
        assert result.has_failed_with(*expected) and not result.stdout
    assert read_directory_tree(store) == before


def test_only_reports_and_records_of_the_session_are_deleted(runtally, logs, store):
    """Both sessions have one project, and their ids have one abbreviation."""
    kept_id = FIRST_ID.replace("001", "003")
    write_session(logs, kept_id)
    runtally("nightly", logs)
    for path in list(store.glob("reports/history/*")):
        path.rename(path.with_stem("report-2026-01-01"))
    write_session(logs, FIRST_ID)
    source = write_session(store / "records", FIRST_ID)
    runtally("nightly", logs)
    page = (store / "reports/report.html").read_bytes()
    own_files = {
        store / "reports/report.xlsx": FIRST_ID.encode(),
        store / "reports/report.md": b"# My notes",
        store / "reports/history/report-2026-01-02.md": FIRST_ID.encode(),
        store / "reports/history/report-annotated.html": page,
        store / f"records/notes-{FIRST_ID}.json": b"{}",
        store / "set-aside/notes.txt": b"mine",
        store / "lake/events.jsonl": b"1\n1\n",
    }
    for path, content in own_files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    # Neither attempt has been loaded.
    alone = write_jsonl(store / "unsent/x/2026-11-02-t-attempt-1.json", [build_run_attempt("t", 1, FIRST_ID)])
    attempt = build_run_attempt("t", 2, session_ids=[FIRST_ID, kept_id])
    shared = write_jsonl(store / "records/2026-11-02-t-attempt-2.json", [attempt])

    assert "2 run records and 1 dated report" in runtally("forget", FIRST_ID, "--yes").stdout
    assert {path: path.read_bytes() for path in own_files} == own_files
    assert {path.name for path in store.glob("reports/**/*.*") if path not in own_files} == {
        f"report-2026-01-01.{suffix}" for suffix in ("html", "md", "parquet")
    }
    assert (source.exists(), alone.exists()) == (True, False)
    assert json.loads(shared.read_text()) == attempt | {"session_ids": [kept_id]}


def test_quarantine_loses_only_the_rows_of_the_session(runtally, logs, store):
    write_session(logs, FIRST_ID, 1, cwd="/work/hush")
    write_session(logs, SECOND_ID, 20)
    runtally.run_report(logs)
    shutil.rmtree(logs)
    # The manifest and `reads` are lost, so that the other files of the lake, and then the database, are set aside.
    shutil.rmtree(store / "lake/reads")
    for path in store.glob("lake/runtally-lake.*"):
        path.unlink()
    assert runtally("forget", "--damaged", "--yes").exit_code == 0
    [responses], [database] = store.glob("set-aside/*/responses/*"), store.glob("set-aside/*/*/runtally.duckdb")
    damaged = responses.with_name(f"{'0' * 12}-000001-{'0' * 8}.parquet")
    damaged.write_bytes(responses.read_bytes()[:100])

    result = runtally("forget", FIRST_ID, "--yes")
    assert str(damaged) in result.stdout and "cannot be read" in result.stdout and "Forgotten" not in result.stdout
    damaged.unlink()
    assert find_files_containing(store, FIRST_ID, "hush") == []
    assert pq.read_table(responses)["output_tokens"].to_pylist() == [20]
    with duckdb.connect(database, read_only=True) as connection:
        assert connection.execute("select session_id, output_tokens from requests").fetchall() == [(SECOND_ID, 20)]
