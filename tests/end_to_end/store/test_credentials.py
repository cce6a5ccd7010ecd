"""No stored name holds credentials."""

import json
import sys

import pytest

from runtally import name_guards
from runtally.lake import schema_enforcement
from scripts.synthetic import build_attempt, build_line, build_response, build_run_record, write_jsonl
from tests.support.cli import run_subprocess
from tests.support.store_contents import find_files_containing

NAME = "user:s3cr3t@host/a/b"


@pytest.mark.parametrize("is_merged", [False, True])
def test_credentials_that_an_earlier_release_stored_are_removed(runtally, logs, store, monkeypatch, is_merged):
    records = [
        build_response("a", 1, model=NAME, attributionSkill=NAME, gitBranch="ghp_s3cr3t@example.com/a"),
        build_line("pr-link", 2, prNumber=1, prRepository=NAME),
    ]
    write_jsonl(logs / "s.jsonl", records)
    write_jsonl(logs / "record.json", [build_run_record("s1", outcome=f"https://{NAME}?token=s3cr3t")])
    write_jsonl(logs / "export.jsonl", [build_attempt(modelId=NAME, models=[NAME])])
    old_store = store.with_name("old") if is_merged else store
    with monkeypatch.context() as patch:
        patch.setattr(schema_enforcement, "find_replacements", lambda *_: {})
        patch.setattr(name_guards, "strip_credentials", lambda text, _: text)
        runtally("nightly", logs, "--data", old_store)
        runtally("records", "--data", old_store)
    manifest = json.loads((manifest_path := old_store / "lake/runtally-lake.json").read_text())
    del manifest["guard_version"]
    manifest_path.write_text(json.dumps(manifest))
    tables = {path.parent.name for path in find_files_containing(old_store, "s3cr3t")}
    assert tables >= {"session_links", "export_attempts", "run_records", "contexts", "history", "records"}

    report = runtally.run_report(old_store / "lake" if is_merged else logs, "--all")
    assert report.get_breakdown("pull_request") == {"host/a/b#1": 10}
    assert find_files_containing(store, "s3cr3t") == []


def test_attempt_record_has_the_task_without_its_credentials(store):
    assert run_subprocess("run", "--task", f"sync {NAME}", "--", sys.executable, "-c", "").exit_code == 0
    [path] = store.glob("records/*")
    assert (json.loads(path.read_text())["task"], find_files_containing(store, "s3cr3t")) == ("sync host/a/b", [])
