"""The days, the months, the alarm history and the curve of savings. These tests need no browser."""

import html
import re
from datetime import timedelta

import pytest
import time_machine

from scripts.synthetic import EPOCH, build_response, build_run_attempt, write_jsonl
from tests.end_to_end.advice.threads import Step, build_thread, compute_cost
from tests.end_to_end.alarms.runs import write_daily_spend
from tests.support.cli import write_config
from tests.support.store_contents import find_files_containing
from tests.support.units import DAY, HOUR


def travel_to(day, hour):
    return time_machine.travel(EPOCH + timedelta(days=day, hours=hour))


def read_text(path, element_id):
    """Return the text of a section of the page's markup."""
    markup = re.search(rf'id="{element_id}".*?>(.*?)<(section|footer)', path.read_text(encoding="utf-8"), re.DOTALL)
    return markup and html.unescape(" ".join(re.sub("<[^>]*>", " ", markup[1]).split()))


@pytest.fixture
def page(store):
    return store / "reports/report.html"


def test_request_after_midnight_leaves_yesterday_and_is_not_judged(runtally, logs, page):
    write_daily_spend(logs, [3] * 9 + [9])
    write_jsonl(logs / "late.jsonl", [build_response("late", 10 * DAY + 60, (0, 2000, 0, 0))])
    with travel_to(10, 1):
        runtally.run_report(logs)
    text = read_text(page, "glance")
    assert "Today so far $0.03 a part of a day, against a usual day of $3.00" in text
    assert "Yesterday, 11 Nov $9.00 3.0× the usual day of $3.00" in text and "7 days to 11 Nov $27.00" in text


def test_silent_day_is_shown(runtally, logs, page):
    write_daily_spend(logs, [3] * 9)
    with travel_to(11, 12):
        runtally.run_report(logs)
    assert "Yesterday, 12 Nov $0.00 nothing was logged, against a usual day of $3.00" in read_text(page, "glance")


def test_window_changes_no_forecast_and_longer_periods_say_so(runtally, logs, page):
    write_daily_spend(logs, [3] * 10)
    write_jsonl(logs / "a.jsonl", [build_run_attempt("sync", day * DAY) for day in range(11)])
    write_config("schedules = [{task = 'sync', cron = '0 0 * * *'}]\nbudgets = [{monthly_usd = 500}]")
    with travel_to(10, 1):
        forecasts = [
            runtally.run_report(logs, *options)["months"][0]["forecast_usd"] for options in ([], ["--since", "3d"])
        ]
    assert forecasts == pytest.approx([29 * 3] * 2)  # From 2 to 30 November.
    days, _, longer_periods = read_text(page, "glance").partition("7 days")
    assert [text.count("starts before the window") for text in (days, longer_periods)] == [0, 2]


def test_months_are_compared_per_day_as_compare_does(runtally, logs, page):
    # November has one request a day for $3. December has two for $4.50 each, and a part of its fifth day.
    write_daily_spend(logs, [3] * 29 + [4.5] * 5)
    second_requests = [build_response(f"x{day}", day * DAY + HOUR, (0, 300_000, 0, 0)) for day in range(29, 33)]
    write_jsonl(logs / "more.jsonl", second_requests)
    with travel_to(33, 13):
        runtally.run_report(logs)
        assert runtally.run_json("compare", "last month", "this month")["daily_change_ratio"] == pytest.approx(2)
    text = read_text(page, "months")
    assert "$9.00 a day for 1 to 4 Dec, against $3.00 a day for 2 to 30 Nov: +$6.00 a day (+200%)" in text
    # One more request at the mean of $3 and $4.50, and $1.50 more for the mean of 1 and 2 requests.
    assert "Number of requests +$3.75 Output per request +$2.25" in text
    assert re.search(r"2026-12 \$9\.00 4 \$40\.50 .* 2026-11 \$3\.00 29 \$87\.00", read_text(page, "spend"))


def test_alarm_history_has_the_events_of_the_batch_that_wrote_the_page(runtally, logs, page, tmp_path):
    write_jsonl(logs / "0.jsonl", [build_run_attempt("sync", 2 * HOUR, outcome="failed", exit_code=2)])
    with travel_to(0, 5):
        runtally("nightly", logs)
    assert "sync: the run of 2 Nov failed (exit code 2). open 2026-11-02 05:00" in read_text(page, "alarms")
    write_jsonl(logs / "1.jsonl", [build_run_attempt("sync", DAY + 2 * HOUR)])
    with travel_to(1, 5):
        runtally("nightly", logs)
    assert "resolved 2026-11-02 05:00 2026-11-03 05:00" in read_text(page, "alarms")
    write_jsonl(tmp_path / "other/s.jsonl", [build_response("a", 40 * DAY)])
    runtally.run_report(tmp_path / "other", "--repository", "shop")
    assert read_text(page, "alarms") is None


def test_curve_has_the_saving_of_each_threshold(runtally, logs, page):
    steps = [Step(20_000 + 4000 * index) for index in range(120)]
    write_jsonl(logs / "s.jsonl", build_thread("s1", steps, model="claude-opus-5-6"))
    runtally.run_report(logs)
    actual_usd, _ = compute_cost(steps, "5m", "claude-opus-5-6")
    for threshold in (100_000, 150_000, 300_000):
        expected, low, high = (
            actual_usd - compute_cost(steps, "5m", "claude-opus-5-6", threshold, kept=kept)[0]
            for kept in (25_000, 45_000, 15_000)
        )
        low, high = min(expected, low, high), max(expected, low, high)
        assert f"{threshold // 1000}.0k ${expected:.2f} ${low:.2f} ${high:.2f}" in read_text(page, "plan")


def test_forget_finds_a_session_that_only_the_compressed_data_names(runtally, logs, store):
    for index in range(20):
        counts, session = (0, 1000 * (index + 1), 0, 0), "private" if index == 0 else f"s{index}"
        write_jsonl(logs / f"{index}.jsonl", [build_response(str(index), index, counts, session=session)])
    runtally("nightly", logs)
    [dated_page] = store.glob("reports/history/*.html")
    assert "private" not in dated_page.read_text(encoding="utf-8").partition('id="data"')[0]
    assert dated_page in find_files_containing(store, "private")
    assert runtally("forget", "--session", "private", "--yes").exit_code == 0
    assert find_files_containing(store, "private") == []
