"""Budgets: their periods, their subjects, and when they fire."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from runtally.api import nightly
from runtally.api.request import create_request
from scripts.synthetic import EPOCH, build_response, write_jsonl
from tests.support.cli import write_config
from tests.support.units import DAY


def write_cost(logs, time, usd, repository="shop"):
    """Write one session of one request that costs `usd`, at the UTC `time`."""
    offset, name = (datetime.fromisoformat(f"{time}Z") - EPOCH).total_seconds(), f"{repository}-{time[:13]}"
    counts = (round(usd * 1_000_000), 0, 0, 0)
    response = build_response(
        name, offset, counts, model="claude-haiku-4-5", session=name.encode().hex(), cwd=f"/w/{repository}"
    )
    write_jsonl(logs / f"{offset:.0f}-{repository.encode().hex()}.jsonl", [response])


@pytest.fixture
def run_batch(runtally, logs, store, monkeypatch):
    """Run `nightly` at a UTC time, and return its exit code and its budget findings."""

    def run_batch_at(time):
        now = datetime.fromisoformat(time).replace(tzinfo=UTC)
        monkeypatch.setattr(nightly, "create_request", lambda *a, **k: replace(create_request(*a, **k), now=now))
        exit_code = runtally("nightly", logs).exit_code
        findings = json.loads((store / "reports" / "report.json").read_bytes())["findings"]
        return exit_code, [finding for finding in findings if finding["kind"] == "budget"]

    return run_batch_at


def test_monthly_limits_and_forecast_use_whole_month_under_any_window(runtally, logs):
    write_jsonl(
        logs / "s.jsonl",
        [build_response(str(day), day * DAY, (0, 200_000, 0, 0), session=f"s{day}") for day in range(12)],
    )
    write_config(
        "[[checks.limits]]\nmetric = 'requests.cost_usd'\ndimension = 'month'\nmax = 20\n"
        "[[budgets]]\nmonthly_usd = 50\n[[budgets]]\nrepository = 'shop'\nmonthly_usd = 30"
    )
    report = runtally.run_report(logs, "--since", "2026-11-11", "--until", "2026-11-13")
    assert report.get_value("requests.cost_usd") == 9
    assert report["checks_fired"] == [
        "requests.cost_usd for month 2026-11 is 36, above 20",
        "budget of shop for 2026-11: $36.00, above $30.00",
    ]
    # 17 more days at $3.
    assert [(m["spent"]["value"], m["forecast_usd"]) for m in report["months"]] == [(36, 87)] * 2
    assert {item["subject"]: "is over" in item["text"] for item in report.get_findings("budget")} == {
        "all": False,
        "shop": True,
    }


@pytest.mark.parametrize("next_day", ["2026-12-01", "2026-12-12"])
def test_budget_passed_after_last_batch_of_month_fires_once(logs, run_batch, webhook, next_day):
    write_config(f"[[budgets]]\nmonthly_usd = 50\n[notify]\nurls = ['{webhook.address}']")
    write_cost(logs, "2026-11-29T12:00", 40)
    assert run_batch("2026-11-30T05:30") == (0, [])
    write_cost(logs, "2026-11-30T18:00", 15)
    exit_code, [finding] = run_batch(f"{next_day}T05:30")
    assert (exit_code, finding["is_alarm"], finding["since"], finding["usd"]) == (3, True, "2026-11-30", 5)
    assert finding["text"] == "Spend went over the $50.00 budget for November: $55.00."
    assert run_batch(f"{next_day}T06:30")[0] == 0
    assert str(webhook.messages).count("went over the $50.00 budget") == 1


def test_overrun_that_fired_in_its_month_does_not_fire_in_next(logs, run_batch):
    write_config("[[budgets]]\nmonthly_usd = 50")
    write_cost(logs, "2026-11-28T12:00", 60)
    (first_code, [first]), (second_code, _) = run_batch("2026-11-29T05:30"), run_batch("2026-11-30T05:30")
    exit_code, [finding] = run_batch("2026-12-01T05:30")
    assert (first_code, second_code, exit_code) == (3, 3, 0)
    assert finding["since"] == first["since"] == "2026-11-28"


def test_daily_budget_fires_once_for_each_day_in_local_time_and_for_late_upload(logs, run_batch):
    write_config("timezone = 'Asia/Tokyo'\n[[budgets]]\ndaily_usd = 10")
    for time, usd in {"2026-11-09T03:00": 10, "2026-11-09T16:00": 6, "2026-11-10T14:00": 6}.items():
        write_cost(logs, time, usd)
    exit_code, [finding] = run_batch("2026-11-10T20:30")
    assert (exit_code, finding["since"], finding["usd"]) == (3, "2026-11-10", 2)
    assert run_batch("2026-11-11T20:30")[0] == 0
    write_cost(logs, "2026-11-09T04:00", 1)
    exit_code, findings = run_batch("2026-11-12T20:30")
    assert (exit_code, [finding["since"] for finding in findings if finding["is_alarm"]]) == (3, ["2026-11-09"])


def test_wildcard_gives_each_name_a_budget_unless_it_has_its_own(runtally, logs):
    write_config(
        "[[budgets]]\nrepository = '*'\nmonthly_usd = 10\n[[budgets]]\nrepository = 'API'\nmonthly_usd = 30\n"
        "[[budgets]]\ntask = '*'\nmonthly_usd = 1"
    )
    for repository, usd in {"Shop": 6, "shop": 5, "docs": 9, "api": 20}.items():
        write_cost(logs, "2026-11-10T12:00", usd, repository)
    report = runtally.run_report(logs, "--until", "2026-11-10")
    assert [(month["name"], month["spent"]["value"], month["budget_usd"]) for month in report["months"]] == [
        ("all", 40, None),
        ("Shop", 11, 10),
        ("docs", 9, 10),
        ("API", 20, 30),
    ]
    assert report["checks_fired"] == ["budget of Shop for 2026-11: $11.00, above $10.00"]
    report = runtally.run_report(logs, "--until", "2026-11-10", "--repository", "docs")
    assert [(month["name"], month["budget_usd"]) for month in report["months"]] == [("docs", 10)]


def test_budget_without_limit_is_rejected(runtally, logs):
    write_config("[[budgets]]\nperson = '*'")
    assert runtally("report", logs).has_failed_with("budgets[0]", "monthly_usd or daily_usd")
