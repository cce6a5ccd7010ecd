"""What a new user sees: errors without logs, the summary, `report --open` and `session last`."""

import json
import os
import re
import sys

import pytest

from runtally.report.renderers import terminal
from runtally.sources import list_default_directories
from scripts.synthetic import build_response, write_jsonl
from tests.support.cli import run_subprocess
from tests.support.paths import EXAMPLE_OPTIONS


@pytest.mark.parametrize("command", ["report", "usage", "nightly"])
def test_no_logs_lists_searched_directories_and_next_step(runtally, tmp_path, command):
    (empty_directory := tmp_path / "home/.codex/sessions").mkdir(parents=True)
    result = runtally(command)
    assert (result.exit_code, result.stdout) == (1, "")
    for directory in list_default_directories():
        assert f"{directory.absolute()}{'' if directory == empty_directory else ' (not found)'}\n" in result.stderr
    assert "`runtally report PATH`" in result.stderr.splitlines()[-1]


def test_commands_that_only_read_name_next_step_for_absent_and_empty_store(runtally):
    commands = ["session last", "session abc", "compare 7d 14d", "whatif --cache 1h", "records"]
    for _ in ("absent", "empty"):
        for command in commands:
            assert runtally(*command.split()).has_failed_with("`runtally report`"), command
        assert "`runtally report`" in runtally("sql", "from requests").stderr
        runtally("report")  # Finds no logs, and leaves an empty store.


def test_unmatched_filter_error_lists_values_of_that_filter(runtally, logs):
    models = {"s1": "claude-opus-4-8", "s2": "claude-sonnet-4-6"}
    write_jsonl(logs / "s.jsonl", [build_response(id, 1, session=id, model=model) for id, model in models.items()])
    assert runtally("usage", logs, "--repository", "x", "--agent", "claude_code").has_failed_with("can be shop")
    assert runtally("usage", logs, "--task", "x").has_failed_with("no request has a known task")
    assert runtally("usage", logs, "--session", "s1", "--model", models["s2"]).has_failed_with("together")


def test_summary_counts_omitted_rows_and_details_show_them(runtally, logs):
    responses = [build_response(f"r{index}", index, session=f"s{index}", cwd=f"/w/repo{index}") for index in range(7)]
    write_jsonl(logs / "s.jsonl", responses)
    summary = runtally("report", logs).stdout
    assert re.search(r"\nRepository.*\n(repo\d.*\n){4}  3 more; --details shows all\n", summary)
    assert "by agent" not in summary
    details = runtally("report", logs, "--details").stdout
    assert all(f"\nrepo{index} " in details for index in range(7))


@pytest.mark.parametrize("height", [10, 200])
def test_summary_of_any_height_splits_by_agent_and_counts_omitted_findings(runtally, monkeypatch, height):
    monkeypatch.setattr(terminal, "MAX_SUMMARY_LINES", height)
    report, summary = runtally.run_report(*EXAMPLE_OPTIONS), runtally("report", *EXAMPLE_OPTIONS).stdout
    assert re.search(r"Cost by agent +claude_code (≥ )?\$[\d.]+, codex \$[\d.]+\n", summary)
    findings, omitted_count = re.search(r"Needs attention\n(.*?)  (\d+) more;", summary, re.DOTALL).groups()
    assert len(re.findall(r"^[!-] ", findings, re.MULTILINE)) + int(omitted_count) == len(report["findings"])


@pytest.mark.skipif(sys.platform == "win32", reason="the browser is a shell script")
@pytest.mark.parametrize(("options", "directory"), [([], "store/reports"), (["--output-dir", "my out"], "my out")])
def test_open_passes_written_page_to_browser_and_keeps_stdout_clean(logs, tmp_path, options, directory):
    write_jsonl(logs / "s.jsonl", [build_response("a", 1)])
    (browser := tmp_path / "browser").write_text('#!/bin/sh\necho "opened $1"\n')
    browser.chmod(0o755)
    environment = os.environ | {"BROWSER": str(browser)}
    result = run_subprocess("report", logs, "--open", "--format", "json", *options, env=environment)
    page = tmp_path / directory / "report.html"
    assert json.loads(result.stdout)["schema_version"] == 1
    assert page.is_file() and f"opened {page.as_uri()}\n" in result.stderr


def test_open_without_browser_warns_with_path_of_page(runtally, logs, store, monkeypatch):
    write_jsonl(logs / "s.jsonl", [build_response("a", 1)])
    monkeypatch.setattr("webbrowser.open", lambda _: False)
    result = runtally("report", logs, "--open")
    assert result.exit_code == 0 and f"open {store / 'reports/report.html'}" in result.stderr


def test_session_last_is_most_recently_active_unless_it_is_an_id(runtally, logs):
    def get_session_id(text):
        return runtally.run_json("session", text)["session"]["session_id"]

    write_jsonl(logs / "resumed.jsonl", [build_response(f"a{time}", time, session="resumed") for time in (1, 900)])
    write_jsonl(logs / "lasting.jsonl", [build_response("b", 500, session="lasting")])
    runtally.run_json("usage", logs)
    assert (get_session_id("last"), get_session_id("lasting")) == ("resumed", "lasting")
    write_jsonl(logs / "last.jsonl", [build_response("c", 2, session="last")])
    runtally.run_json("usage", logs)
    assert get_session_id("last") == "last"
