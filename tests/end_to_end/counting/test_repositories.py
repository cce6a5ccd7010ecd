"""The repository and remote of a session: from the config, the log, the checkout or a run record."""

import dataclasses
import json
import shutil
import sys

import duckdb
import pytest

from runtally.sources import get_formats
from scripts import synthetic, synthetic_agents
from scripts.synthetic import build_response, write_jsonl
from scripts.synthetic_agents import Rollout, build_gemini_header, build_gemini_response
from scripts.synthetic_pi import build_pi_header, build_pi_response
from tests.support.cli import query_sessions, run_subprocess, write_config
from tests.support.inputs import write_rollouts, write_session
from tests.support.store_contents import read_single_record

SECRET = "hunter2"


def create_checkout(directory, remote=None):
    (directory / ".git").mkdir(parents=True, exist_ok=True)
    section = f'[remote "origin"]\n\turl = https://ada:{SECRET}@example.com/{remote}.git\n' if remote else ""
    (directory / ".git/config").write_text(f"[core]\n\tbare = false\n{section}")
    return directory


def build_rollout(number, directory, **header):
    return Rollout(number, cwd=directory, **header).start_turn(number).add_usage(100 * number, 0, 10)


def write_gemini_chat(logs, directory):
    records = [build_gemini_header("gemini"), build_gemini_response("m", 1, (9, 0, 10, 0))]
    write_jsonl(logs / "tmp/p/chats/session-1.jsonl", records)
    (logs / "tmp/p/.project_root").write_text(directory)


def write_opencode_session(logs, session, directory):
    table, row = synthetic_agents.build_opencode_session(session)
    tokens = synthetic_agents.build_opencode_tokens(1, 10)
    messages = synthetic_agents.build_opencode_message(session, session, 1, tokens)
    synthetic_agents.write_database(logs / "opencode.db", [(table, row | {"directory": directory}), *messages])


def list_repositories(runtally, table="requests", *arguments):
    return runtally.run_sql(
        f"select repository, git_remote, count(*) from {table} group by all order by all", *arguments
    )


@pytest.mark.parametrize(("remote", "expected"), [("acme/shop", "shop"), (None, "clone")])
def test_checkout_of_every_agent_survives_deletion_and_merge(runtally, logs, store, tmp_path, remote, expected):
    directory = str(create_checkout(tmp_path / "clone", remote) / "frontend")
    write_session(logs, "claude", cwd=directory)
    write_rollouts(logs, build_rollout(1, directory))
    write_gemini_chat(logs, directory)
    write_opencode_session(logs, "opencode", directory)
    write_jsonl(logs / "pi.jsonl", [build_pi_header("pi", cwd=directory), build_pi_response(1)])
    stream = [synthetic.build_stream_init() | {"cwd": directory}, synthetic.build_stream_result("r", (1, 1, 0, 0))]
    write_jsonl(logs / "stream.jsonl", stream)
    write_jsonl(tmp_path / "clone/frontend/.ad-sdlc/export.jsonl", [synthetic.build_attempt()])
    assert runtally.run_report(logs, tmp_path / "clone/frontend").get_breakdown("project") == {directory: 50}
    shutil.rmtree(tmp_path / "clone")
    runtally.run_report(store / "lake", "--data", "hub")
    assert list_repositories(runtally, "requests", "--data", "hub") == [(expected, remote, 5)]
    assert list_repositories(runtally, "attempts", "--data", "hub") == [(expected, remote, 2)]
    query = (
        f"select count(*) from '{store}/lake/checkouts/*.parquet' as c where c::varchar similar to '.*({SECRET}|@).*'"
    )
    assert duckdb.sql(query).fetchall() == [(0,)]


def test_reload_by_a_newer_extractor_keeps_a_deleted_checkout(runtally, logs, tmp_path, monkeypatch):
    write_session(logs, "a", cwd=str(create_checkout(tmp_path / "clone", "acme/shop") / "frontend"))
    runtally.run_report(logs)
    shutil.rmtree(tmp_path / "clone")
    for version in (98, 99):
        newer_format = dataclasses.replace(get_formats()["transcript"], version=version)
        monkeypatch.setitem(get_formats(), "transcript", newer_format)
        monkeypatch.setattr("runtally.load.change_detection._compute_sources_checksum", lambda version=version: version)
        assert runtally.run_json("nightly", logs)["lines_read"] == 1
        assert list_repositories(runtally) == [("shop", "acme/shop", 1)]


