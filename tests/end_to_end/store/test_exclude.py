"""The config's `exclude`: what it matches is never stored, and what was stored before goes only on request."""

import io
import json
import shlex
import shutil
import sys
from pathlib import Path

import platformdirs
import pytest

from runtally.load import loader
from runtally.load.reader import ReadOutcome
from scripts.synthetic import build_prompt, build_response, build_run_record, encode_jsonl, write_jsonl
from scripts.synthetic_telemetry import build_batch, build_request_event
from tests.support.cli import load_output_tokens, run_subprocess, write_config
from tests.support.inputs import write_session
from tests.support.private_logs import write_private_logs
from tests.support.store_contents import find_files_containing

CONFIG = 'exclude = ["confidential/*"]'
PRIVATE_NAMES = ("confidential", "covert", "diary")
DIRECTORY = "/work/confidential/diary"


def write_own_config(text):
    (directory := platformdirs.user_config_path("runtally", appauthor=False)).mkdir(parents=True, exist_ok=True)
    (directory / "runtally.toml").write_text(text)


@pytest.fixture
def earlier_session(runtally, logs):
    """The log of a session of 100 output tokens that was loaded before the pattern, beside another of 5."""
    write_session(logs, "kept", 5)
    path = write_session(logs, "covert", 100, cwd=DIRECTORY)
    assert load_output_tokens(runtally, logs) == 105
    write_config(CONFIG)
    return path


def test_nothing_of_any_agent_is_stored_until_the_pattern_is_removed(runtally, logs, store, tmp_path, monkeypatch):
    directory = tmp_path / "a/confidential/diary"
    write_private_logs(logs, str(directory), 1)
    write_session(logs, "kept", 5, cwd=str(tmp_path / "a"))
    slug_directory = logs / "-a-confidential-diary"
    write_jsonl(slug_directory / "summary.jsonl", [{"type": "summary", "summary": "x", "leafUuid": "u"}])
    (slug_directory / "unknown.jsonl").write_text("not a log\n")
    unfinished = encode_jsonl([build_prompt(1, "x", session="covert-live", cwd=str(directory))]) + b'{"type":"assis'
    (logs / "covert-live.jsonl").write_bytes(unfinished)
    total = load_output_tokens(runtally, logs, "a", "--data", "laptop")
    assert total > 8000

    (directory / ".ad-sdlc/scratchpad/metrics").mkdir(parents=True)
    monkeypatch.chdir(directory)
    write_config(f"{CONFIG}\nsources = {json.dumps([str(logs), str(tmp_path / 'a'), str(tmp_path / 'laptop/lake')])}")
    results = [runtally("nightly"), runtally("report", "--format", "json")]
    assert [result.exit_code for result in results] == [0, 0]
    assert runtally.run_sql("select sum(output_tokens) from requests") == [(5,)]
    assert find_files_containing(store, *PRIVATE_NAMES) == []
    assert not any(name in result.stdout + result.stderr for result in results for name in PRIVATE_NAMES)

    with monkeypatch.context() as patch:
        patch.setattr(loader, "run_read_jobs", lambda lake, jobs, *_: pytest.fail("read") if jobs else ReadOutcome())
        assert load_output_tokens(runtally) == 5
    monkeypatch.chdir(tmp_path)
    assert load_output_tokens(runtally, "laptop/lake") == load_output_tokens(runtally, logs, "a", "--all") == total


def test_session_that_enters_the_directory_is_erased_whole(runtally, logs, store):
    write_config(CONFIG)
    write_session(logs, "kept", 5)
    write_jsonl(logs / "record.json", [build_run_record("covert")])
    write_jsonl(logs / "s.jsonl", records := [build_response("a", 1, session="covert")])
    assert load_output_tokens(runtally, logs) == 15
    write_jsonl(logs / "s.jsonl", [*records, build_response("b", 2, session="covert", cwd=DIRECTORY)])
    assert load_output_tokens(runtally, logs) == 5
    assert find_files_containing(store, *PRIVATE_NAMES) == []


