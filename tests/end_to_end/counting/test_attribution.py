"""Attribution of requests to projects, repositories, branches and people."""

import shutil
from pathlib import Path

import polars as pl
import time_machine

from runtally import open_store
from scripts.synthetic import (
    build_attempt,
    build_line,
    build_pipeline,
    build_response,
    build_run_attempt,
    build_run_record,
    build_stage,
    encode_jsonl,
    write_jsonl,
)
from scripts.synthetic_telemetry import build_batch, build_request_event
from tests.support.cli import write_config


def test_requests_are_attributed_to_project_repository_branch_person_and_pull_request(runtally, logs):
    directories = [
        "/srv/app",
        "/srv/app/.claude/worktrees/x/src",
        "/srv/app/.worktrees/y",
        "c:\\work\\app",
        "/srv/apple",
    ]
    for n, directory in enumerate(directories):
        write_jsonl(logs / f"{n}.jsonl", [build_response(str(n), 1, session=f"s{n}", cwd=directory, gitBranch="main")])
    later = [
        build_response("x", 5, (1, 60, 0, 0), gitBranch="fix"),
        build_line("pr-link", 6, prNumber=7, prRepository="o/app"),
    ]
    write_jsonl(logs / "later.jsonl", [record | {"sessionId": "s0"} for record in later])
    write_config("machine = 'box-1'\n[people]\n'box-*' = 'Ada'")
    report = runtally.run_report(logs)
    assert report.get_breakdown("project") == {"/srv/app": 90, "C:\\work\\app": 10, "/srv/apple": 10}
    assert (report.get_breakdown("repository"), report.get_breakdown("person")) == (
        {"app": 100, "apple": 10},
        {"Ada": 110},
    )
    assert (report.get_breakdown("branch"), report.get_breakdown("pull_request")) == (
        {"main": 50, "fix": 60},
        {"o/app#7": 70, "unknown": 40},
    )
    filters = (["--repository", "App", "--branch", "main"], ["--person", "ada", "--machine", "box-1"])
    assert [runtally.run_report(logs, *item).output_tokens for item in filters] == [40, 110]
    write_config("[[folders]]\nfolder = 'apple'\nrepository = 'fruit'")
    query = "select distinct repository, person, task, context_tokens from requests where session_id = 's4'"
    assert runtally.run_sql(query) == [("fruit", None, None, 1101)]


def test_unterminated_last_line_does_not_change_session_project(runtally, logs):
    content = encode_jsonl([build_response("a", 1, cwd="/srv/app"), build_response("b", 2, cwd="/srv/app/sub")])
    (logs / "s.jsonl").write_bytes(content[:-1])
    runtally.run_report(logs)
    (logs / "s.jsonl").write_bytes(content + encode_jsonl([build_response("c", 3, cwd="/srv/other")]))
    assert runtally.run_report(logs).get_breakdown("project") == {"/srv/app": 30}


def test_attribution_applies_to_stored_data_of_every_kind_once_the_config_changes(runtally, store):
    raw = Path("raw")
    write_jsonl(raw / "ada/s.jsonl", [build_response("a", 3600, session="ada")])
    write_jsonl(raw / "dee/s.jsonl", [build_response("d", 7200, session="dee")])
    write_jsonl(raw / "dee/record.json", [build_run_record("recorded")])
    write_jsonl(raw / "dee/attempt.json", [build_run_attempt("triage", 0)])
    attempts = [build_attempt()]
    write_jsonl(raw / "dee/export.jsonl", [*attempts, build_stage(attempts), build_pipeline(attempts)])
    write_config("machine = 'hub'")
    library = open_store(store, config="runtally.toml")
    library.load(raw)
    shutil.rmtree(raw)
    assert library.get_usage("person")["person"].to_list() == ["unknown"]

    write_config("""
        attribution = [
            {source = "./raw/ada", person = "Ada"},
            {source = "raw/dee", person = "Dee", machine = "dee-laptop"},
            {source = "raw/typo", person = "Eve"},
        ]
        machines.hub.name = "share"
        teams = {web = ["dee"], platform = ["Ada"]}
    """)
    ada, dee = ("Ada", "platform", "share"), ("Dee", "web", "dee-laptop")
    expected = dict.fromkeys(("requests", "sessions", "task_runs", "reads"), (ada, dee))
    for table in (*expected, "summaries", "attempts", "stages", "runs"):
        rows = library.run_query(f"select distinct person, team, machine from {table} order by all").rows()
        assert tuple(rows) == expected.get(table, (dee,)), table
    assert runtally.run_sql("select distinct machine from files order by all") == [("dee-laptop",), ("share",)]
    blocks = library.get_usage("block").filter(pl.col("requests") > 0).select("block", "person").rows()
    assert blocks == [("2026-11-02 00:00", "Dee"), ("2026-11-02 01:00", "Ada")]
    report = runtally.run_report("--all")
    assert report["notes"] == ["No input matches the [[attribution]] source raw/typo."]
    assert [(row["person"], row["source"]) for row in report["coverage"]] == [
        ("Ada", str(raw.resolve() / "ada")),
        ("Dee", str(raw.resolve() / "dee")),
    ]
    assert runtally("usage", "--all", "--team", "wbe").has_failed_with("unknown team 'wbe'", "web, platform")


@time_machine.travel("2026-12-03T12:00:00Z")
def test_silent_telemetry_account_is_named_but_is_no_known_gap(runtally, logs):
    days_by_account = {"Ada@example.com": (0, 28), "bo@example.com": (1, 2)}
    events = [
        build_request_event(f"{account[0]}{day}", (day + 0.5) * 86400, session=f"s{day}", user__email=account)
        for account, days in days_by_account.items()
        for day in days
    ]
    write_jsonl(logs / "logs.json", [build_batch(events)])
    write_config("people = {'ada@example.com' = 'Ada'}\nteams.web = ['ada', 'Bo@example.com']")
    report = runtally.run_report(logs, "--until", "2026-11")
    columns = ("person", "team", "source_type", "active_days", "state")
    assert [tuple(row[name] for name in columns) for row in report["coverage"]] == [
        ("bo@example.com", "web", "telemetry", 2, "silent"),
        ("Ada", "web", "telemetry", 2, "active"),
    ]
    assert not report.get_row("cost.total_usd")["is_lower_bound"]
    assert "No activity from bo@example.com" in " ".join(runtally("report", logs).stdout.split())
