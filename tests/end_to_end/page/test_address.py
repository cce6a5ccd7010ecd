"""The address is the page's whole state."""

import pytest
import time_machine
from playwright.sync_api import expect

from tests.end_to_end.alarms.runs import write_daily_spend
from tests.end_to_end.page.helpers import get_table, get_total, read_column, reload_page, sort_table
from tests.end_to_end.page.large_input import NOW, sum_usd
from tests.support.paths import EXAMPLE_OPTIONS

WHOLE_USD = pytest.approx(sum_usd(lambda session: True))


def test_back_restores_controls_and_totals(large_report, open_page):
    page = open_page()
    select = page.locator("select[name=repository]")
    select.focus()
    for name in ("repository-1", "repository-2"):
        select.select_option(name)
    page.go_back()
    expect(select).to_have_value("repository-1")
    assert get_total(page) == pytest.approx(sum_usd(lambda session: session.repository == "repository-1"))
    page.go_back()
    expect(select).to_have_value("")
    assert get_total(page) == WHOLE_USD


def test_section_link_and_reload_keep_filters_and_sort(large_report, open_page):
    page = open_page("#repository=repository-1&from=2026-11-10")
    sort_table(get_table(page, "sessions"), "Started")
    expected = get_total(page), read_column(get_table(page, "sessions"), "Session")
    page.locator("nav").get_by_text("Tools").click()
    reload_page(page)
    assert (get_total(page), read_column(get_table(page, "sessions"), "Session")) == expected
    expect(page.locator("#tools h2")).to_be_in_viewport()
    expect(page.locator("#tools h2")).to_contain_text("not filtered")
    expect(page.locator("select[name=repository]")).to_be_in_viewport()
    for heading in page.locator("#live :is(h2, h3)").all_inner_texts():
        assert heading.endswith("repository repository-1 · from 2026-11-10")


def test_typed_date_is_one_history_entry(large_report, open_page):
    page = open_page(locale="en-US")
    entry_count = page.evaluate("history.length")
    page.focus("input[name=from]")
    page.keyboard.type("11202026")
    assert page.url.endswith("#from=2026-11-20") and page.evaluate("history.length") == entry_count + 1
    assert get_total(page) == pytest.approx(sum_usd(lambda session: session.date >= "2026-11-20"))
    page.go_back()
    expect(page.locator("input[name=from]")).to_have_value("")


@pytest.mark.parametrize(
    ("fragment", "explanation"),
    [
        ("repository=nowhere", "no repository named “nowhere”"),
        ("from=2026-12-01&to=2026-11-01", "From (2026-12-01) is after To (2026-11-01)"),
        ("to=2026-02-30", "no date"),
        ("from=2027-01-01", "ends on 2026-12-16"),
    ],
)
def test_invalid_filter_is_explained_instead_of_summed(large_report, open_page, fragment, explanation):
    page = open_page(f"#{fragment}")
    text = page.inner_text("#totals") + page.inner_text("#live")
    assert explanation in text and "$" not in text
    page.locator("#totals a").click()
    assert get_total(page) == WHOLE_USD


def test_unknown_view_and_empty_selection_are_explained(large_report, open_page):
    for fragment in ("finding=ffff", "session=nothing", "history=nothing"):
        assert "This report has no" in open_page(f"#{fragment}").inner_text("dialog")
    assert "No usage was logged" in open_page("#repository=shop&task=sync").inner_text("#totals")


def test_names_match_in_any_case_and_can_be_repeated(large_report, open_page):
    expected = pytest.approx(sum_usd(lambda session: session.repository in ("shop", "Shop")))
    for name in ("shop", "Shop", "+SHOP"):
        assert get_total(open_page(f"#repository={name}")) == expected
    expected = pytest.approx(sum_usd(lambda session: session.repository in ("it's", "repository-3")))
    assert get_total(open_page("#repository=it's&repository=repository-3")) == expected


def test_presets_count_from_the_date_of_the_report(large_report, open_page):
    page = open_page()
    periods = {"Last week": ("12-07", "12-13"), "This month": ("12-01", "12-31"), "Last month": ("11-01", "11-30")}
    for name, (start, end) in periods.items():
        page.get_by_role("button", name=name).click()
        assert page.url.endswith(f"#from=2026-{start}&to=2026-{end}")
        assert get_total(page) == pytest.approx(sum_usd(lambda session: start <= session.date[5:] <= end))  # noqa: B023


def test_chart_runs_to_the_date_of_the_report(large_report, open_page):
    page = open_page("#repository=repository-1")
    assert page.locator("#chart .bars > a").last.get_attribute("aria-label") == "2026-12-16, so far: nothing was logged"
    page.locator("#chart .bars > a").first.click()
    assert page.url.endswith("#repository=repository-1&from=2026-11-02&to=2026-11-02")


def test_filtered_totals_match_command_line(runtally, open_page):
    options_by_fragment = {
        "": [],
        "repository=shop": ["--repository", "shop"],
        "task=nightly/docs": ["--task", "nightly/docs"],
        "model=claude-haiku-4-5": ["--model", "claude-haiku-4-5"],
        "agent=claude_code&from=2026-11-11": ["--agent", "claude_code", "--since", "2026-11-11"],
        "repository=shop&to=2026-11-10": ["--repository", "shop", "--until", "2026-11-10"],
    }
    reports = {key: runtally.run_report(*EXAMPLE_OPTIONS, *options) for key, options in options_by_fragment.items()}
    runtally.run_report(*EXAMPLE_OPTIONS)
    metrics = {"cost": "cost.total_usd", "tokens": "cost.total_tokens", "requests": "requests.count"}
    for fragment, report in reports.items():
        page = open_page(f"#{fragment}")
        for name, metric in metrics.items():
            row, text = report.get_row(metric), page.inner_text(f"#totals [data-figure={name}]")
            assert get_total(page, name) == pytest.approx(row["value"], abs=1e-7), (fragment, name)
            assert text.startswith("≥") == row["is_lower_bound"], (fragment, name)


def test_report_of_last_month_offers_that_preset_and_marks_its_cut_day(runtally, logs, open_page):
    write_daily_spend(logs, [3] * 40)
    with time_machine.travel(NOW):
        runtally.run_report(logs, "--since", "2026-11-03 10:00", "--until", "last month")
    page = open_page()
    expect(page.get_by_role("button", name="This month")).to_be_disabled()
    page.get_by_role("button", name="Last month").click()
    assert get_total(page) == pytest.approx(28 * 3)
    assert "starts on 2026-11-03 10:00" in open_page("#from=2026-11-03").inner_text("#totals")
    assert "starts on" not in open_page("#from=2026-11-04").inner_text("#totals")
