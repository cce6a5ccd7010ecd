"""Public sample files, against independently computed results."""

import json
import os
import subprocess

import pytest

from tests.support.markers import requires_samples
from tests.support.paths import EXECUTABLE, SHARED_DIRECTORY

pytestmark = requires_samples


@pytest.mark.parametrize(
    "pattern",
    [
        "cases/*",
        "case-sets/*shapes/*",
        "case-sets/a[gn]*/*",
        "case-sets/advice/limit-windows",
        "case-sets/advice/compaction",
        "case-sets/advice/given-and-never-used",
        "samples/transcripts",
        "samples/agents/*/",
        "samples/pi",
        "case-sets/organisation/console-bill",
        "case-sets/organisation/telemetry-*",
    ],
)
def test_counts_match_reference_cases_and_real_logs(pattern):
    command = [SHARED_DIRECTORY / "tools/check-counts", "--cost", *SHARED_DIRECTORY.glob(pattern)]
    assert command[2:]
    result = subprocess.run(command, env=os.environ | {"RUNTALLY": EXECUTABLE}, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_delivery_report_matches_expected_json(runtally, monkeypatch):
    monkeypatch.chdir(SHARED_DIRECTORY / "samples/delivery")
    actual = runtally.run_json(
        "delivery", *(f"exports/s{n}.jsonl" for n in (1, 2, 3, 4)), "--supplied", "supplied.json"
    )
    with open("expected.json") as file:
        expected = json.load(file)
    assert "prompt" in actual["inputs"]["invalidRecords"][0]["reason"]
    for report in (actual, expected):
        del report["generatedAt"], report["inputs"]["invalidRecords"][0]["reason"]
        for metric in report["metrics"]:
            del metric["label"]
    assert json.dumps(actual) == json.dumps(expected)  # As text, to compare key order and `1` with `1.0`.


def test_report_has_51_delivery_metrics_and_expected_export_findings(runtally):
    directory = SHARED_DIRECTORY / "samples/delivery"
    report = runtally.run_report(directory, "--supplied", directory / "supplied.json")
    for metric in json.loads((directory / "expected.json").read_text())["metrics"]:
        metric["denominator"] = metric["denominator"]["count"]
        names = metric.keys() - {"id", "label"}
        assert {name: report.get_row(metric["id"])[name] for name in names} == {name: metric[name] for name in names}
    assert [finding["line"] for finding in report["export_findings"]] == [9, 10, 12, 13, 13, 15, 16]


def test_real_stream_totals_match_expected_values(runtally):
    report = runtally.run_report(SHARED_DIRECTORY / "samples/streams")
    names = "input_tokens output_tokens cache_read_input_tokens cache_creation_input_tokens turns tool_uses"
    assert [report.get_value(f"attempts.all.{name}") for name in names.split()] == [1132, 1354, 113427, 33586, 5, 4]
