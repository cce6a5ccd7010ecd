"""The views of sessions, runs and tasks."""

import pytest
from playwright.sync_api import expect

from scripts.synthetic import build_response, write_jsonl
from tests.end_to_end.page.helpers import download_csv, get_table, read_column, sort_table
from tests.end_to_end.page.large_input import REPOSITORIES, TASK_RUN_COUNT, TOOL_COUNT, list_sessions
from tests.support.paths import EXAMPLE_OPTIONS


def test_every_listed_session_has_its_cost_by_cause_model_and_tool(large_report, open_page):
    page = open_page("#rows.sessions=300")
    for index in (0, 23, 150, 298):
        session = list_sessions()[index]
        page.locator("#sessions").get_by_role("link", name=session.id).click()
        causes, models, tools = (download_csv(table) for table in page.locator("dialog data-table").all()[:3])
        costs = {row["cause"]: float(row["cost_usd"]) for row in causes}
        assert (costs["Output"], sum(costs.values())) == pytest.approx((session.usd * 15 / 18, session.usd), abs=1e-5)
        assert [(row["model"], row["requests"]) for row in models] == [("claude-sonnet-4-6", "2")]
        assert [(row["tool"], row["calls"]) for row in tools] == [(f"tool_{index % TOOL_COUNT}", "1")]
        page.keyboard.press("Escape")
        expect(page.locator("dialog")).to_have_count(0)
    assert "have no price" in open_page("#session=s049").inner_text("dialog")


def test_costliest_session_of_each_repository_has_a_timeline(runtally, logs, open_page):
    records = [
        build_response(f"{name}{size}{step}", step, (size * step, 1, 0, 0), session=f"{name}-{size}", cwd=f"/w/{name}")
        for index, name in enumerate(REPOSITORIES[4:])
        for size in (1000 * (index + 1), 10)
        for step in (1, 2, 3)
    ]
    write_jsonl(logs / "s.jsonl", records)
    runtally.run_report(logs)
    page = open_page("#repository=repository-0")
    page.locator("#sessions td a").first.click()
    assert "up to 3.0k tokens" in page.inner_text("dialog .timeline")


def test_closing_a_session_restores_focus_scroll_sort_and_history(large_report, open_page):
    page = open_page("#repository=repository-1")
    sort_table(table := get_table(page, "sessions"), "Started")
    (link := table.locator("td a").nth(5)).focus()
    expected = page.url, page.evaluate("scrollY"), read_column(table, "Session")
    for close in (lambda: page.keyboard.press("Escape"), page.get_by_role("button", name="Close").click, page.go_back):
        page.keyboard.press("Enter")
        expect(page.locator("dialog")).to_be_focused()
        close()
        expect(link).to_be_focused()
        assert (page.url, page.evaluate("scrollY"), read_column(table, "Session")) == expected


def test_click_or_enter_on_a_bar_opens_that_run(large_report, open_page):
    page = open_page()
    bars = page.locator(".task", has_text="sync").locator(".bars a")
    bars.nth(0).click()
    assert "The run of sync at 2026-11-16 00:00 had no failure" in page.inner_text("dialog")
    page.keyboard.press("Escape")
    expect(bars.nth(0)).to_be_focused()
    bars.nth(9).hover()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    assert "The run of sync at 2026-11-16 12:00 had no failure" in page.inner_text("dialog")
    page = open_page()
    page.locator(".task a.missed").first.click()
    assert "idle at 2026-12-06 05:00 was due, and left no record" in page.inner_text("dialog")


def test_older_failures_of_a_task_have_dates_and_reasons(large_report, open_page):
    page = open_page()
    task = page.locator(".task", has_text="sync")
    assert f"The last 60 of {TASK_RUN_COUNT}" in task.inner_text() and task.locator(".failed").count() == 0
    failures = download_csv(get_table(page, "tasks-failed-and-missed-runs"))
    expected = ("2026-11-03 12:00", "failed (exit code 7)")
    assert [(row["when"], row["result"]) for row in failures if row["task"] == "sync"] == [expected]
    task.get_by_role("link", name="All runs").click()
    assert page.locator("dialog .bars a").count() == TASK_RUN_COUNT
    page.locator("dialog .bars .failed").click()
    assert "sync at {} {}.".format(*expected) in page.inner_text("#session-view")
    page.keyboard.press("Escape")
    expect(page.locator("#history-view .bars .failed")).to_be_focused()


def test_each_attempt_of_a_pipeline_run_opens_its_own_figures(runtally, open_page):
    runtally.run_report(*EXAMPLE_OPTIONS)
    page = open_page()
    for bar in page.locator(".task", has_text="implementation").locator(".bars a").all():
        time, _, result = bar.get_attribute("aria-label").partition(": ")
        bar.click()
        assert f"implementation at {time}" in page.inner_text("dialog")
        cost, tokens, *_ = page.locator("dialog .cards b").all_inner_texts()
        assert result.endswith(cost) and (tokens.startswith("≥") or "timed out" not in result)
        page.keyboard.press("Escape")
        expect(bar).to_be_focused()


def test_every_link_to_a_view_opens_its_subject(runtally, open_page):
    runtally.run_report(*EXAMPLE_OPTIONS)
    page = open_page()
    dead_ends = page.evaluate("""async () => {
        const listViews = () => [...document.links].map(link => link.dataset.link ?? link.hash)
            .filter(fragment => /^#(finding|history|session)=/.test(fragment));
        const fragments = new Set(listViews()), deadEnds = [];
        for (const fragment of fragments) {
            location.hash = fragment;
            await new Promise(resolve => setTimeout(resolve));
            if (/This report has no/.test(document.querySelector("dialog").textContent)) deadEnds.push(fragment);
            listViews().forEach(other => fragments.add(other));
        }
        return fragments.size > 80 && deadEnds;
    }""")
    assert dead_ends == []


def test_history_says_that_it_has_only_the_latest_runs(runtally, open_page, monkeypatch):
    monkeypatch.setattr("runtally.report.page_data.build.MAX_RUNS_PER_TASK", 4)
    runtally.run_report(*EXAMPLE_OPTIONS)
    page = open_page("#history=nightly/triage")
    assert page.locator("dialog .bars a").count() == 4
    assert "The page holds the latest 4 runs." in page.inner_text("dialog")
