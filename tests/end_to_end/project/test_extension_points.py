"""The "Where to add" and "Declared once" tables of docs/architecture.md, tried on a copy of the code."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from scripts.synthetic import build_response, write_jsonl
from tests.support.cli import JsonReport, write_config
from tests.support.paths import PROJECT_ROOT
from tests.support.store_contents import read_page


class CodeCopy:
    def __init__(self, directory):
        for name in ("pipeline", "sql"):
            shutil.copytree(PROJECT_ROOT / name, directory / name)
        self.directory = directory

    def replace_text(self, path, old, new):
        text = (self.directory / path).read_text(encoding="utf-8")
        assert old in text
        (self.directory / path).write_text(text.replace(old, new, 1), encoding="utf-8")

    def run_command(self, *arguments):
        command = [sys.executable, "-c", "from runtally.cli.main import main; main()", *map(str, arguments)]
        environment = os.environ | {"PYTHONPATH": str(self.directory / "pipeline")}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    def run_json(self, *arguments):
        return json.loads(self.run_command(*arguments, "--format", "json").stdout)


@pytest.fixture
def code(tmp_path):
    return CodeCopy(tmp_path / "code")


def test_dimension_with_filter_and_page_control_is_one_edit_and_no_rebuild(code, logs, store):
    tiers = {"standard": 1, "batch": 20}
    write_jsonl(
        logs / "s.jsonl",
        [build_response(tier, 1, {"output_tokens": output, "service_tier": tier}) for tier, output in tiers.items()],
    )
    code.run_command("report", logs)
    entry = 'Dimension("service_tier", "The tier", filter=Filter("Only this tier."), page_order=9),'
    code.replace_text("pipeline/runtally/metrics/dimensions.py", "_REGISTRY = (", f"_REGISTRY = ({entry}")

    assert "rebuilding" not in code.run_command("sql", "select 1").stderr
    assert JsonReport(code.run_json("report", logs)).get_breakdown("service_tier") == tiers
    assert '"service_tier":["batch","standard","unknown"]' in read_page(store / "reports/report.html")
    assert JsonReport(code.run_json("report", logs, "--service-tier", "batch")).output_tokens == 20
    assert code.run_json("sql", "select service_tier from report_scope") == [{"service_tier": "batch"}]
    assert [row["output_tokens"] for row in code.run_json("usage", logs, "--by", "service_tier")] == [20, 1]


def test_finding_is_a_detector_a_rule_and_its_wording(code, logs):
    (code.directory / "pipeline/runtally/analysis/findings/sample.py").write_text("""
from runtally.analysis.findings.finding import Detection

class ManyRuns(Detection, kw_only=True):
    run_count: int

def find_many_runs(context):
    yield ManyRuns(subject="runs", key=(), since=context.today, is_alarm=True, run_count=len(context.runs))
""")
    rule = 'FindingRule("many_runs", Severity.WARNING, sample.find_many_runs),'
    imports = "from runtally.analysis.findings import sample\n"
    code.replace_text("pipeline/runtally/analysis/findings/rules.py", "RULES = (", f"{imports}RULES = ({rule}")
    wording = (
        'describe_detection.register(sample.ManyRuns, lambda runs: Description(f"{runs.run_count} run.", "tasks"))'
    )
    with (code.directory / "pipeline/runtally/report/finding_text.py").open("a", encoding="utf-8") as file:
        file.write(f"\n{imports}{wording}\n")
    write_jsonl(logs / "s.jsonl", [build_response("a", 1)])
    write_config("[checks]\nfindings = ['many_runs']")

    assert code.run_json("report", logs)["checks_fired"] == ["many_runs: 1 run"]
    assert code.run_json("sql", "select kind, text from findings") == [{"kind": "many_runs", "text": "1 run."}]


def test_every_total_of_money_reads_the_spend_mart(runtally, logs, store, sql_directory):
    path = sql_directory / "marts/spend.sql"
    path.write_text(
        f"select * replace (cost_usd + 1000 as cost_usd) from (\n{path.read_text()})\n-- schema: internal\n"
    )
    days = [build_response(str(day), day * 86_400, (0, 100_000, 0, 0), session=f"s{day}") for day in (0, 1)]
    write_jsonl(logs / "s.jsonl", days)
    write_config("[[budgets]]\nmonthly_usd = 100\nrepository = 'shop'")

    report = runtally.run_report(logs)
    assert report.get_value("requests.cost_usd") == report.get_value("sessions.cost_usd") == 2003
    assert [month["spent"]["value"] for month in report["months"]] == [2003, 2003]
    assert [row["cost_usd"] for row in runtally.run_json("usage", logs)] == [1001.5, 1001.5]
    assert runtally.run_json("session", "s0")["session"]["cost_usd"] == 1001.5
    assert "from $1,001.50 to $1,001.50" in runtally("compare", "2026-11-02", "2026-11-03").stdout
    assert '"cost":[1001.5,1001.5]' in read_page(store / "reports/report.html")
