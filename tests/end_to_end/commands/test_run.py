"""`runtally run`, with a fake agent."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from scripts.synthetic import build_stream_init, build_stream_result, write_jsonl
from scripts.synthetic_agents import Rollout
from tests.support.cli import run_subprocess
from tests.support.paths import EXECUTABLE, PROJECT_ROOT
from tests.support.processes import has_exited, wait_until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and scripts")
FAKE_AGENT_SCRIPT = """
import json, os, subprocess, sys, time
from datetime import UTC, datetime
from pathlib import Path
from scripts import synthetic

actions, now = sys.argv[2].split(","), (datetime.now(UTC) - synthetic.EPOCH).total_seconds()
session = sys.argv[sys.argv.index("--session-id") + 1] if "--session-id" in sys.argv else "inner"
attempt_index = len(list(Path().glob("attempt-*")))
Path(f"attempt-{attempt_index}").write_text(sys.stdin.read() if "read" in actions else "")
if "write" in actions:
    path = Path(os.environ["CLAUDE_CONFIG_DIR"], f"projects/p/{session}.jsonl")
    synthetic.write_jsonl(path, [synthetic.build_response(session, now, session=session)])
if "stream" in actions:
    response = synthetic.build_stream_response("a", (5, 3, 0, 0), session=session)
    for event in (synthetic.build_stream_init(session), response):
        print(json.dumps(event), flush=True)
if "result" in actions:
    print(json.dumps(synthetic.build_stream_result("r", (5, 70, 0, 0), session)))
if "hook" in actions:
    subprocess.run([os.environ["EXECUTABLE"], "hook"], input=json.dumps({"session_id": session}).encode())
if "hang" in actions:
    Path("child.tmp").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
    Path("child.tmp").rename("child")
    time.sleep(600)
