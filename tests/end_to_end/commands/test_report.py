"""`runtally report`: summary, breakdowns and output formats."""

import csv
import io
from collections import Counter

import polars as pl
import pytest

from scripts.synthetic import build_response, build_tool_result, write_jsonl
from tests.support.paths import EXAMPLE_OPTIONS
from tests.support.units import DAY


def test_every_breakdown_sums_to_total(runtally):
    report = runtally.run_report(*EXAMPLE_OPTIONS)
    sums, samples = Counter(), Counter()
    for row in report["metrics"]:
        assert row["denominator"] == row["sample"] - row["missing"]
        if row["kind"] == "total":
            sums[row["metric"], row["dimension"]] += row["value"] or 0
            samples[row["metric"], row["dimension"]] += row["sample"]
    for metric, dimension in sums:
        assert sums[metric, dimension] == pytest.approx(sums[metric, "all"]), (metric, dimension)
        assert samples[metric, dimension] == samples[metric, "all"], (metric, dimension)
    expected_dimensions = (
        "day week month model project repository branch person agent version entrypoint tool mcp_server subagent_type"
        " stage agent_type"
    )
    assert {dimension for _, dimension in sums} >= {
        *expected_dimensions.split(),
        "outcome",
        "error_type",
        "task",
        "surface",
        "machine",
    }


def test_example_summary_is_complete_within_40_lines(runtally):
    result = runtally("report", *EXAMPLE_OPTIONS)
    assert len(result.stdout.splitlines()) <= 40
    for expected_text in (
        "Latest day",
        "failed 2 runs in a row",
        "Largest savings",
        "that you can turn off",
        "short by an estimated",
        "report.html",
    ):
        assert expected_text in " ".join(result.stdout.split())
    report = runtally.run_report(*EXAMPLE_OPTIONS)
    kinds = {finding["kind"] for finding in report["findings"]}
    assert kinds >= {"failed_run", "runaway_run", "budget", "regression", "not_captured", "cold_start"}
    kinds = {saving["kind"] for saving in report["savings"]}
    assert kinds >= {"long_context", "cache_lifetime", "oversized_results", "cheaper_model"}
    assert "naive" not in result.stdout and "genai-prices" not in result.stdout
    assert len(runtally("report", *EXAMPLE_OPTIONS, "--format", "markdown").stdout.splitlines()) < 150
    assert {kind for (kind,) in runtally.run_sql("select kind from files")} == {
        "transcript",
        "subagent_meta",
        "export",
        "stream",
        "run_record",
        "attempt",
        "codex_rollout",
    }
    spikes = runtally.run_report(*EXAMPLE_OPTIONS, "--since", "2026-11-09").get_findings("spend_spike")
    assert [spike["subject"] for spike in spikes] == ["2026-11-16", "2026-11-10"]
    assert "Costliest sessions" in runtally("report", *EXAMPLE_OPTIONS, "--details").stdout


def test_all_output_formats_have_same_values(runtally, logs, store):
    write_jsonl(logs / "s.jsonl", [build_response("a", 1), build_response("b", DAY)])
    rows = runtally.run_report(logs)["metrics"]
    assert pl.read_parquet(store / "reports/report.parquet").to_dicts() == rows
    assert runtally.run_sql("select count(*) from kpis") == [(len(rows),)]
    csv_rows = list(csv.DictReader(io.StringIO(runtally("report", logs, "--format", "csv").stdout)))
    assert [float(row["value"]) if row["value"] else None for row in csv_rows] == [row["value"] for row in rows]
    assert runtally("report", logs, "--format", "markdown").stdout == (store / "reports/report.md").read_text()
    assert {row["dimension"] for row in runtally.run_report(logs, "--by", "Day")["metrics"]} == {"all", "day"}
    for format in ("text", "markdown"):
        assert "2026-11-03 " in runtally("report", logs, "--by", "day", "--format", format).stdout.split("Day")[1]


def test_tool_duration_median_and_p95(runtally, logs):
    calls = [(f"t{n}", "Bash") for n in range(5)]
    write_jsonl(
        logs / "s.jsonl",
        [
            build_response("a", 0, tools=calls),
            *(build_tool_result(f"t{n}", offset) for n, offset in enumerate((1, 2, 3, 4, 24))),
        ],
    )
    report = runtally.run_report(logs)
    assert report.get_value("tool_calls.duration_ms_median", "tool", "Bash") == 3000
    assert report.get_value("tool_calls.duration_ms_p95") == pytest.approx(20_000)


def test_printed_breakdown_ends_with_the_totals(runtally, logs):
    responses = [build_response(name, 1, (0, 100_000, 0, 0), session=name, cwd=f"/work/{name}") for name in "ab"]
    text = runtally("report", write_jsonl(logs / "s.jsonl", responses), "--by", "repository").stdout
    assert "Totals\nCost $3.00, Tokens 200.0k, Requests 2, Sessions 2." in text