@pytest.mark.parametrize("is_excluded", [True, False])
def test_session_loses_its_telemetry_with_its_log(runtally, logs, store, is_excluded):
    def write_export(name):
        events = [build_request_event(name + id, 5, (1, 7, 0, 0), session=id) for id in ("covert", "kept")]
        write_jsonl(logs / f"{name}.json", [build_batch(events)])

    write_config(CONFIG if is_excluded else "")
    write_export("earlier")
    assert load_output_tokens(runtally, logs) == 14
    path = write_session(logs, "covert", cwd=DIRECTORY)
    runtally("usage", logs)
    if not is_excluded:
        assert runtally("forget", path, "--yes").exit_code == 0
    write_export("later")
    assert load_output_tokens(runtally, logs) == 14
    assert find_files_containing(store, *PRIVATE_NAMES) == []


def test_earlier_data_stays_until_the_printed_command_is_run(runtally, logs, store, earlier_session):
    shutil.copytree(store / "lake", "lake")
    assert load_output_tokens(runtally, "lake", "--data", "hub", "--config", write_jsonl(Path("empty.toml"), [])) == 105
    with earlier_session.open("ab") as file:
        file.write(encode_jsonl([build_response("later", 2, session="covert", cwd="/tmp")]))
    write_session(logs, "covert-2", 1000, cwd=DIRECTORY)
    result = runtally("nightly", logs)
    assert result.exit_code == 0 and not any(name in result.stderr for name in PRIVATE_NAMES)
    assert load_output_tokens(runtally, logs) == 105

    [command] = [
        shlex.split(line.partition("run: runtally")[2]) for line in result.stderr.splitlines() if "run:" in line
    ]
    assert runtally(*command).exit_code == 1
    assert "1 session and 1 file" in runtally(*command, "--yes").stdout
    assert "--excluded" not in runtally("report", logs).stderr
    assert find_files_containing(store, *PRIVATE_NAMES) == []
    assert runtally("forget", "--undo", "--yes").has_failed_with("nothing has been forgotten")

    shutil.rmtree("lake")
    shutil.copytree(store / "lake", "lake")
    write_config("")
    assert load_output_tokens(runtally, "lake", "--data", "hub") == 5
    assert load_output_tokens(runtally, logs) == 1115


@pytest.mark.parametrize(("answer", "expected"), [("y\n", 5), ("\n", 105)])
def test_terminal_is_asked_once(runtally, logs, earlier_session, monkeypatch, answer, expected):
    monkeypatch.setattr(sys, "stdin", stdin := io.StringIO(f"{answer}y\n"))
    monkeypatch.setattr(stdin, "isatty", lambda: True)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert [load_output_tokens(runtally, logs) for _ in range(2)] == [expected] * 2
    assert stdin.read() == "y\n"


@pytest.mark.parametrize("arguments", [[], ["--config", "runtally.toml"]])
def test_another_config_cannot_switch_off_the_own_patterns(runtally, logs, arguments):
    write_own_config(CONFIG)
    write_config("exclude = ['other']")
    for name, output_tokens, directory in (("kept", 5, "/work"), ("a", 10, DIRECTORY), ("b", 100, "/work/other")):
        write_session(logs, name, output_tokens, cwd=directory)
    assert load_output_tokens(runtally, logs, *arguments) == 5
    write_own_config('exclude = ["confidential/*"')
    assert runtally("usage", logs, *arguments).has_failed_with("exclude: not valid TOML")


def test_hook_and_run_write_no_record_even_if_the_config_has_another_error(logs, store, tmp_path):
    write_own_config(f"{CONFIG}\ntimezone = ")
    for session_id, directory in (("covert", DIRECTORY), ("kept", "/work")):
        path = write_session(logs, session_id, cwd=directory)
        run_subprocess("hook", input=json.dumps({"session_id": session_id, "transcript_path": str(path)}))
    (directory := tmp_path / "confidential/diary").mkdir(parents=True)
    result = run_subprocess("run", "--task", "t", "--", sys.executable, "-c", "exit(3)", cwd=directory)
    assert result.exit_code == 3
    assert [path.name.endswith("-kept.json") for path in store.glob("records/*")] == [True]