print("to stderr", file=sys.stderr)
sys.exit(7 if "fail" in actions or ("fail-once" in actions and not attempt_index) else 0)
"""
# Takes a moment to clean up after SIGTERM, and then goes on running.
WORKER_SCRIPT = """
trap "sleep 0.5; echo $1 >>cleanups" TERM
echo $$ >>pids
while :; do sleep 1; done
"""
ATTEMPTS_QUERY = "select outcome, retry_index, exit_code, output_tokens from attempts order by started_at"


@pytest.fixture(autouse=True)
def fake_agent(tmp_path, monkeypatch):
    for name in ("claude", "wrapper"):
        (tmp_path / name).write_text(f"#!{sys.executable}\n{FAKE_AGENT_SCRIPT}")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PYTHONPATH", str(PROJECT_ROOT))
    monkeypatch.setenv("EXECUTABLE", EXECUTABLE)


def build_run_arguments(actions, *options, program="./claude"):
    return ["run", "--task", "docs", *options, "--", program, "-p", actions]


def start_hanging_run(tmp_path, actions="hang"):
    process = subprocess.Popen(
        [EXECUTABLE, *build_run_arguments(actions)], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    wait_until((tmp_path / "child").exists)
    return process, psutil.Process(int((tmp_path / "child").read_text()))


def test_each_attempt_receives_stdin_and_links_to_its_own_session(runtally, tmp_path):
    result = run_subprocess(*build_run_arguments("read,write,fail-once", "--retries", "3"), input="the prompt")
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "to stderr\n" * 2)
    assert [path.read_text() for path in tmp_path.glob("attempt-*")] == ["the prompt"] * 2
    report = runtally.run_report()
    assert runtally.run_sql(ATTEMPTS_QUERY) == [("failed", 0, 7, 10), ("succeeded", 1, 0, 10)]
    assert (report.get_breakdown("task"), report.get_breakdown("outcome")) == (
        {"docs": 20},
        {"failed": 10, "succeeded": 10},
    )
    assert report.get_findings("failed_run") == []


@pytest.mark.parametrize(("actions", "tokens"), [("write,stream,result", 70), ("write,hook", 10)])
def test_wrapper_program_is_linked_to_session_by_stream_or_hook(runtally, actions, tokens):
    result = run_subprocess(*build_run_arguments(actions, program="./wrapper"), input="")
    assert len(result.stdout.splitlines()) == (3 if "stream" in actions else 0)
    assert runtally.run_report().get_breakdown("task") == {"docs": 10}
    assert runtally.run_sql("select session_ids, output_tokens from attempts") == [(["inner"], tokens)]


def test_codex_run_is_linked_to_its_thread(runtally, tmp_path):
    write_jsonl(
        tmp_path / "home/.codex/sessions/rollout.jsonl", thread := Rollout(1).start_turn(1).add_usage(900, 400, 30)
    )
    turn_completed = {
        "type": "turn.completed",
        "usage": {"input_tokens": 900, "cached_input_tokens": 400, "output_tokens": 30},
    }
    write_jsonl(
        tmp_path / "events",
        [{"type": "thread.started", "thread_id": thread.id}, {"type": "turn.started"}, turn_completed],
    )
    run_subprocess("run", "--task", "deps", "--", "cat", "events")
    assert runtally.run_report().get_breakdown("task") == {"deps": 30}
    assert runtally.run_sql("select outcome, input_tokens, cache_read_input_tokens from attempts") == [
        ("succeeded", 500, 400)
    ]


def test_timeout_keeps_stream_usage(runtally, tmp_path):
    assert run_subprocess(*build_run_arguments("stream,hang", "--timeout", "3s"), input="").exit_code == 124
    assert has_exited(int((tmp_path / "child").read_text()))
    assert "timed out" in runtally.run_report().get_findings("failed_run")[0]["text"]
    assert runtally.run_sql(ATTEMPTS_QUERY) == [("timed_out", 0, 124, 3)]


@pytest.mark.skipif(sys.platform != "linux", reason="uses setsid and /proc")
def test_timeout_gives_each_descendant_the_grace_period_and_kills_it_before_the_retry(tmp_path):
    (tmp_path / "worker").write_text(WORKER_SCRIPT)
    script = """
        if [ -e pids ]; then for pid in $(cat pids); do grep -s '^State:.[^Z]' /proc/$pid/status; done; exit 0; fi
        sh worker child &
        setsid sh worker session &
        (env -i setsid sh worker orphan &)
        sh -c 'echo $$ >>pids; trap "touch stopped; exit" TERM; kill -STOP $$' &
        wait
    """
    result = run_subprocess("run", "--task", "t", "--timeout", "2s", "--retries", "1", "--", "sh", "-c", script)
    assert (result.exit_code, result.stdout, len((tmp_path / "pids").read_text().split())) == (0, "", 4)
    assert sorted((tmp_path / "cleanups").read_text().split()) == ["child", "orphan", "session"]
    assert (tmp_path / "stopped").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="uses setsid")
def test_timeout_spares_processes_that_are_not_descendants_of_the_command(tmp_path):
    # After `exec`, `run` inherits a child, and then adopts the orphan of another.
    script = """
        exec >/dev/null 2>&1
        sleep 600 & echo $! >>others
        (until [ -e own ]; do sleep 0.05; done; sleep 600 & echo $! >>others) &
        exec "$EXECUTABLE" run --task t --timeout 2s -- sh -c '(setsid sleep 600 & echo $! >own); sleep 600'
    """
    assert subprocess.run(["sh", "-c", script]).returncode == 124
    other_pids = list(map(int, (tmp_path / "others").read_text().split()))
    assert [has_exited(pid) for pid in (*other_pids, int((tmp_path / "own").read_text()))] == [False, False, True]
    for pid in other_pids:
        os.kill(pid, signal.SIGKILL)


def test_stream_is_read_among_merged_error_output(runtally, tmp_path):
    write_jsonl(tmp_path / "result", [[build_stream_init(), build_stream_result("r", (5, 70, 0, 0))]])
    command = [EXECUTABLE, "run", "--task", "t", "--", "sh", "-c", "echo warning >&2; cat result; echo end >&2"]
    subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True)
    runtally.run_report()
    assert runtally.run_sql(ATTEMPTS_QUERY) == [("succeeded", 0, 0, 70)]


def test_failure_before_first_log_line_is_attributed_to_agent(runtally):
    assert run_subprocess(*build_run_arguments("fail"), input="").exit_code == 7
    assert "exit code 7" in runtally.run_report("--agent", "claude_code").get_findings("failed_run")[0]["text"]


def test_sigterm_that_kills_the_command_also_ends_its_children(runtally, tmp_path):
    process, child = start_hanging_run(tmp_path)
    process.terminate()
    assert process.wait(30) == -signal.SIGTERM
    wait_until(lambda: has_exited(child.pid))
    runtally.run_report()
    assert runtally.run_sql(ATTEMPTS_QUERY) == [("cancelled", 0, 143, None)]


def test_sigkill_of_supervisor_leaves_outcome_unknown(runtally, tmp_path):
    process, child = start_hanging_run(tmp_path, "write,hang")
    process.kill()
    process.wait()
    child.kill()
    assert runtally.run_report().get_breakdown("task") == {"docs": 10}
    assert runtally.run_sql(ATTEMPTS_QUERY) == [(None, 0, None, None)]


def test_recording_failure_keeps_exit_code_and_arguments_are_not_stored(tmp_path, store):
    (tmp_path / "file").touch()
    result = run_subprocess(*build_run_arguments("fail", "--data", "file/store"), input="")
    assert result.exit_code == 7 and "not fully recorded" in result.stderr
    assert run_subprocess("run", "--task", "docs", "--", "./absent", "PLANTED").exit_code == 127
    [record] = store.glob("records/*")
    assert "PLANTED" not in record.read_text() and json.loads(record.read_text())["outcome"] == "failed"
