"""`usage` builds only what it reads, in a file of its own. The published database stays consistent."""

import shutil

import duckdb
import pytest

from runtally.api.usage_dimensions import USAGE_DIMENSIONS
from scripts.synthetic import build_response, build_run_record, build_tool_result, write_jsonl
from tests.support.cli import load_output_tokens
from tests.support.paths import EXAMPLE_OPTIONS
from tests.support.store_contents import find_files_containing, read_model_tables

PARTIAL_PATH = ".runtally-cache/partial.duckdb"
COUNTS_QUERY = """
    select (select count(*) from requests), (select sum(turns) from sessions),
        (select count(*) from tool_calls), (select sum(tool_calls) from sessions)
"""


@pytest.fixture(autouse=True)
def partial_first_load(monkeypatch):
    monkeypatch.setattr("runtally.model.database.MIN_UNPUBLISHED_ROWS", 0)


def write_session(logs, name):
    response = build_response(name, 1, tools=[(f"toolu_{name}", "Bash")], session=name)
    return write_jsonl(logs / f"{name}.jsonl", [response, build_tool_result(f"toolu_{name}", 2, session=name)])


def read_published_counts(store):
    with duckdb.connect(store / "runtally.duckdb", read_only=True) as connection:
        return connection.execute(COUNTS_QUERY).fetchone()


def test_usage_is_the_same_from_a_partial_and_a_complete_database(runtally, store):
    dimensions = [name for name in USAGE_DIMENSIONS if name != "cache_miss_reason"]
    questions = [("--by", ",".join(dimensions)), ("--since", "2026-11-10 09:07", "--by", "model")]
    session = runtally.run_json("usage", *EXAMPLE_OPTIONS, "--by", "session")[0]["session"]
    questions += [
        ("--session", session[:12]),
        ("--task", "nightly/triage"),
        ("--person", "Ada", "--model", "claude-opus-5-6"),
    ]
    partial_rows = [runtally.run_json("usage", *EXAMPLE_OPTIONS, *question) for question in questions]
    assert all(partial_rows)
    assert (store / PARTIAL_PATH).exists() and not (store / "runtally.duckdb").exists()

    runtally.run_report(*EXAMPLE_OPTIONS)
    assert not (store / PARTIAL_PATH).exists()
    assert [runtally.run_json("usage", *EXAMPLE_OPTIONS, *question) for question in questions] == partial_rows


def test_cache_misses_need_the_complete_database(runtally, logs):
    write_jsonl(
        logs / "s.jsonl", [build_response("a", 0, (1, 10, 50_000, 0)), build_response("b", 7200, (1, 10, 50_100, 0))]
    )
    assert load_output_tokens(runtally, logs) == 20
    rows = runtally.run_json("usage", logs, "--by", "cache_miss_reason")
    assert {row["cache_miss_reason"]: row["requests"] for row in rows} == {"idle": 1, "unknown": 1}


@pytest.mark.parametrize(
    "command", [("sql", "select 1"), ("session", "last"), ("report", "--all"), ("whatif", "--cache", "1h")]
)
def test_client_sees_the_earlier_state_until_a_command_completes_it(runtally, logs, store, tmp_path, command):
    write_session(logs, "s1")
    runtally.run_report(logs)
    for name, expected in (("s2", 20), ("s3", 30)):
        write_session(logs, name)
        assert load_output_tokens(runtally, logs) == expected
        assert read_published_counts(store) == (1, 1, 1, 1)

    assert runtally(*command).exit_code == 0
    assert read_published_counts(store) == (3, 3, 3, 3)
    runtally.run_report(logs, "--data", tmp_path / "rebuilt")
    assert read_model_tables(store) == read_model_tables(tmp_path / "rebuilt")


def test_lost_lake_is_noticed_after_usage_alone(runtally, logs, store):
    write_session(logs, "s1")
    assert load_output_tokens(runtally, logs) == 10
    shutil.rmtree(store / "lake")
    assert runtally("usage", logs).has_failed_with("lacks what the database was built from", "1 request")
    assert runtally("forget", "--damaged", "--yes").exit_code == 0
    assert load_output_tokens(runtally, logs) == 10


@pytest.mark.parametrize("offset", [0, 3 * 4096 + 100])
def test_damaged_partial_database_is_rebuilt(runtally, logs, store, offset):
    path = write_session(logs, "s1")
    assert load_output_tokens(runtally, logs) == 10
    path.unlink()
    with (store / PARTIAL_PATH).open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 64)
    assert load_output_tokens(runtally, logs) == 10


def test_forget_reaches_the_partial_database(runtally, logs, store):
    write_session(logs, "s1")
    write_session(logs, "private-session")
    assert load_output_tokens(runtally, logs) == 20
    assert runtally("forget", "private-session", "--yes").exit_code == 0
    assert find_files_containing(store, "private-session") == []
    assert load_output_tokens(runtally, logs) == 10


def test_unmatched_filter_is_explained(runtally, logs):
    write_session(logs, "s1")
    assert runtally("usage", logs, "--repository", "x").has_failed_with("can be shop")


def test_small_first_load_publishes_a_database(runtally, logs, store, monkeypatch):
    monkeypatch.setattr("runtally.model.database.MIN_UNPUBLISHED_ROWS", 100)
    write_session(logs, "s1")
    assert load_output_tokens(runtally, logs) == 10
    assert read_published_counts(store) == (1, 1, 1, 1)


def test_retraction_removes_names_that_only_the_partial_database_has(runtally, logs, store, tmp_path):
    laptop = ("--data", tmp_path / "laptop")
    for name in ("alpha", "beta", "kept"):
        write_session(logs, name)
    write_jsonl(logs / "record.json", [build_run_record("beta", task="secret-task", outcome="failed")])
    runtally.run_report(logs, *laptop)
    runtally("nightly", lake := tmp_path / "laptop/lake")
    assert store / "lake/batches.jsonl" in find_files_containing(store, "secret-task")
    for name in ("alpha", "beta"):
        assert runtally("forget", name, "--yes", *laptop).exit_code == 0
        assert runtally("usage", lake).exit_code == 0
    assert find_files_containing(store, "secret-task") == []
