"""Discounts by provider, beside the list cost."""

import pytest

import runtally as library
from scripts.synthetic import build_response, build_run_record, write_jsonl
from scripts.synthetic_bills import build_cost_row, write_bill
from tests.support.cli import write_config


def test_discount_is_a_further_column_only_while_it_is_configured(runtally, logs, store):
    responses = [build_response(name, 1, (100_000, 10_000, 0, 0), session=name) for name in ("api", "bdrk_1", "vrtx_1")]
    write_jsonl(logs / "s.jsonl", responses)
    tokens = {"input": 1_000_000, "output": 0, "cache_creation": 0, "cache_read": 0}
    write_jsonl(logs / "record.json", [build_run_record("summary", model="claude-haiku-4-5", **tokens)])
    write_bill(logs / "cost.csv", [build_cost_row(2, "0.36"), build_cost_row(2, "0.80", "Claude Haiku 4.5")])
    write_config("")
    assert "discounted_cost_usd" not in runtally.run_json("usage", logs)[0]
    assert (
        "discounted"
        not in runtally("report", logs, "--details").stdout.lower() + (store / "reports/report.csv").read_text()
    )
    assert runtally.run_sql("select count(discounted_cost_usd) from requests") == [(0,)]

    for path in logs.iterdir():
        path.unlink()
    write_config('[discounts]\nAnthropic = "20%"\naws = 0.4\nantropic = "5%"')
    expected = {"api": (0.45, 0.36), "bdrk_1": (0.45, 0.27), "vrtx_1": (0.45, 0.45), "summary": (1, 0.8)}
    rows = runtally.run_json("usage", logs, "--by", "session")
    assert {row["session"]: (row["cost_usd"], row["discounted_cost_usd"]) for row in rows} == expected
    assert library.open_store().get_usage(by="session").to_dicts() == rows
    assert "cost_usd,discounted_cost_usd," in runtally("usage", logs, "--format", "csv").stdout
    result = runtally("usage", logs, "--format", "markdown")
    assert "| Cost | Discounted |" in result.stdout
    assert "discounts.antropic applies to no request; the providers are anthropic, aws, google" in result.stderr
    assert runtally.run_sql("select sum(discounted_cost_usd) from request_models") == [(pytest.approx(1.08),)]

    report = runtally.run_report(logs)
    assert (report.get_value("cost.total_usd"), report.get_value("cost.discounted_usd")) == (2.35, 1.88)
    assert report["bills"][0]["differences"] == {"discounts": -0.29} and report["bills"][0]["is_discount_assumed"]
    details = runtally("report", logs, "--details", "--session", "bdrk_1", "--since", "2026-11-02 00:00:01").stdout
    assert "After discounts" in details and ["aws", "40.0%", "$0.45", "$0.27"] in map(str.split, details.splitlines())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[discounts]\nanthropic = 15", "discounts.anthropic: specify a percentage below 100"),
        ('[discounts]\nanthropic = "15"', "discounts.anthropic: specify a percentage below 100"),
        ("[discounts]\nanthropic = -0.1", "discounts.anthropic: specify a percentage below 100"),
        ('[bills.anthropic]\nkeys = ["ci-*"]', "bills.anthropic.keys: specify whole names"),
        ("[bills.aws]", "Invalid enum value 'aws'"),
        ('[[checks.limits]]\nmetric = "cost.discounted_usd"\nmax = 1', "needs [discounts]"),
    ],
)
def test_invalid_setting_is_refused(runtally, text, expected):
    write_config(text)
    assert runtally("usage").has_failed_with(expected)
