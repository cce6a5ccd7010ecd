"""Run a recipe of the docs as written, in the environment that cron, systemd or GitHub Actions gives it.

Nothing is inherited from the test's environment. `programs` maps a command name to the text of a fake executable.
"""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.support.cli import CommandResult
from tests.support.paths import EXECUTABLE

CURRENT_ACTIONS = {
    "actions/checkout@v7",
    "actions/setup-node@v7",
    "actions/setup-python@v7",
    "actions/upload-artifact@v7",
}
_SYSTEM_PATH = "/usr/bin:/bin"
_AGENTS = ("claude", "codex")
_SHELL_OPTIONS = {None: ["-e"], "bash": ["-e", "-o", "pipefail"]}  # By a step's `shell` key.


def run_crontab(crontab, programs=None):
    """Run the one job of `crontab`. runtally and `programs` are installed in ~/.local/bin."""
    environment = _prepare_home(programs) | {"SHELL": "/bin/sh"}
    *assignments, job = (line.strip() for line in crontab.splitlines() if line.strip()[:1] not in ("", "#"))
    for name, _, value in (line.partition("=") for line in assignments):
        environment[name.strip()] = value.strip().strip("'\"")  # cron expands neither variables nor `~` here.
    command = job.split(maxsplit=1 if job.startswith("@") else 5)[-1]
    command = re.split(r"(?<!\\)%", command)[0].replace(r"\%", "%")  # An unescaped % ends the command.
    return _run_process([environment["SHELL"], "-c", command], Path.home(), environment)


def run_systemd_service(unit, programs=None):
    """Run the `ExecStart` of the user service `unit`, which has no shell."""
    [command] = re.findall(r"^ExecStart=(.*)", unit, re.MULTILINE)
    arguments = [argument.replace("%h", str(Path.home())) for argument in shlex.split(command)]
    return _run_process(arguments, Path.home(), _prepare_home(programs))


@dataclass
class JobResult:
    workspace: Path
    steps: list[CommandResult] = field(default_factory=list)  # Of the `run` steps that were not skipped.
    summary: str = ""
    artifacts: list[str] = field(default_factory=list)  # Paths relative to `workspace`.

    @property
    def exit_code(self):
        """The exit code of the first step that failed, or 0."""
        return next((step.exit_code for step in self.steps if step.exit_code), 0)

    @property
    def output(self):
        return "".join(step.stdout + step.stderr for step in self.steps)


def run_workflow(workflow, directory, secrets=None, variables=None, programs=None):
    """Run the one job of the YAML text `workflow` on a new runner in `directory`, which is emptied first.

    `sudo` and `npm` do nothing, and `pip` installs runtally. A `uses` step must be one of CURRENT_ACTIONS.
    """
    document = yaml.safe_load(workflow)
    [job] = document["jobs"].values()
    shutil.rmtree(directory, ignore_errors=True)
    home, workspace, temporary, binaries = (directory / name for name in ("home", "workspace", "temp", "bin"))
    for path in (home, workspace, temporary):
        path.mkdir(parents=True)
    installers = dict.fromkeys(("sudo", "npm"), "#!/bin/sh\n")
    installers["pip"] = f"#!/bin/sh\nln -sf {shlex.join([EXECUTABLE, str(binaries)])}\n"
    _install_programs(binaries, installers | (programs or {}))
    (summary := temporary / "summary").touch()
    runner_environment = {
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_STEP_SUMMARY": str(summary),
        "GITHUB_WORKSPACE": str(workspace),
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "PATH": f"{binaries}:{_SYSTEM_PATH}",
        "RUNNER_TEMP": str(temporary),
        "TMPDIR": str(temporary),
    }
    result, outcomes = JobResult(workspace), SimpleNamespace()
    context = {
        "github": SimpleNamespace(workspace=workspace),
        "runner": SimpleNamespace(temp=temporary),
        "secrets": _Settings(secrets or {}),
        "vars": _Settings(variables or {}),
        "steps": outcomes,
        "always": lambda: True,
        "cancelled": lambda: False,
        "failure": lambda: result.exit_code != 0,
        "success": lambda: result.exit_code == 0,
        "hashFiles": lambda pattern: "hash" if any(map(Path.is_file, workspace.glob(pattern))) else "",
    }
    for step in job["steps"]:
        assert "run" in step or step["uses"] in CURRENT_ACTIONS, step["uses"]
        if not _evaluate_condition(step.get("if", "success()"), context):
            outcome = "skipped"
        elif "run" in step:
            assignments = document.get("env", {}) | job.get("env", {}) | step.get("env", {})
            environment = runner_environment | {name: _expand(value, context) for name, value in assignments.items()}
            arguments = ["bash", *_SHELL_OPTIONS[step.get("shell")], "-c", _expand(step["run"], context)]
            result.steps.append(_run_process(arguments, workspace, environment))
            outcome = "failure" if result.steps[-1].exit_code else "success"
        else:
            outcome = "success"
            if step["uses"].startswith("actions/upload-artifact@") and (workspace / step["with"]["path"]).exists():
                result.artifacts.append(step["with"]["path"])
        setattr(outcomes, step.get("id", "_"), SimpleNamespace(outcome=outcome))
    result.summary = summary.read_text(encoding="utf-8")
    return result


def format_rclone_config(name, directory):
    """Return an rclone config whose remote `name` is the local `directory`."""
    return f"[{name}]\ntype = alias\nremote = {directory}\n"


class _Settings(dict):
    """The `secrets` or `vars` context, in which a name that is not set is empty."""

    def __getattr__(self, name):
        return self.get(name, "")


def _evaluate_expression(expression, context):
    for operator, replacement in ((r"&&", " and "), (r"\|\|", " or "), (r"!(?!=)", " not ")):
        expression = re.sub(operator, replacement, expression)
    return eval(expression.strip(), {"__builtins__": {}}, context)


def _evaluate_condition(condition, context):
    expression = condition.removeprefix("${{").removesuffix("}}")
    has_status_function = re.search(r"\b(always|cancelled|failure|success)\(", expression)
    return (has_status_function or context["success"]()) and _evaluate_expression(expression, context)


def _expand(value, context):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: str(_evaluate_expression(match[1], context)), str(value))


def _prepare_home(programs):
    """Install runtally and `programs` as pipx would, and return the environment of a scheduler's job."""
    launcher = f'#!/bin/sh\nexec {shlex.quote(EXECUTABLE)} "$@"\n'
    _install_programs(Path.home() / ".local/bin", {"runtally": launcher} | (programs or {}))
    return {
        "HOME": str(Path.home()),
        "LOGNAME": "ada",
        "PATH": _SYSTEM_PATH,
    }


def _install_programs(directory, programs):
    if any(shutil.which(agent, path=_SYSTEM_PATH) for agent in _AGENTS):
        pytest.skip(f"a recipe could start the real agent in {_SYSTEM_PATH}")
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in programs.items():
        (directory / name).write_text(text, encoding="utf-8")
        (directory / name).chmod(0o755)
    if (rclone := shutil.which("rclone")) and not os.path.lexists(directory / "rclone"):
        (directory / "rclone").symlink_to(rclone)


def _run_process(arguments, working_directory, environment):
    process = subprocess.run(
        arguments,
        cwd=working_directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        start_new_session=True,  # No controlling terminal.
    )
    return CommandResult(process.returncode, process.stdout, process.stderr)
