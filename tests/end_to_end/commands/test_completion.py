"""Shell completion of dimensions, names and session ids."""

import os
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from runtally.metrics.dimensions import FILTERS
from runtally.store.layout import StoreLayout
from scripts.synthetic import build_response, build_run_record, write_jsonl
from tests.support.cli import run_subprocess, write_config
from tests.support.paths import EXAMPLE_OPTIONS, EXECUTABLE

TASKS = ['a b\'s "c"', "b$(touch x)`touch x`", "c\\$(touch x) * !!", "d:e=f", "e@example.com", "fé"]
# What is typed before Tab, and the last argument that the shell must then pass.
TYPED_TEXTS = {
    **{f"--task {task[0]}": task for task in TASKS},
    "--task a\\ ": TASKS[0],
    "--task d:": TASKS[3],
    "--task 'd": TASKS[3],
    "--task e@": TASKS[4],
    "--task e@e": TASKS[4],
    "--task=f": f"--task={TASKS[5]}",
    "--by day,mod": "day,model",
    "--data=$RUNTALLY_DATA --agent c": "claude_code",
    "--timez": "--timezone",
}
SHELL_COMMANDS = {"bash": ["bash", "--norc", "-i"], "zsh": ["zsh", "-f", "-i"]}


@pytest.fixture
def store_with_tasks(runtally, logs):
    records = [build_run_record(f"s{index}", task=task) for index, task in enumerate(TASKS)]
    for record in records:
        write_jsonl(logs / f"{record['session_id']}.json", [record])
    runtally.run_json("usage", logs)


def read_until(descriptor, marker):
    output = b""
    while marker not in output:
        assert select.select([descriptor], [], [], 60)[0], output
        output += os.read(descriptor, 4096)


def test_dimensions_complete_after_comma_without_repeats(complete_words):
    assert complete_words("usage", "--by", "model,m") == ["model,month", "model,machine"]


def test_filters_complete_the_names_of_the_example(runtally, complete_words):
    runtally.run_json("usage", *EXAMPLE_OPTIONS)
    for name in FILTERS.keys() - {"person", "team", "branch"}:
        rows = runtally.run_json("usage", *EXAMPLE_OPTIONS, "--by", name)
        expected = {row[name] for row in rows} - {"unknown"}
        assert expected and expected <= set(complete_words("report", f"--{name}", "")), name
    assert complete_words("compare", "agent", ":", "co") == ["codex"]


def test_names_and_sessions_complete_from_the_given_store(runtally, complete_words, logs, tmp_path):
    write_config('[teams]\nplatform = ["Ada L"]\n[[attribution]]\nsource = "logs"\nperson = "Ada L"\n')
    write_jsonl(logs / "s.jsonl", [build_response("a", 1), build_response("b", 2, session="t1", gitBranch="fix")])
    runtally.run_json("usage", logs, "--data", tmp_path / "other")
    assert complete_words("usage", "--person", "") == []
    assert complete_words("usage", "--data", "other", "--person", "") == ["Ada\\ L"]
    assert complete_words("usage", "--data", "other", "--team", "") == ["platform"]
    assert complete_words("usage", "--data", "other", "--branch", "f") == ["fix"]
    assert complete_words("session", "--data", "other", "") == ["last", "s1", "t1"]
    assert complete_words("forget", "--data", "other", "--session", "t") == ["t1"]


def test_completion_without_readable_database_is_silent_and_creates_nothing(complete_words, store):
    assert complete_words("report", "--task", "") == [] and not store.exists()
    store.mkdir()
    (store / "runtally.duckdb").write_text("not a database")
    assert complete_words("report", "--task", "") == [] and os.listdir(store) == ["runtally.duckdb"]


def test_completion_ignores_the_lock_and_changes_no_file(store_with_tasks, complete_words, store):
    with StoreLayout(store).acquire_lock():
        modification_times = {path: path.stat().st_mtime_ns for path in store.rglob("*")}
        assert complete_words("report", "--task", "f") == ["fé"]
        assert {path: path.stat().st_mtime_ns for path in store.rglob("*")} == modification_times


def test_powershell_gets_only_names_that_need_no_quotes(store_with_tasks):
    variables = {"_RUNTALLY_COMPLETE": "complete_powershell", "_TYPER_COMPLETE_ARGS": "runtally usage --task"}
    assert run_subprocess(env=os.environ | variables).stdout.split() == ["fé:::"]


def test_fish_falls_back_to_files_for_a_path():
    variables = {"_RUNTALLY_COMPLETE": "complete_fish", "_TYPER_COMPLETE_FISH_ACTION": "is-args"}
    assert run_subprocess(env=os.environ | variables | {"_TYPER_COMPLETE_ARGS": "runtally report "}).exit_code == 1


@pytest.mark.skipif(os.name != "posix", reason="requires a pseudo-terminal")
@pytest.mark.parametrize("shell", SHELL_COMMANDS)
def test_interactive_shell_passes_completed_names_as_text(store_with_tasks, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    script = run_subprocess(env=os.environ | {"_RUNTALLY_COMPLETE": f"source_{shell}"}).stdout
    # The function records the last argument. Completion runs the executable, through `env`.
    Path("setup").write_text(
        ("autoload -U compinit; compinit -u -D\n" if shell == "zsh" else "")
        + script
        + """\nruntally() { printf '%s\\n' "${@: -1}" >> arguments; echo "command"-done; }\n"""
    )
    variables = {"PATH": f"{Path(EXECUTABLE).parent}:{os.environ['PATH']}", "TERM": "xterm", "LC_ALL": "C.UTF-8"}
    controller, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(
        SHELL_COMMANDS[shell], env=os.environ | variables, start_new_session=True, **streams
    ) as process:
        try:
            os.write(controller, b"source ./setup; echo setup'-'done\n")
            read_until(controller, b"setup-done")
            for text in TYPED_TEXTS:
                os.write(controller, f"runtally usage {text}\t\n".encode())
                read_until(controller, b"command-done")
        finally:
            process.kill()
            os.close(controller)
            os.close(terminal)
    assert Path("arguments").read_text(encoding="utf-8").splitlines() == list(TYPED_TEXTS.values())
    assert not Path("x").exists()
