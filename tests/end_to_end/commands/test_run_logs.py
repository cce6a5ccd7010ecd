"""An attempt's record carries the figures of its log: alone it gives the log's totals, and beside it adds nothing."""

import json
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from scripts.synthetic import (
    EPOCH,
    build_fork,
    build_line,
    build_prompt,
    build_response,
    build_run_attempt,
    build_stream_result,
    build_tool_result,
    build_usage,
    encode_jsonl,
    write_jsonl,
)
from scripts.synthetic_agents import Rollout
from tests.support.cli import run_subprocess, write_config
from tests.support.markers import posix_only

pytestmark = posix_only
# Performs the next step in `steps/`: appends to files, prints, and exits or hangs. `@ID` is the id that it was given.
FAKE_AGENT_SCRIPT = """
import json, os, sys, time
from pathlib import Path

step = json.loads((step_path := min(Path("steps").iterdir())).read_text())
step_path.unlink()
session = sys.argv[sys.argv.index("--session-id") + 1] if "--session-id" in sys.argv else ""
for name, text in step["files"].items():
    (path := Path.home() / name.replace("@ID", session)).parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(text.replace("@ID", session))
print(step["stdout"], end="", flush=True)
print(step["stderr"], end="", file=sys.stderr, flush=True)
time.sleep(600) if step["exit_code"] is None else sys.exit(step["exit_code"])
"""
ID = "11111111-2222-4333-8444-555555555555"
PRICES = """
[prices.large]
input = 10
output = 100
cache_write = 20
cache_write_1h = 40
cache_read = 1
[prices.small]
input = 1
output = 10
cache_write = 2
cache_read = 0.1
"""
RUNS_QUERY = "select turns, total_tokens, cost_usd from task_runs where source = 'run' order by started_at"


@pytest.fixture(autouse=True)
def fake_agent(tmp_path):
    (tmp_path / "steps").mkdir()
    write_config(PRICES)
    for name in ("claude", "codex", "wrapper"):
        (tmp_path / name).write_text(f"#!{sys.executable}\n{FAKE_AGENT_SCRIPT}")
        (tmp_path / name).chmod(0o755)


def add_step(files, stdout=(), stderr="", exit_code=0):
    step = {
        "files": {name: encode_jsonl(records).decode() for name, records in files.items()},
        "stdout": encode_jsonl(stdout).decode(),
        "stderr": stderr,
        "exit_code": exit_code,
    }
    Path(f"steps/{len(list(Path('steps').iterdir()))}").write_text(json.dumps(step))


def run_agent(*arguments, options=(), exit_code=0):
    result = run_subprocess("run", "--task", "docs", "--to", "records", "--data", "runner", *options, "--", *arguments)
    assert result.exit_code == exit_code and "runtally" not in result.stderr, result.stderr


def read_usages(*names):
    records = (json.loads(path.read_text()) for path in Path("records").iterdir())
    return [tuple(record["usage"][name] for name in names) for record in sorted(records, key=lambda r: r["started_at"])]


def get_transcript_path(session):
    return f".claude/projects/p/{session}.jsonl"


def build_small_response(name, offset, output_tokens, session=ID):
    """Return a response that costs (1,000 + 10 × `output_tokens`) millionths of a dollar."""
    return build_response(name, offset, (1000, output_tokens, 0, 0), model="small", session=session)


def get_log_metrics(report):
    """Return the figures that do not depend on the attempts or on the labels that they give."""
    return {
        (row["metric"], row["dimension"], row["segment"]): (pytest.approx(row["value"]), row["is_lower_bound"])
        for row in report["metrics"]
        if row["dimension"] not in ("task", "outcome") and not row["metric"].startswith(("attempts.", "task_runs."))
    }


def assert_records_equal_logs(runtally, logs):
    """Compare reports on the records alone, on both, and on the records in a store with both, with one on `logs`."""
    expected = get_log_metrics(runtally.run_report(logs, "--data", "logs-only"))
    for paths in (["records"], ["records", logs], ["records"]):
        assert get_log_metrics(runtally.run_report(*paths)) == expected


