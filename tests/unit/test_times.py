"""Parsing of times and durations."""

import calendar
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from runtally.errors import UserError
from runtally.times import get_midnight, get_period_end, get_period_start, parse_duration, parse_instant, parse_zone


@pytest.mark.parametrize(
    ("text", "is_end", "utc"),
    [
        ("12h", False, "2026-10-24 19:00"),  # Elapsed time.
        ("1d", False, "2026-10-24 06:00"),  # The same time on the wall clock, 25 hours earlier.
        ("Yesterday", False, "2026-10-23 22:00"),
        ("yesterday 18:00", False, "2026-10-24 16:00"),
        ("18:00", False, "2026-10-24 16:00"),
        ("2026/10/25", True, "2026-10-25 23:00"),
        (" 2026-1-5 09:30", True, "2026-01-05 08:30"),
        ("2026-10-25t01:00z", False, "2026-10-25 01:00"),
    ],
)
def test_parse_instant_across_end_of_daylight_saving_time(text, is_end, utc):
    now = datetime(2026, 10, 25, 7, tzinfo=UTC)
    assert f"{parse_instant(text, '--since', ZoneInfo('Europe/Berlin'), now, is_end):%F %R}" == utc


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("30m", 1800), ("1.5 Hours", 5400), (" 7d ", 604_800), ("2 weeks ago", 1_209_600)],
)
def test_parse_duration_converts_each_unit(text, seconds):
    assert parse_duration(text, "--timeout") == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "30", "-1h", "1y", "1h30m", "123456d"])
def test_invalid_duration_error_names_the_option(text):
    with pytest.raises(UserError, match="--timeout"):
        parse_duration(text, "--timeout")


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("today", date(2028, 3, 1), date(2028, 3, 2)),
        ("this week", date(2028, 2, 28), date(2028, 3, 6)),
        ("last_week", date(2028, 2, 21), date(2028, 2, 28)),
        ("Last Month", date(2028, 2, 1), date(2028, 3, 1)),
        ("2027-12", date(2027, 12, 1), date(2028, 1, 1)),
    ],
)
def test_named_period_resolves_to_half_open_interval(text, start, end):
    now = datetime(2028, 3, 1, 12, tzinfo=UTC)  # A Wednesday, after a leap day.
    bounds = [parse_instant(text, "--since", ZoneInfo("UTC"), now, is_end) for is_end in (False, True)]
    assert bounds == [datetime.combine(day, time(), UTC) for day in (start, end)]


@pytest.mark.parametrize("text", ["", "01/02/2026", "2026-02-30", "2026-13", "25:00", "9999-12-31"])
def test_invalid_instant_error_names_the_option(text):
    with pytest.raises(UserError, match="--until"):
        parse_instant(text, "--until", ZoneInfo("UTC"), is_end=True)


def test_period_bounds_match_the_calendar_for_every_day_of_two_years():
    for day in (date(2027, 1, 1) + timedelta(days=offset) for offset in range(731)):
        year, week, _ = day.isocalendar()
        expected = {
            "day": (day, day),
            "week": (date.fromisocalendar(year, week, 1), date.fromisocalendar(year, week, 7)),
            "month": (day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1])),
        }
        assert {name: (get_period_start(name, day), get_period_end(name, day)) for name in expected} == expected


def test_get_midnight_uses_the_utc_offset_of_that_day():
    midnights = [get_midnight(date(2026, 10, day), ZoneInfo("Europe/Berlin")) for day in (25, 26)]
    assert midnights == [datetime(2026, 10, 24, 22, tzinfo=UTC), datetime(2026, 10, 25, 23, tzinfo=UTC)]


@pytest.mark.parametrize(("variable", "expected"), [(":Asia/Tokyo", "Asia/Tokyo"), ("UTC0", "UTC")])
def test_parse_zone_defaults_to_the_tz_variable(monkeypatch, variable, expected):
    monkeypatch.setenv("TZ", variable)
    assert parse_zone(None).key == expected
    assert parse_zone("Europe/Paris").key == "Europe/Paris"


@pytest.mark.parametrize("name", ["Mars/Base", "", "../UTC"])
def test_unknown_zone_error_names_the_option(name):
    with pytest.raises(UserError, match="--timezone"):
        parse_zone(name)


def test_iso_week_resolves_to_its_monday_and_the_next():
    bounds = [parse_instant("2026-W45", "--since", parse_zone("UTC"), is_end=is_end) for is_end in (False, True)]
    assert [f"{bound:%F %R}" for bound in bounds] == ["2026-11-02 00:00", "2026-11-09 00:00"]
