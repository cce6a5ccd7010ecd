"""`runtally compare`: its sides, its verdict and its gate."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from runtally.api.request import create_request
from runtally.cli import app
from runtally.metrics.dimensions import DIMENSIONS
from scripts.synthetic import (
    EPOCH,
    build_response,
    build_run_attempt,
    build_run_record,
    build_tool_result,
    write_jsonl,
)
from tests.support.docs import find_code_blocks
from tests.support.markers import posix_only, require_program
from tests.support.paths import EXAMPLE_OPTIONS, EXECUTABLE, PROJECT_ROOT
from tests.support.units import DAY, HOUR

# The prompt file holds the number of output tokens.
FAKE_AGENT = f"""#!{sys.executable}
import os, pathlib, subprocess, sys
sys.path.insert(0, {str(PROJECT_ROOT)!r})
from scripts.synthetic import build_response, write_jsonl
session, prompt = (sys.argv[sys.argv.index(option) + 1] for option in ("--session-id", "-p"))
branch = subprocess.check_output(["git", "branch", "--show-current"], text=True).strip()
response = build_response(session, 0, (0, int(prompt), 0, 0), session=session, gitBranch=branch)
write_jsonl(pathlib.Path(os.environ["CLAUDE_CONFIG_DIR"], "projects", "shop", session + ".jsonl"), [response])
"""


def build_run(name, offset, usd, **overrides):
    """Return a session of one request that costs `usd`."""
    fields = {"model": "claude-haiku-4-5", "session": name} | overrides
    return build_response(name, offset, (0, round(usd * 200_000), 0, 0), **fields)


def build_branch(branch, costs, **overrides):
    return [build_run(f"{branch}-{n}", n * DAY, usd, gitBranch=branch, **overrides) for n, usd in enumerate(costs)]


def run_gate(runtally, *sides):
    result = runtally("compare", *sides, "--max-increase", "20%", "--format", "json")
    return result.exit_code, json.loads(result.stdout)["gate"]["status"]


@pytest.mark.parametrize("hours", [[2], [22], range(24)], ids=["early", "late", "hourly"])
def test_flat_spend_shows_no_change_whatever_the_length_of_the_periods(runtally, logs, monkeypatch, hours):
    now = datetime(2026, 12, 6, 12, tzinfo=UTC)
    monkeypatch.setattr(app, "create_request", lambda *a, **k: replace(create_request(*a, **k), now=now))
    offsets = [day * DAY + hour * HOUR for day in range(35) for hour in hours]  # From 2 November.
    runs = [build_run(f"s{offset}", offset, 0.5) for offset in offsets if offset < (now - EPOCH).total_seconds()]
    runtally("usage", write_jsonl(logs / "s.jsonl", runs))
    periods = [("last month", "this month"), ("14d..7d", "7d"), ("week:2026-W46", "this week")]
    for sides in periods + [("yesterday", "today")] * (hours != [22]):
        result = runtally.run_json("compare", *sides)
        assert (result["daily_change_ratio"], result["monthly_change_usd"], result["per_run"]["change_ratio"]) == (
            0,
        ) * 3
    text = runtally("compare", *periods[0]).stdout
    assert "(+0%), within noise" in text and "The periods cover 29 and 5.5 days" in text and "-8" not in text


def test_periods_give_change_per_day_in_dollars_a_month(runtally, logs):
    costs = dict.fromkeys(range(7), 2) | dict.fromkeys(range(7, 13), 3.5)  # Nothing on the last day.
    runtally("usage", write_jsonl(logs / "s.jsonl", [build_run(f"s{n}", n * DAY, usd) for n, usd in costs.items()]))
    result = runtally.run_json("compare", "2026-11-02..2026-11-08", "2026-11-09..2026-11-15")
    assert (result["daily_change_ratio"], result["per_run"]["change_ratio"]) == (0.5, 0.75)
    assert result["monthly_change_usd"] == pytest.approx(365.25 / 12)
    assert sum(cause["usd"] for cause in result["cost_change"]) == pytest.approx(21 - 14)


def test_gate_on_branches(runtally, logs):
    branches = {"main": [1, 1.02, 0.98], "small": [1.1, 1.08, 1.12], "large": [1.5, 1.47, 1.53], "few": [1, 1]}
    runs = [run for branch, costs in branches.items() for run in build_branch(branch, costs)]
    for branch, total_usd in {"side-calls": 1.05, "unlogged": 2}.items():  # The agent's own total exceeds the log's.
        runs += build_branch(branch, [1, 1, 1])
        runs += [{"type": "cost-state", "sessionId": f"{branch}-{n}", "totalCostUSD": total_usd} for n in range(3)]
    runs += build_branch("noisy", [0.1, 1, 4])
    runs += build_branch("unfinished", [1, 1, 1], stop_reason=None)
    runs += [*build_branch("unpriced", [1, 1, 1]), build_run("x", 0, 9, gitBranch="unpriced", model="acme-1")]
    runtally("usage", write_jsonl(logs / "s.jsonl", runs))
    assert {
        branch: run_gate(runtally, "branch:main", f"branch:{branch}")
        for branch in ("small", "large", "few", "noisy", "unfinished", "unpriced", "side-calls", "unlogged")
    } == {
        "small": (0, "passed"),
        "large": (3, "exceeded"),
        "side-calls": (0, "passed"),
        "unlogged": (1, "incomplete_costs"),
        "few": (1, "too_few_runs"),
        "noisy": (1, "too_noisy"),
        "unfinished": (1, "incomplete_costs"),
        "unpriced": (1, "incomplete_costs"),
    }
    result = runtally.run_json("compare", "branch:main", "git_branch:LARGE")
    assert (result["daily_change_ratio"], result["per_run"]["direction"]) == (None, "higher")
    assert result["monthly_change_usd"] == pytest.approx(0.5 * 365.25 / 12)  # One run a day.
    for arguments, expected in [
        (["branch:mian"], "no data for branch:mian; it has few, large, main"),
        (["brunch:large"], "unknown dimension 'brunch'"),
        (["large"], "such as branch:main"),
        (["branch:"], "specify a name"),
        (["branch:large", "--branch", "main"], "remove --branch"),
        (["branch:large", "--max-increase", "0.2"], "such as 20%"),
    ]:
        assert runtally("compare", "branch:main", *arguments).has_failed_with(expected)


def test_gate_on_records_alone_counts_retries_and_distrusts_failed_runs(runtally, logs):
    def build_attempt(task, offset, usd, **overrides):
        usage = {"usage_source": "result", "output_tokens": 1, "cost_usd": usd}
        return build_run_attempt(task, offset, f"s{offset}", usage=usage, **overrides)

    failure = {"outcome": "failed", "exit_code": 1}
    records = []
    for n in range(3):
        for task, tokens in {"old": 100_000, "same": 101_000, "new": 150_000}.items():  # $1.50 for 100,000.
            records.append(build_run_record(f"{task}{n}", n, (0, tokens, 0, 0), task=task))
        records += [build_attempt("exact", n, 1.5), build_attempt("broken", 10 + n, 0.01, **failure)]
        records.append(build_attempt("retried", 20 + n, 1.5, run_id=f"r{n}", **failure))
        records.append(build_attempt("retried", 100 + n, 1.5, run_id=f"r{n}", retry_index=1))
    for index, record in enumerate(records):
        write_jsonl(logs / f"{index}.json", [record])
    runtally("usage", logs)
    assert run_gate(runtally, "task:old", "task:same") == (0, "passed")
    assert run_gate(runtally, "task:old", "task:new") == (3, "exceeded")
    assert run_gate(runtally, "task:exact", "task:same") == (1, "incomplete_costs")  # Priced at the lowest rates.
    assert run_gate(runtally, "task:exact", "task:broken") == (1, "incomplete_costs")
    assert run_gate(runtally, "stage:exact", "stage:retried") == (3, "exceeded")


def test_value_that_describes_part_of_a_run(runtally, logs):
    def build_session(name, tool, usd):
        call = build_run(name, 0, usd, tools=[(f"t{name}", tool)], stop_reason="tool_use")
        other_model_call = build_response(f"{name}-2", 5, (100_000, 0, 0, 0), session=name, model="claude-opus-4-8")
        last_call = build_run(f"{name}-3", 9, usd, session=name)
        return [call, build_tool_result(f"t{name}", 1, session=name), other_model_call, last_call]

    runtally("usage", write_jsonl(logs / "s.jsonl", [*build_session("a", "Bash", 1), *build_session("b", "Read", 3)]))
    for sides, expected in {
        ("tool:Bash", "tool:Read"): ("containing_runs", 2.5, 6.5),
        ("model:claude-haiku-4-5", "model:claude-opus-4-8"): ("session_shares", 4, 0.5),
    }.items():
        result = runtally.run_json("compare", *sides)
        assert (result["run_basis"], result["per_run"]["before_usd"], result["per_run"]["after_usd"]) == pytest.approx(
            expected
        )


def test_every_dimension_of_the_example_can_be_a_side(runtally):
    rows = runtally.run_report(*EXAMPLE_OPTIONS, "--by", ",".join(DIMENSIONS))["metrics"]
    segments = {row["dimension"]: row["segment"] for row in rows if row["segment"] != "unknown"}
    assert {"week", "session", "tool", "stage", "error_type", "context_size"} <= segments.keys()
    for dimension in segments.keys() - {"all"}:
        assert runtally.run_json("compare", "2026-11-03..", f"{dimension}:{segments[dimension]}")["metrics"]


@posix_only
@require_program("git")
def test_documented_pull_request_gate(tmp_path, monkeypatch):
    [script] = [block for block in find_code_blocks("sh", PROJECT_ROOT / "docs/compare.md") if "git switch" in block]
    (binaries := tmp_path / "bin").mkdir()
    (binaries / "claude").write_text(FAKE_AGENT)
    (binaries / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(binaries), str(Path(EXECUTABLE).parent), os.environ["PATH"]]))
    commit = "git add prompt.md; git -c user.name=Ada -c user.email=ada@example.com commit -qm prompt"
    setup = f"git init -qb main; echo 1000 >prompt.md; {commit}; git switch -qc longer; echo 1500 >prompt.md; {commit}"
    subprocess.run(["sh", "-ec", setup], check=True)
    result = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 3 and "at least +50.0%" in result.stderr, result.stderr
