"""Commands import only what they use, and fork only while they have one thread."""

import ast
import json
import os
import subprocess
import sys

import pytest

from scripts.synthetic import build_prompt, build_response, write_jsonl
from tests.support.paths import PROJECT_ROOT

# Prints the imported engines and the thread count at each fork, in place of exiting.
PROBE = """
import json, os, sys
thread_counts, parent, exit = [], os.getpid(), os._exit
os.register_at_fork(before=lambda: thread_counts.append(len(os.listdir("/proc/self/task"))))

def report_and_exit(code):
    if os.getpid() == parent:
        engines = sorted({"duckdb", "polars", "pyarrow", "apprise", "genai_prices", "pydantic"} & sys.modules.keys())
        print(json.dumps([code, engines, thread_counts]), file=sys.stderr, flush=True)
    exit(code)

os._exit = report_and_exit
from runtally.cli.main import main
main()
"""


def run_probe(*arguments):
    result = subprocess.run([sys.executable, "-c", PROBE, *arguments], capture_output=True, text=True, check=True)
    return json.loads(result.stderr.splitlines()[-1])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--help"], []),
        (["run", "--task", "t", "--", sys.executable, "-c", ""], []),
        (["sql", "select count(*) from requests"], ["duckdb"]),
        (["usage", "--all", "--format", "json"], ["duckdb", "polars"]),
    ],
)
def test_quick_command_imports_only_the_engines_that_it_needs(runtally, logs, arguments, expected):
    runtally.run_report(write_jsonl(logs / "s.jsonl", [build_response("a", 1)]))
    assert run_probe(*arguments)[:2] == [0, expected]


def test_repeated_usage_imports_no_engine(runtally, logs):
    write_jsonl(logs / "s.jsonl", [build_response("a", 1)])
    run_probe("usage", logs)
    assert run_probe("usage", logs)[:2] == [0, []]


def test_load_without_a_new_model_does_not_import_the_price_list(runtally, logs):
    runtally.run_report(write_jsonl(logs / "a.jsonl", [build_response("a", 1)]))
    write_jsonl(logs / "b.jsonl", [build_response("b", 2)])
    assert run_probe("nightly", logs)[:2] == [0, ["duckdb", "polars", "pyarrow"]]


@pytest.mark.skipif(sys.platform != "linux" or os.process_cpu_count() < 2, reason="workers are not forked here")
@pytest.mark.parametrize("command", ["report", "usage", "nightly"])
def test_large_load_forks_its_worker_from_a_single_thread(runtally, logs, command):
    runtally.run_report(write_jsonl(logs / "first.jsonl", [build_response("a", 1)]))
    write_jsonl(logs / "large.jsonl", [build_prompt(1, "x" * 10_000)] * 2000)
    exit_code, _, thread_counts = run_probe(command, logs)
    assert (exit_code, thread_counts) == (0, [1])


def test_every_import_is_at_module_level():
    for path in PROJECT_ROOT.glob("pipeline/**/*.py"):
        tree = ast.parse(path.read_bytes())
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        assert all(node in tree.body for node in imports), path
