"""Parse the dates, times, durations and time zones that users enter."""

import os
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo, available_timezones

lazy from tzlocal import get_localzone_name

from runtally.errors import UserError

_DURATION = re.compile(r"(\d{1,5}(?:\.\d+)?) *(s|sec|seconds?|m|min|minutes?|h|hours?|d|days?|w|weeks?)(?: ago)?")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_YEAR_FIRST_DATE = re.compile(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_MONTH = re.compile(r"(\d{4})[-/.](\d\d?)")
_ISO_WEEK = re.compile(r"(\d{4})-?w(\d\d)")
_NAMED_PERIOD = re.compile(r"(this|last)[ _-]+(week|month)")
_DAY_OFFSETS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_TIME_OF_DAY = re.compile(r"(?:(yesterday|today|tomorrow) +)?(\d\d?):(\d\d)")


def parse_zone(name: str | None, option: str = "--timezone") -> ZoneInfo:
    """Return the zone `name` (case-insensitive), or the system's if it is None. `option` is used in error messages."""
    if name is None and (tz_variable := os.environ.get("TZ", "").lstrip(":")) and not os.path.isabs(tz_variable):
        name, option = "UTC" if tz_variable.upper() in ("UTC0", "GMT0") else tz_variable, "TZ"
    if name is None:
        try:
            name = get_localzone_name() or "UTC"
        except LookupError, ValueError:
            raise UserError("cannot determine the name of this machine's time zone: specify --timezone") from None
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name.strip())
    for zone_name in available_timezones():
        if zone_name.lower() == name.strip().lower():
            return ZoneInfo(zone_name)
    raise UserError(f"{option}: unknown time zone {name!r}; use a name such as UTC or Europe/Berlin")


def parse_duration(text: str, option: str) -> timedelta:
    if match := _DURATION.fullmatch(text.strip().lower()):
        return timedelta(**{_UNITS[match[2][0]]: float(match[1])})
    raise UserError(f"{option}: cannot parse {text!r} as a duration; use a value such as 30m, 12h, 7d or 2w")


def parse_instant(
    text: str, option: str, zone: ZoneInfo, now: datetime | None = None, is_end: bool = False, is_future: bool = False
) -> datetime:
    """Parse `text`, local to `zone`, as an instant in UTC.

    A day, week or month resolves to its start, or with `is_end` to the start of the next one. A duration or a
    time of day counts back from `now`, or with `is_future` forward.
    """
    now = (now or datetime.now(UTC)).astimezone(zone)
    try:
        text = " ".join(text.split())
        instant = parse_period(text.lower(), now.date(), is_end) or _parse_local_time(
            text.lower(), option, now, is_future
        )
        if not isinstance(instant, datetime):
            instant = datetime.combine(instant + timedelta(days=is_end), time())
        return (instant if instant.tzinfo else instant.replace(tzinfo=zone)).astimezone(UTC)
    except ValueError, OverflowError:
        raise UserError(
            f"{option}: cannot parse {text!r} as a time; use 2026-11-30, '2026-11-30 18:00', 2026-11, 12h, 7d,"
            " yesterday or 'last month'"
        ) from None


def get_period_start(period: str, day: date) -> date:
    return day.replace(day=1) if period == "month" else day - timedelta(days=day.weekday() * (period == "week"))


def get_period_end(period: str, day: date) -> date:
    """Return the last day of the `period` ("day", "week" or "month") that contains `day`."""
    max_length = timedelta(days={"day": 1, "week": 7, "month": 31}[period])
    next_start = get_period_start(period, get_period_start(period, day) + max_length)
    return next_start - timedelta(days=1)


def list_days(first_day: date, last_day: date) -> list[date]:
    """Return the days of an inclusive range."""
    return [first_day + timedelta(offset) for offset in range((last_day - first_day).days + 1)]


def get_midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def parse_period(text: str, today: date, is_end: bool) -> date | None:
    """Return the first day (the last with `is_end`) of the week or month in `text`, or None if it is neither."""
    if match := _MONTH.fullmatch(text):
        period, day = "month", date(int(match[1]), int(match[2]), 1)
    elif match := _ISO_WEEK.fullmatch(text):
        period, day = "week", date.fromisocalendar(int(match[1]), int(match[2]), 1)
    elif match := _NAMED_PERIOD.fullmatch(text):
        period, day = match[2], get_period_start(match[2], today) - timedelta(days=match[1] == "last")
    else:
        return None
    return (get_period_end if is_end else get_period_start)(period, day)


def _parse_local_time(text: str, option: str, now: datetime, is_future: bool) -> date | datetime:
    days = {name: now.date() + timedelta(days=offset) for name, offset in _DAY_OFFSETS.items()}
    sign = 1 if is_future and not text.endswith("ago") else -1
    if text == "now":
        return now
    if text in days:
        return days[text]
    if match := _DURATION.fullmatch(text):
        # Hours are elapsed time. Days are wall-clock days, which last 23 or 25 hours at a DST transition.
        return (now if match[2][0] in "dw" else now.astimezone(UTC)) + sign * parse_duration(text, option)
    if match := _TIME_OF_DAY.fullmatch(text):
        instant = datetime.combine(days[match[1] or "today"], time(int(match[2]), int(match[3])), now.tzinfo)
        return instant if match[1] or (instant > now) == is_future else instant + sign * timedelta(days=1)
    text = _YEAR_FIRST_DATE.sub(lambda match: f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}", text).upper()
    with suppress(ValueError):
        return date.fromisoformat(text)
    return datetime.fromisoformat(text)
