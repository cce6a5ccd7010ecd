"""`runtally report --output-dir`: the store's report stays, and a filtered one holds nothing of other teams."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import time_machine

from scripts.synthetic import (
    MODEL,
    build_attempt,
    build_hook_output,
    build_mcp_instructions,
    build_response,
    build_review,
    build_run_attempt,
    build_skill_listing,
    build_tool_result,
    write_jsonl,
)
from scripts.synthetic_telemetry import build_batch, build_request_event
from tests.support.cli import write_config
from tests.support.inputs import write_session
from tests.support.scheduled_runs import NOW_OFFSET
from tests.support.store_contents import find_files_containing, read_directory_tree
from tests.support.units import DAY

MARKER = "zebra"  # In every name of the other team, and in the store's path.
TEAM_CONFIG = """
[[tasks]]
name = "{0}-task"
project = "{0}-repository"
[[schedules]]
task = "{0}-task"
cron = "0 2 * * *"
[[budgets]]
team = "{0}-team"
daily_usd = 0.0001
[[budgets]]
repository = "{0}-repository"
monthly_usd = 0.0001
[[checks.limits]]
metric = "sessions.turns"
dimension = "task"
segment = "{0}-task"
min = 1000
"""
CONFIG = f"""
[people]
own-machine = "own-person"
zebra-machine = "zebra-person"
[teams]
own-team = ["own-person"]
zebra-team = ["zebra-person", "zebra-absent"]
[[budgets]]
person = "*"
monthly_usd = 0.0001
[[schedules]]
task = "zebra-unused"
cron = "0 2 * * *"
{TEAM_CONFIG.format("own")}{TEAM_CONFIG.format(MARKER)}
"""


def load_team_logs(runtally, name, output_tokens, store):
    """Load logs in which every name starts with `name`."""
    directory = Path(f"{name}-logs")
    for day in range(1, 6):
        offset, id = NOW_OFFSET - day * DAY, f"{name}-{day}"
        fields = {"session": id, "cwd": f"/{name}-home/{name}-repository", "gitBranch": f"{name}-branch"}
        fields |= {"entrypoint": "sdk-cli", "version": "2.1.280" if name == "own" else "2.1.280-zebra"}
        tools = [(f"{id}-a", f"{name}-tool"), (f"{id}-b", f"mcp__{name}-server__query")]
        counts = 1, output_tokens, 100, 300_000
        records = [
            build_skill_listing(offset, {f"{name}-skill": 4000}, **fields),
            build_mcp_instructions(offset, {f"{name}-idle-server": 4000}, **fields),
            build_hook_output(offset, f"PostToolUse:{name}", 4000, **fields),
            build_response(f"{id}-a", offset + 1, counts, tools, attributionSkill=f"{name}-used-skill", **fields),
            build_tool_result(f"{id}-a", offset + 2, is_error=True, **fields),
            build_response(f"{id}-b", offset + 3, counts, model=f"{name}-model", **fields),
            build_response(f"{id}-c", offset + 4, {"output_tokens": "many"}, **fields),
            b"{invalid",
        ]
        write_jsonl(directory / f"{id}-file.jsonl", records)
    attempt = build_run_attempt(f"{name}-task", NOW_OFFSET - DAY, folder=f"/{name}-home/{name}-repository")
    write_jsonl(directory / "attempt.json", [attempt])
    write_jsonl(directory / "export.jsonl", [build_attempt(f"{name}-stage", session=f"{name}-export"), b"{invalid"])
    events = [
        build_request_event(f"{name}-title", NOW_OFFSET - DAY, session=f"{name}-1", query_source=f"{name}-source")
    ]
    write_jsonl(directory / "telemetry.json", [build_batch(events)])
    (directory / f"{name}-unknown.jsonl").write_text("not a log\n")
    write_config(f"machine = '{name}-machine'\n{CONFIG}")
    assert runtally("usage", directory, "--data", store).exit_code == 0


def write_report(runtally, store, output_directory, *arguments):
    result = runtally("report", *arguments, "--data", store, "--output-dir", output_directory)
    assert result.exit_code == 0, result.stderr
    return json.loads(Path(output_directory, "report.json").read_text())


def round_numbers(value):
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 9))


def test_filtered_report_holds_nothing_of_another_team(runtally):
    load_team_logs(runtally, "own", 10, "own-store")
    runtally("nightly", "own-logs", "--data", "own-store")
    store = shutil.copytree("own-store", "zebra-store")
    expected = write_report(runtally, "own-store", "alone", "--all", "--team", "own-team")
    load_team_logs(runtally, MARKER, 5000, store)
    pull_request = {"id": "1", "sessionId": "zebra-1", "accepted": True, "reworkMinutes": 5}
    Path("review.json").write_text(json.dumps(build_review([pull_request])))
    paths = "own-logs", "zebra-logs"
    runtally("nightly", *paths, "--data", store)
    assert len(find_files_containing(Path(store, "reports"), MARKER)) == 8

    actual = write_report(runtally, store, "team", "--all", "--team", "own-team", "--supplied", "review.json")
    assert find_files_containing(Path("team"), MARKER) == []
    assert actual["inputs"]["first_invalid_lines"] and actual["due_runs"]
    assert 'id="session=own-1"' in Path("team/report.html").read_text()
    for key in actual.keys() - {"generated_at"}:
        assert round_numbers(actual[key]) == round_numbers(expected[key]), key

    for name, value in (("repository", "own-repository"), ("branch", "own-branch")):
        actual = write_report(runtally, store, name, *paths, f"--{name}", value, "--since", "30d", "--by", "session")
        assert find_files_containing(Path(name), MARKER) == []
    runtally("report", *paths, "--branch", value, "--since", "30d", "--by", "session", "--data", store)
    in_store = json.loads(Path(store, "reports/report.json").read_text())
    assert round_numbers(actual["metrics"]) == round_numbers(in_store["metrics"])


def test_stale_lake_that_two_teams_share_is_reported_without_the_other_team(runtally):
    for name in ("own", MARKER):
        write_session(Path(name), name)
        write_config(f"machine = '{name}'")
        runtally("usage", name, "--data", "zebra-server")
    write_config("people = {own = 'own', zebra = 'zebra'}")
    with time_machine.travel(datetime.now(UTC) + timedelta(days=10)):
        report = write_report(runtally, "store", "team", "zebra-server/lake", "--person", "own")
    assert [(row["person"], row["state"]) for row in report["coverage"]] == [("own", "stale")]
    assert find_files_containing(Path("team"), MARKER) == []


def test_session_that_matches_in_part_has_no_details_and_an_unread_input_no_name(runtally, logs):
    write_jsonl(logs / "zebra.jsonl", [build_response("a", 1), build_response("b", 2, model="zebra"), b"{invalid"])
    write_jsonl(logs / "zebra-lake/runtally-lake.json", [b"{"])
    report = write_report(runtally, "store", "model", logs, "--model", MODEL)
    assert find_files_containing(Path("model"), MARKER) == []
    [row] = [row for row in report["metrics"] if (row["metric"], row["dimension"]) == ("requests.count", "all")]
    assert (row["value"], row["is_lower_bound"], len(report["inputs"]["unreadable"])) == (1, True, 1)


def test_report_of_the_store_stays(runtally, logs, store):
    runtally("nightly", write_session(logs, "first"))
    queries = [f"from {table} order by all" for table in ("kpis", "report_scope", "findings", "batches")]
    expected = read_directory_tree(store / "reports"), list(map(runtally.run_sql, queries))
    write_session(logs, "second")
    for _ in range(2):
        assert str(Path("a/b/report.html")) in runtally("report", logs, "--output-dir", "a/b").stdout
    assert sorted(path.suffix for path in Path("a/b").iterdir()) == [".csv", ".html", ".json", ".md", ".parquet"]
    assert (read_directory_tree(store / "reports"), list(map(runtally.run_sql, queries))) == expected


@pytest.mark.parametrize(
    ("directory", "message"),
    [("own", "is not a report"), ("own/report.md/x", "not a directory"), ("store/reports", "belongs to the store")],
)
def test_directory_that_would_lose_a_file_is_refused(runtally, logs, directory, message):
    path = write_jsonl(Path("own/report.md"), [b"my notes"])
    assert runtally("report", write_session(logs, "a"), "--output-dir", directory).has_failed_with(message)
    assert read_directory_tree(Path("own")) == {path: b"my notes\n"}
