"""Each finding's link opens its subject and period, with its runs marked."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine
from playwright.sync_api import expect

from runtally import open_store
from runtally.analysis.findings.rules import RULES
from scripts.synthetic import EPOCH, build_line, build_response, build_run_attempt, build_tool_result, write_jsonl
from tests.end_to_end.alarms.runs import build_task_run, build_task_runs, format_day
from tests.end_to_end.page.helpers import download_csv, get_table, get_total
from tests.support.cli import write_config
from tests.support.markers import requires_samples
from tests.support.paths import EXAMPLE_OPTIONS, SHARED_DIRECTORY
from tests.support.units import DAY, HOUR

CONFIG = """
sources = ["logs", "lakes", "unmounted"]
[checks]
no_new_data_for = "1m"
limits = [{metric = "task_runs.failed", dimension = "task", max = 0}]
"""
# What the tables of a finding's evidence hold, for the kinds whose subject is no name in them.
EXPECTED_TEXTS = {"unpriced": "unlisted-model", "missing_subagents": "launcher", "schema_drift": "drifted"}


def travel_to_day(day):
    return time_machine.travel(EPOCH + timedelta(days=day, hours=5))


def follow_evidence_links(page, report):
    """Open each finding, and yield it with all the rows of its evidence and with those that are marked."""
    page.evaluate("document.querySelectorAll('#findings details').forEach(fold => fold.open = true)")
    links = page.locator("#findings a.evidence").all()
    for finding, link in zip(report["findings"], links, strict=True):
        link.click()
        assert finding["text"] in page.inner_text("dialog")
        rows = [row for table in page.locator("dialog data-table").all() for row in download_csv(table)]
        assert rows, finding
        yield finding, rows, [row for row in rows if row.get("marked_as") not in (None, "", "baseline")]
        page.keyboard.press("Escape")
        expect(link).to_be_focused()


def check_evidence(page, report):
    for finding, rows, marked_rows in follow_evidence_links(page, report):
        text, heading = str(rows), page.inner_text("dialog h2")
        if finding["kind"] == "spend_spike":
            assert finding["since"] in [row.get("day") for row in marked_rows]
        elif finding["kind"] in ("invalid_lines", "unread_input"):
            assert any(Path(row.get("file") or row["path"]).name in finding["text"] for row in rows)
        elif finding["kind"] not in EXPECTED_TEXTS:
            assert finding["subject"] in heading, finding
        marked_ids = {(row.get("run") or row.get("session", "")).partition(" ")[0] for row in marked_rows}
        assert marked_ids >= set(finding["sessions"]) or finding["kind"] in ("schema_drift", "unread_input"), finding
        assert all(id in text for id in finding["sessions"]), finding
    return {finding["kind"] for finding in report["findings"]}


def write_problems(logs):
    """Write the problems that the example lacks."""
    offset = 20 * DAY + HOUR
    records = [
        build_response("a", offset, model="unlisted-model"),
        build_response("b", offset, tools=[("t", "Agent")], session="launcher"),
        build_tool_result("t", offset + 1, session="launcher", toolUseResult={"agentId": "a1"}),
        build_response("c", offset, session="drifted"),
        build_line("side-call", offset + 1, "drifted", usage={"input_tokens": 500}),
    ]
    write_jsonl(logs / "s.jsonl", records)
    runs = [build_task_run("dropped", day, 0.003 * turns, turns) for day, turns in enumerate([20] * 18 + [1] * 3)]
    write_jsonl(logs / "r.jsonl", runs + build_task_runs("stopped", [0.6] * 12))
    write_jsonl(logs / "a.jsonl", [build_run_attempt("broken", offset, outcome="failed", exit_code=2)])
    write_jsonl(Path("laptop/s.jsonl"), [build_response("old", 0, session="old")])
    Path("laptop.toml").write_text("machine = 'laptop'")
    with travel_to_day(1):
        open_store("laptop-store", "laptop.toml").load("laptop")
    shutil.copytree("laptop-store/lake", "lakes/laptop")
    write_config(CONFIG)


def test_link_of_every_kind_of_finding_shows_its_subject_under_any_filter(runtally, logs, store, open_page):
    with travel_to_day(18):
        report = runtally.run_report(*EXAMPLE_OPTIONS)
    kinds = check_evidence(open_page("#repository=notes&to=2026-11-03"), report)
    shutil.rmtree(store)
    write_problems(logs)
    with travel_to_day(20):
        report = runtally.run_report()
    kinds |= check_evidence(open_page("#task=stopped"), report)
    assert kinds == {rule.kind for rule in RULES}
    for finding, rows, _ in follow_evidence_links(open_page(), report):
        assert EXPECTED_TEXTS.get(finding["kind"], "") in str(rows)


@requires_samples
@pytest.mark.parametrize("options", [[], ["--since", "2026-05-01", "--until", "2026-07-31"]])
def test_links_of_the_samples_show_their_subjects(runtally, open_page, options):
    report = runtally.run_report(SHARED_DIRECTORY / "samples", *options)
    assert len(check_evidence(open_page(), report)) >= 3


@pytest.mark.parametrize("options", [[], ["--since", format_day(90)]])
def test_regression_shows_its_start_its_baseline_and_all_its_runs(runtally, logs, open_page, options):
    write_jsonl(logs / "r.jsonl", build_task_runs("sync", [0.3] * 20 + [0.9] * 75))
    with travel_to_day(94):
        [finding] = runtally.run_report(logs, *options).get_findings("regression")
    page = open_page(f"#finding={finding['finding_id'][:8]}")
    [change] = (row for row in download_csv(page.locator("dialog data-table").first) if row["figure"] == "Cost")
    assert change["started"] == f"{format_day(20)} 02:00"
    assert (float(change["baseline_median"]), float(change["median_now"])) == pytest.approx((0.3, 0.9))
    marks = {row["started"][:10]: row["marked_as"] for row in download_csv(get_table(page, "evidence-runs"))}
    assert marks == {format_day(day): "baseline" if day < 20 else "since the change" for day in range(95)}
    page.locator("dialog .baseline").first.click()
    assert "$0.30" in page.inner_text("#session-view")


def test_no_alarm_is_folded_and_each_has_evidence(runtally, logs, open_page):
    runs = [build_task_run(f"task-{index}", 0, outcome="failed") for index in range(40)]
    attempts = [build_run_attempt(f"job-{index}", index, outcome="failed", exit_code=1) for index in range(40)]
    write_jsonl(logs / "r.jsonl", runs)
    write_jsonl(logs / "a.jsonl", attempts)
    with travel_to_day(0):
        alarms = [finding for finding in runtally.run_report(logs)["findings"] if finding["is_alarm"]]
    page = open_page()
    assert page.locator("#findings .alarm:visible").count() == len(alarms) >= 40
    page.locator("#findings .alarm .evidence").last.click()
    assert alarms[-1]["subject"] in page.inner_text("dialog h2") and page.locator("dialog .bars .marked").count() == 1


def test_evidence_leads_to_the_costs_of_its_subject(runtally, logs, open_page):
    runs = build_task_runs("sync", [0.3] * 20 + [0.9] * 5) + build_task_runs("other", [0.6] * 25)
    write_jsonl(logs / "r.jsonl", runs)
    with travel_to_day(24):
        runtally.run_report(logs)
    page = open_page("#task=other&from=2026-11-20")
    page.locator("[data-kind=regression] .evidence").click()
    page.get_by_role("link", name="Filter the costs").click()
    assert page.locator("dialog").count() == 0 and get_total(page) == pytest.approx(20 * 0.3 + 5 * 0.9)