def test_reused_directory_does_not_change_earlier_sessions(runtally, logs, tmp_path):
    for name in ("shop", "billing"):
        directory = str(create_checkout(tmp_path / "workspace", f"acme/{name}"))
        write_session(logs, f"claude-{name}", cwd=directory)
        write_opencode_session(logs, f"opencode-{name}", directory)
        runtally.run_report(logs)
    assert list_repositories(runtally) == [("billing", "acme/billing", 2), ("shop", "acme/shop", 2)]


def test_remote_in_the_log_precedes_that_of_the_checkout(runtally, logs, tmp_path):
    directory = str(create_checkout(tmp_path / "api", "other/name"))
    urls = [f"https://ada:{SECRET}@example.com/acme/shop.git", "git@example.com:acme/api.git"]
    write_rollouts(logs, *(build_rollout(n, directory, git={"repository_url": url}) for n, url in enumerate(urls, 1)))
    runtally.run_report(logs)
    assert list_repositories(runtally) == [("api", "acme/api", 1), ("shop", "acme/shop", 1)]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("folder = 'frontend'\nrepository = 'web'", ("frontend", "web")),
        ("folder = 'frontend'\nproject = '/srv/site'", ("site", "site")),
        ("folder = 'clone-*'\nrepository = 'store'\nproject = '/srv/site'", ("frontend", "store")),
    ],
)
def test_config_precedes_the_remote(runtally, logs, tmp_path, rule, expected):
    write_session(logs, "a", cwd=str(create_checkout(tmp_path / "clone-1", "acme/shop") / "frontend"))
    write_config(f"[[folders]]\n{rule}")
    runtally.run_report(logs)
    assert query_sessions(runtally, "parse_filename(project), repository, git_remote") == {
        "a": (*expected, "acme/shop")
    }


def test_codex_worktrees_of_one_repository_are_one_project(runtally, logs):
    names = ["1a2b/app", "3c4d/app", "5e6f/app/web", "7a8b/shop"]
    write_rollouts(logs, *(build_rollout(n, f"/home/a/.codex/worktrees/{name}") for n, name in enumerate(names, 1)))
    report = runtally.run_report(logs)
    assert sorted(report.get_breakdown("project").values()) == [10, 30]
    assert report.get_breakdown("repository") == {"app": 30, "shop": 10}


@pytest.mark.parametrize("step", [1, -1])
def test_windows_paths_that_differ_in_case_are_one_in_any_load_order(runtally, logs, step):
    writers = [
        lambda: write_gemini_chat(logs, r"c:\work\shopfront"),
        lambda: write_rollouts(logs, build_rollout(1, r"C:\Work\ShopFront")),
        lambda: write_session(logs, "a", cwd="C:/Work/ShopFront"),
        lambda: [write_session(logs, f"posix-{n}", cwd=path) for n, path in enumerate(["/srv/App", "/srv/app"])],
    ]
    for write_logs in writers[::step]:
        write_logs()
        report = runtally.run_report(logs)
    assert report.get_breakdown("project") == {r"C:\Work\ShopFront": 30, "/srv/App": 10, "/srv/app": 10}
    assert report.get_breakdown("repository", "sessions.output_tokens") == {"ShopFront": 30, "App": 10, "app": 10}


@pytest.mark.parametrize("has_transcript", [False, True])
def test_uploaded_run_record_keeps_its_repository(runtally, logs, tmp_path, monkeypatch, has_transcript):
    response = build_response("a", 1, cwd=str(create_checkout(tmp_path / "clone", "acme/shop") / "frontend"))
    transcript = write_jsonl(tmp_path / "home/.claude/projects/p/s1.jsonl", [response])
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s1")
    write_config("[[folders]]\nfolder = 'clone'\nrepository = 'Web shop'")
    runtally("capture", "--to", logs)
    _, record = read_single_record(logs)
    assert (len(record), SECRET in json.dumps(record)) == (21, False)
    shutil.rmtree(tmp_path / "clone")
    write_config("")
    runtally.run_report(logs, *[transcript] * has_transcript)
    assert list_repositories(runtally, "sessions") == [("Web shop", "acme/shop", 1)]


def test_uploaded_attempt_keeps_its_repository(runtally, logs, tmp_path):
    (directory := create_checkout(tmp_path / "clone", "acme/shop") / "frontend").mkdir()
    assert run_subprocess("run", "--task", "t", "--to", logs, "--", sys.executable, "-V", cwd=directory).exit_code == 0
    assert SECRET not in json.dumps(read_single_record(logs))
    shutil.rmtree(tmp_path / "clone")
    runtally.run_report(logs)
    assert list_repositories(runtally, "attempts") == [("shop", "acme/shop", 1)]
