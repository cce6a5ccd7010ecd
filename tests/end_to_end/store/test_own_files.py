"""The user's own files in a store's directories are never deleted or overwritten."""

from pathlib import Path

from tests.support.cli import load_output_tokens
from tests.support.inputs import write_session


def write_files(directory, contents):
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)


def test_report_does_not_overwrite_a_foreign_file(runtally, logs, store):
    write_session(logs, "s1")
    write_files(store, {"reports/report.md": "mine"})
    assert runtally("report", logs).has_failed_with("report.md", "--data")
    (store / "reports/report.md").rename("notes.md")
    load_output_tokens(runtally, logs)
    Path("notes.md").rename(store / "reports/report.md")
    assert "set-aside" in runtally("report", logs).stderr
    assert [path.read_text() for path in store.glob("set-aside/*/reports/*")] == ["mine"]
    assert "set-aside" not in runtally("report", logs).stderr


def test_foreign_files_survive_a_new_store_and_its_link(runtally, logs, tmp_path):
    contents = {
        "records/2026-01-01-car.json": '{"model": "Ford Focus"}',
        "reports/report.xlsx": "a",
        "reports/history/2025/summary.txt": "b",
        "lake/events.jsonl": "1\n\n1\n",
        "lake/responses/mine.parquet": "c",
    }
    write_files(tmp_path / "data", contents)
    write_session(logs, "s1")
    assert runtally("report", logs, "--data", "data").exit_code == 0
    assert runtally("link-store", "data").exit_code == 0
    assert (tmp_path / "data/lake").is_symlink()
    assert {name: (tmp_path / "data" / name).read_text() for name in contents} == contents
    assert runtally.run_sql("select output_tokens from requests") == [(10,)]
