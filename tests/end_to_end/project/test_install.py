"""Installation from a wheel, and the Makefile targets."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

from scripts.synthetic import build_response, write_jsonl
from tests.support.cli import ORIGINAL_ENVIRONMENT, JsonReport, run_subprocess
from tests.support.paths import PROJECT_ROOT


def test_wheel_runs_outside_checkout(logs, tmp_path):
    pip_command = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--target",
        tmp_path / "site",
        PROJECT_ROOT,
    ]
    subprocess.run(pip_command, env=ORIGINAL_ENVIRONMENT, check=True)
    write_jsonl(logs / "s.jsonl", [build_response("a", 1)])
    # `-S` skips `site`, so the editable install of the checkout is not importable.
    libraries = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    command = [sys.executable, "-S", tmp_path / "site/bin/runtally", "report", logs, "--format", "json"]
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": libraries}, capture_output=True, check=True)
    assert JsonReport(json.loads(result.stdout)).output_tokens == 10
    assert (tmp_path / "site/runtally/sql/macros.sql").exists()


def test_make_report_reads_example_or_input_directory(tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(PROJECT_ROOT / "data/example", clone / "data/example")
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(PROJECT_ROOT / name, clone)
    (clone / ".venv").mkdir()
    (clone / ".venv/bin").symlink_to(sysconfig.get_path("scripts"))
    (clone / ".venv/runtime").touch()

    def run_make(*arguments):
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "ARGS", "INPUT"))
        }
        return subprocess.run(
            ["make", "-s", *arguments], cwd=clone, env=environment, capture_output=True, text=True, check=True
        )

    assert "bundled example" in run_make("report").stderr and not (clone / "data/lake").exists()
    assert "832" in run_make("sql", "QUERY=select count(*) from requests").stdout
    directory = write_jsonl(tmp_path / "it's my `logs`/s.jsonl", [build_response("a", 1)]).parent
    assert "ok: read 1 new line" in run_make("nightly", f"INPUT={directory}").stdout
    assert run_make("sql", "QUERY=select 'n' || count(*) from requests").stdout.split()[-1] == "n1"
    assert (clone / "data/runtally.duckdb").is_file() and (clone / "data/reports/report.html").is_file()
    shutil.rmtree(clone)
    shutil.rmtree(directory)
    assert JsonReport(json.loads(run_subprocess("report", "--all", "--format", "json").stdout)).output_tokens == 10
