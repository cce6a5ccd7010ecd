"""The recipes of the docs, run verbatim against local remotes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from scripts.synthetic import build_response, build_run_attempt, write_jsonl
from tests.support.docs import find_code_blocks
from tests.support.markers import posix_only, require_program
from tests.support.paths import EXECUTABLE, PROJECT_ROOT
from tests.support.recipes import format_rclone_config, run_crontab, run_systemd_service, run_workflow

NIGHTLY_DOC_PATH = PROJECT_ROOT / "docs/nightly.md"
AGENTS_DOC_PATH = PROJECT_ROOT / "docs/scheduled-agents.md"
RECORDS_DOC_PATH = PROJECT_ROOT / "docs/run-records.md"
LIMIT_CONFIG = "[[checks.limits]]\nmetric = 'requests.output_tokens'\nmax = 15\n"
# Called as `claude -p PROMPT --session-id ID`. Writes a transcript with one request of 10 output tokens.
FAKE_CLAUDE_SCRIPT = f"""#!/bin/sh
mkdir -p ~/.claude/projects/p
echo '{json.dumps(build_response("a", 1, session="@ID"))}' | sed "s/@ID/$4/" >~/.claude/projects/p/"$4".jsonl
echo "$2"
"""


@pytest.fixture(autouse=True)
def extended_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path), str(Path(EXECUTABLE).parent), os.environ["PATH"]]))


@pytest.fixture
def home_transcript():
    return write_jsonl(Path.home() / ".claude/projects/-work-shop/s1.jsonl", [build_response("a", 1)])


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@posix_only
def test_cron_recipe_reads_user_config_and_notifies(home_transcript, webhook):
    (config_directory := Path.home() / ".config/runtally").mkdir(parents=True)
    config = f"{LIMIT_CONFIG.replace('15', '5')}[notify]\nurls = ['{webhook.address}']"
    (config_directory / "runtally.toml").write_text(config)
    [crontab] = [block for block in find_code_blocks("text", NIGHTLY_DOC_PATH) if "* * *" in block]
    assert run_crontab(crontab).exit_code == 3
    assert "read 1 new line from 1 file" in (Path.home() / "runtally.log").read_text()
    assert len(webhook.messages) == 1


@require_program("systemd-analyze")
def test_systemd_recipe_is_valid_and_runs(home_transcript, tmp_path):
    service, timer = find_code_blocks("ini", NIGHTLY_DOC_PATH)
    result = run_systemd_service(service)
    assert result.exit_code == 0 and "ok: read 1 new line from 1 file" in result.stdout
    paths = [Path(unit.splitlines()[0].removeprefix("# ")).expanduser() for unit in (service, timer)]
    paths[0].parent.mkdir(parents=True)
    for path, unit in zip(paths, (service, timer), strict=True):
        path.write_text(unit)
    verification = subprocess.run(
        ["systemd-analyze", "--user", "verify", "--generators=no", *paths],
        env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert verification.returncode == 0 and "runtally" not in verification.stderr


@require_program("rclone")
def test_github_actions_recipe_on_first_and_later_nights(runtally, logs, tmp_path, webhook):
    [workflow] = find_code_blocks("yaml", NIGHTLY_DOC_PATH)
    remote = tmp_path / "remote/runtally"
    secrets = {"RCLONE_CONF": format_rclone_config("history", remote.parent), "RUNTALLY_NOTIFY": webhook.address}

    def upload_lake(number):
        """Replace the uploaded lake by that of a new machine, with one request of 10 output tokens."""
        path = write_jsonl(logs / f"{number}.jsonl", [build_response(str(number), number, session=f"s{number}")])
        runtally("usage", path, "--data", machine := tmp_path / f"machine-{number}")
        shutil.rmtree(remote / "lakes")
        shutil.copytree(machine / "lake", remote / "lakes/laptop")

    def run_job(workflow=workflow):
        return run_workflow(workflow, tmp_path / "runner", secrets)

    job = run_job()
    assert job.exit_code == 0 and "Nothing has been uploaded" in job.summary, job.output
    (remote / "state/runtally.toml").write_text(LIMIT_CONFIG)
    upload_lake(1)
    job = run_job()
    assert (job.exit_code, job.artifacts, webhook.messages) == (0, ["store/reports/report.html"], []), job.output
    upload_lake(2)
    assert run_job(workflow.replace("rclone sync", "exit 1; rclone sync")).exit_code == 3  # An interrupted upload.
    upload_lake(3)
    write_jsonl(remote / "records/attempt.json", [build_run_attempt("docs", 0)])
    assert run_job().exit_code == 3
    message_count = len(webhook.messages)
    job = run_job()
    assert "3 requests in " in job.summary
    assert runtally.run_sql("select stage from attempts", "--data", job.workspace / "store") == [("docs",)]
    assert len(webhook.messages) == message_count > 0
    assert runtally.run_report(remote / "team").output_tokens == 30


@require_program("rsync")
def test_rsync_recipe_initializes_new_hub(runtally, logs, tmp_path):
    (hub := tmp_path / "hub").mkdir()
    write_program(tmp_path / "ssh", f'shift\ncd "{hub}" && exec sh -c "$*"')
    write_jsonl(logs / "s.jsonl", [build_response("a", 1)])
    runtally("usage", logs, "--data", tmp_path / "home/.local/share/runtally")
    machine_script, hub_script = find_code_blocks("sh", NIGHTLY_DOC_PATH)[0].split("# On the hub:")
    subprocess.run(machine_script, shell=True, check=True, env=os.environ | {"RSYNC_RSH": str(tmp_path / "ssh")})
    subprocess.run(hub_script, shell=True, check=True, env=os.environ | {"HOME": str(hub)})
    assert runtally.run_sql("select sum(output_tokens) from requests") == [(10,)]


@require_program("rclone")
def test_closing_step_recipe_writes_record_that_download_recipe_reports(
    runtally, home_transcript, tmp_path, monkeypatch
):
    (tmp_path / "rclone.conf").write_text(format_rclone_config("drive", tmp_path / "drive"))
    monkeypatch.setenv("RCLONE_CONFIG", str(tmp_path / "rclone.conf"))
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s1")
    subprocess.run(find_code_blocks("text", RECORDS_DOC_PATH)[0].splitlines()[-1], shell=True, check=True)
    subprocess.run(find_code_blocks("sh", RECORDS_DOC_PATH)[1], shell=True, check=True)
    assert runtally.run_sql("select task, outcome, output_tokens from sessions") == [
        ("nightly/triage", "completed", 10)
    ]


@require_program("rclone")
def test_hook_recipe_records_session_at_remote(home_transcript, tmp_path, monkeypatch):
    (tmp_path / "rclone.conf").write_text(format_rclone_config("drive", tmp_path / "drive"))
    monkeypatch.setenv("RCLONE_CONFIG", str(tmp_path / "rclone.conf"))
    write_program(tmp_path / "claude", 'printf %s "$RUNTALLY_TASK" > task')
    subprocess.run(["sh", "-ec", find_code_blocks("sh", RECORDS_DOC_PATH)[0]], stdin=subprocess.DEVNULL, check=True)
    [hook] = json.loads(Path(".claude/settings.local.json").read_text())["hooks"]["Stop"][0]["hooks"]
    event = json.dumps({"session_id": "s1", "transcript_path": str(home_transcript), "hook_event_name": "Stop"})
    monkeypatch.setenv("RUNTALLY_TASK", Path("task").read_text())
    subprocess.run([hook["command"], *hook["args"]], input=event, text=True, check=True)
    [record_path] = (tmp_path / "drive/runs").iterdir()
    assert json.loads(record_path.read_text())["task"] == "nightly/triage"


@posix_only
def test_cron_recipe_starts_and_records_the_agent(runtally):
    (Path.home() / "app").mkdir()
    [crontab] = find_code_blocks("text", AGENTS_DOC_PATH)
    result = run_crontab(crontab, {"claude": FAKE_CLAUDE_SCRIPT})
    assert (result.exit_code, result.stdout, result.stderr) == (0, "Triage the inbox\n", "")
    assert runtally.run_report(Path.home() / ".local/share/runtally/records").get_breakdown("task") == {
        "nightly/triage": 10
    }


@require_program("rclone")
def test_ephemeral_runner_recipe_leaves_the_cost_at_the_remote(runtally, tmp_path):
    [workflow] = find_code_blocks("yaml", AGENTS_DOC_PATH)
    secrets = {"RCLONE_CONF": format_rclone_config("history", tmp_path / "remote")}
    job = run_workflow(workflow, tmp_path / "runner", secrets, programs={"claude": FAKE_CLAUDE_SCRIPT})
    assert (job.exit_code, job.output) == (0, "Triage the inbox\n")
    report = runtally.run_report(tmp_path / "remote/runtally/records")
    # 1 input, 10 output, 100 written and 1,000 read, at $3, $15, $3.75 and $0.30 a million.
    assert report.get_breakdown("task", "cost.total_usd") == {"nightly/triage": pytest.approx(0.000828)}