def test_claude_record_has_every_figure_of_the_transcript(runtally):
    long_cache = {"ephemeral_1h_input_tokens": 2000, "ephemeral_5m_input_tokens": 1000}
    advisor = build_usage((500, 50, 0, 0), type="advisor_message", model="small")
    calls = [("toolu_1", "Agent"), ("toolu_2", "mcp__db__query"), ("toolu_3", "Agent")]
    main_thread = [
        build_prompt(0, "PLANTED", session="@ID"),
        build_response(
            "a", 1, build_usage((100, 10, 3000, 0), cache_creation=long_cache), calls, model="large", session="@ID"
        ),
        build_tool_result("toolu_1", 5, "PLANTED", toolUseResult={"agentId": "x"}, session="@ID"),
        build_tool_result("toolu_2", 5, is_error=True, session="@ID"),
        build_line("system", 6, "@ID", subtype="compact_boundary", uuid="c", compactMetadata={"preTokens": 9}),
        build_line("pr-link", 6, "@ID", prRepository="acme/shop", prNumber=7),
        build_response(
            "b", 7, build_usage((200, 20, 0, 3000), iterations=[advisor]), model="large", session="@ID", requestId=None
        ),
        b'{"type":"assistant","sessionId":"@ID","message":{"id":"msg_lost","usage":{"output_tok',
    ]
    subagent = [build_small_response("c", 2, 30, "@ID") | {"isSidechain": True, "agentId": "x"}]
    add_step({get_transcript_path("@ID"): main_thread, ".claude/projects/p/@ID/subagents/agent-x.jsonl": subagent})
    run_agent("./claude", "-p", "PLANTED")
    assert read_usages("input_tokens", "output_tokens", "turn_count", "tool_use_count") == [(1800, 110, 3, 3)]
    assert "PLANTED" not in next(Path("records").iterdir()).read_text()
    runtally.run_report("records")
    # In millionths: 1,000 + 1,000 + 80,000 + 20,000; 2,000 + 2,000 + 3,000, and 500 + 500; 1,000 + 300.
    assert runtally.run_sql(RUNS_QUERY) == [(3, 7910, 0.1113)]
    assert_records_equal_logs(runtally, Path.home() / ".claude/projects")


def test_timeout_and_retry_each_keep_their_cost(runtally):
    add_step({get_transcript_path("@ID"): [build_small_response("a", 1, 10, "@ID")]}, exit_code=None)
    add_step({get_transcript_path("@ID"): [build_small_response("b", 2, 20, "@ID")]})
    run_agent("./claude", "-p", "hello", options=["--timeout", "2s", "--retries", "1"])
    assert runtally.run_report("records").get_breakdown("outcome") == {"timed_out": 10, "succeeded": 20}
    assert runtally.run_sql(RUNS_QUERY) == [(1, 1010, 0.0011), (1, 1020, 0.0012)]


def test_resumed_session_counts_what_each_attempt_added(runtally, logs):
    transcript = write_jsonl(Path.home() / get_transcript_path(ID), [build_small_response("a", 1, 10)])
    shutil.copy(transcript, logs)
    add_step({get_transcript_path(ID): [build_small_response("b", 2, 20)]}, exit_code=1)
    running_total = build_stream_result("r", (4000, 100, 0, 0), ID)
    add_step({get_transcript_path(ID): [build_small_response(n, 3, 35) for n in "cd"]}, [running_total])
    run_agent("./claude", "-p", "--resume", ID, options=["--retries", "1"])
    assert read_usages("output_tokens", "turn_count") == [(20, 1), (70, 2)]
    # The records alone, with a copy of the transcript from before the attempts, and with the whole transcript.
    for paths, output_tokens in ([], 90), ([logs], 100), ([transcript], 100):
        assert runtally.run_report("records", *paths).output_tokens == output_tokens
        assert runtally.run_sql(RUNS_QUERY) == [(1, 1020, 0.0012), (2, 2070, 0.0027)]


def test_fork_leaves_out_what_it_inherited():
    write_jsonl(Path.home() / get_transcript_path(ID), history := [build_small_response("a", 1, 10)])
    add_step({get_transcript_path("@ID"): [*build_fork(history, "@ID", 0), build_small_response("b", 2, 20, "@ID")]})
    run_agent("./claude", "-p", "--resume", ID, "--fork-session")
    assert read_usages("output_tokens") == [(20,)]


def test_session_that_a_wrapper_resumes_is_cut_at_the_start_of_the_attempt():
    now = (datetime.now(UTC) - EPOCH).total_seconds()
    write_jsonl(Path.home() / get_transcript_path(ID), [build_small_response("a", now - 600, 10)])
    running_total = build_stream_result("r", (2000, 30, 0, 0), ID)
    add_step({get_transcript_path(ID): [build_small_response("b", now + 600, 20)]}, [running_total])
    run_agent("./wrapper")
    assert read_usages("output_tokens") == [(20,)]


