"""`usage` repeats its last answer only if nothing that the answer depends on has changed."""

import pytest

from runtally.cli.commands import usage
from scripts.synthetic import build_response, write_jsonl
from tests.support.cli import load_output_tokens, run_subprocess, write_config
from tests.support.store_contents import find_files_containing

ANSWER_PATH = ".runtally-cache/usage"


@pytest.fixture(autouse=True)
def measurements(monkeypatch, logs):
    """Write a log with 10 output tokens, and list the calls that compute an answer."""
    write_jsonl(logs / "1.jsonl", [build_response("a", 1, session="private-session")])
    calls, measure_usage = [], usage.measure_usage
    monkeypatch.setattr(usage, "measure_usage", lambda *arguments: calls.append(arguments) or measure_usage(*arguments))
    return calls


@pytest.mark.parametrize("format", ["text", "markdown", "json", "csv"])
def test_repeated_question_has_the_same_output_and_warnings(runtally, logs, measurements, format):
    with (logs / "1.jsonl").open("a") as file:
        file.write("{damaged\n")
    first, second = (runtally("usage", logs, "--until", "2026-12", "--format", format) for _ in range(2))
    assert (second, len(measurements)) == (first, 1)
    assert "1 invalid line" in second.stderr


def test_new_line_changes_the_answer(runtally, logs):
    assert load_output_tokens(runtally, logs) == 10
    write_jsonl(logs / "2.jsonl", [build_response("b", 2)])
    assert load_output_tokens(runtally, logs) == 20


@pytest.mark.parametrize(
    "options",
    [["--by", "model"], ["--since", "2026-12"], ["--timezone", "Asia/Tokyo"], ["--all"], ["--agent", "codex"]],
)
def test_other_question_is_computed(runtally, logs, measurements, options):
    runtally("usage", logs)
    runtally("usage", logs, *options)
    assert len(measurements) == 2


def test_changed_config_changes_the_answer(runtally, logs):
    runtally.run_json("usage", logs, "--by", "person")
    write_config('[people]\n"*" = "Ada"')
    assert [row["person"] for row in runtally.run_json("usage", logs, "--by", "person")] == ["Ada"]


def test_answer_is_not_kept_if_a_scheduled_run_can_be_missed(runtally, logs, store):
    write_config('[[schedules]]\ntask = "triage"\ncron = "0 2 * * *"')
    assert load_output_tokens(runtally, logs) == 10
    assert not (store / ANSWER_PATH).exists()


def test_damaged_answer_is_not_used(runtally, logs, store):
    load_output_tokens(runtally, logs)
    content = (path := store / ANSWER_PATH).read_bytes()
    assert path.write_bytes(content.replace(b'"output_tokens":10', b'"output_tokens":99')) and b":10" in content
    assert load_output_tokens(runtally, logs) == 10


def test_answer_is_not_kept_if_its_session_was_forgotten_meanwhile(runtally, logs, store, monkeypatch):
    def measure_then_forget(*arguments, measure_usage=usage.measure_usage):
        table = measure_usage(*arguments)
        assert run_subprocess("forget", "private-session", "--yes").exit_code == 0
        return table

    monkeypatch.setattr(usage, "measure_usage", measure_then_forget)
    assert runtally("usage", logs, "--by", "session").exit_code == 0
    assert find_files_containing(store, "private-session") == []


def test_forget_removes_the_answer(runtally, logs, store):
    runtally("usage", logs, "--by", "session")
    assert store / ANSWER_PATH in find_files_containing(store, "private-session")
    assert runtally("forget", "private-session", "--yes").exit_code == 0
    assert find_files_containing(store, "private-session") == []