@pytest.mark.parametrize("is_json", [False, True])
def test_codex_record_has_its_thread_and_subagents_but_no_other_thread(runtally, is_json):
    def get_path(thread):
        return f".codex/sessions/2026/11/02/rollout-2026-11-02T00-00-00-{thread.id}.jsonl"

    def start_subagent(number, parent):
        source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}
        return Rollout(number, number, source=source).start_turn(number, "small").add_usage(1000, 0, 10)

    root = Rollout(1, source="exec").start_turn(1, "large").add_usage(900, 400, 30).add_tool_call("call_1")
    threads = [root, child := start_subagent(2, root), start_subagent(3, child)]
    other = Rollout(4).start_turn(4, "small").add_usage(5, 0, 5)
    header = f"--------\n\x1b[1msession id:\x1b[0m {root.id}\n--------\nuser\nsession id: {other.id}\n"
    output = {"stdout": [{"type": "thread.started", "thread_id": root.id}]} if is_json else {"stderr": header}
    add_step({get_path(thread): thread for thread in (*threads, other)}, **output)
    run_agent("./codex", "exec", *["--json"] * is_json, "hello")
    (Path.home() / get_path(other)).unlink()
    line_count = len(root)
    add_step({get_path(root): root.start_turn(5, "small").add_usage(2000, 0, 7)[line_count:]}, **output)
    run_agent("./codex", "exec", *["--json"] * is_json, "resume", "--last")
    assert read_usages("output_tokens", "turn_count") == [(50, 3), (7, 1)]
    assert_records_equal_logs(runtally, Path.home() / ".codex/sessions")
    assert runtally.run_sql(RUNS_QUERY) == [(3, 2950, 0.0106), (1, 2007, 0.00207)]


@pytest.mark.parametrize(("target", "record_count"), [(["home/.claude/projects"], 1), (["--project", "/work/shop"], 0)])
def test_forgotten_session_is_removed_from_records_and_not_carried_again(runtally, target, record_count):
    add_step({get_transcript_path("@ID"): [build_small_response("a", 1, 10, "@ID")]})
    run_agent("./claude", "-p", "hello")
    runtally.run_report("records", Path.home() / ".claude/projects")
    assert runtally("forget", *target, "--yes").exit_code == 0
    assert runtally.run_sql("select count(*) from requests") == [(0,)]
    add_step({get_transcript_path("@ID"): [build_small_response("b", 1, 10, "@ID")]})
    assert run_subprocess("run", "--task", "docs", "--", "./claude", "-p", "hello").exit_code == 0
    assert ["log" in json.loads(path.read_text()) for path in Path("store/records").iterdir()] == [False] * record_count


def test_attempt_whose_session_ran_in_an_excluded_directory_leaves_no_record():
    write_config('exclude = ["work/*"]')
    add_step({get_transcript_path("@ID"): [build_small_response("a", 1, 10, "@ID")]})
    assert run_subprocess("run", "--task", "docs", "--", "./claude", "-p", "hello").exit_code == 0
    assert list(Path("store/records").iterdir()) == []


def test_forgetting_one_of_two_sessions_removes_its_rows_from_the_record(runtally):
    files = {get_transcript_path(id): [build_small_response(id, 1, 10, id)] for id in ("kept", "private")}
    add_step(files, [build_stream_result(id, (1000, 10, 0, 0), id) for id in ("kept", "private")])
    assert run_subprocess("run", "--task", "docs", "--", "./wrapper").exit_code == 0
    assert runtally.run_report("store/records").output_tokens == 20
    assert runtally("forget", "private", "--yes").exit_code == 0
    assert "private" not in next(Path("store/records").iterdir()).read_text()
    assert runtally.run_report("store/records").output_tokens == 10


def test_command_in_a_forgotten_directory_runs_without_a_record(runtally, logs):
    runtally.run_report(write_jsonl(logs / "s.jsonl", [build_response("a", 1)]))
    assert runtally("forget", "--project", ".", "--yes").exit_code == 0
    result = run_subprocess("run", "--task", "docs", "--", "sh", "-c", "echo a; exit 3")
    assert (result.exit_code, result.stdout, list(Path("store").glob("records/*"))) == (3, "a\n", [])


def test_repeated_rows_count_once_and_an_unknown_column_invalidates_the_record(runtally, logs):
    rows = [
        {"shape": "session", "session_id": "s1", "agent": "claude_code"},
        {"shape": "context", "session_id": "s1", "agent": "claude_code", "context_id": "1"},
        {"shape": "request", "session_id": "s1", "row_id": "req_a", "context_id": "1", "output_tokens": 10},
        {"shape": "request", "session_id": "s1", "context_id": "1", "output_tokens": 100},
        {"shape": "event", "session_id": "s1", "row_id": "e", "kind": "compaction"},
    ]
    write_jsonl(logs / "repeated.json", [build_run_attempt("docs", 0, "s1", log=rows * 2)])
    write_jsonl(logs / "invalid.json", [build_run_attempt("docs", 1, "s1", log=[rows[2] | {"text": "PLANTED"}])])
    report = runtally.run_report(logs)
    assert (report.output_tokens, report["inputs"]["invalid_lines"]) == (10, 1)
