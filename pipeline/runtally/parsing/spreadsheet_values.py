"""Parse dates and numbers as spreadsheets format them. One convention applies to a file, and its values select it."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial

lazy from dateutil import parser as date_parser

from runtally.parsing.limits import UnsupportedInputError

_MAX_VALUE_LENGTH = 64
_SERIAL_EPOCH = date(1899, 12, 30)
_SERIAL_DATE = re.compile(r"([3-7]\d{4})(?:[.,]\d+)?")
_YEAR_LAST_DATE = re.compile(r"(\d\d?)([./-]) ?\d\d?\2 ?\d\d")
_CURRENCY_AND_SPACES = re.compile(r"US\$|USD|[$\s'\u2019]", re.IGNORECASE)
_NUMBER_PATTERNS = {
    decimal_mark: re.compile(
        rf"[+-]?(?:\d+|[1-9]\d{{0,2}}(?:\{group_mark}\d{{3}})+|(?=\{decimal_mark}\d))(?:\{decimal_mark}\d+)?"
        r"(?:[eE][+-]?\d{1,4})?"
    )
    for decimal_mark, group_mark in (".,", ",.")
}


def parse_dates(texts: Mapping[str, int], expected_range: tuple[date, date] | None) -> dict[str, date]:
    """Return the date of each valid key of `texts`, whose values are line numbers.

    Raise UnsupportedInputError if both day-first and month-first fit, unless only one is within `expected_range`.
    """
    readings = _select_readings(texts, [partial(_parse_date, is_day_first=order) for order in (True, False)])
    if len(readings) > 1 and expected_range:
        first_day, last_day = expected_range
        in_range = [dates for dates in readings if all(first_day <= day <= last_day for day in dates.values())]
        readings = in_range or readings
    return _require_single_reading(texts, readings, "date", "save the dates as YYYY-MM-DD")


def parse_numbers(texts: Mapping[str, int], delimiter: str, is_count: bool) -> dict[str, Decimal]:
    """Return the number of each valid key of `texts`, whose values are line numbers. A count must be an integer.

    Raise UnsupportedInputError if both a decimal point and a decimal comma fit, unless `delimiter` is a comma and the
    decimal point needs no thousands separator, as in an unedited file.
    """
    readings = _select_readings(texts, [partial(_parse_number, decimal_mark=mark, is_count=is_count) for mark in ".,"])
    if delimiter == "," and not any("," in text for text in readings[0]):
        return readings[0]
    return _require_single_reading(texts, readings, "number", "save the numbers without thousands separators")


def _select_readings[T](texts: Collection[str], parsers: list[Callable[[str], T | None]]) -> list[dict[str, T]]:
    """Return the distinct results of those `parsers` that accept the most `texts`."""
    normalized = {text: unicodedata.normalize("NFKC", text) for text in texts if 0 < len(text) <= _MAX_VALUE_LENGTH}
    first, second = (
        {text: value for text in normalized if (value := parse(normalized[text])) is not None} for parse in parsers
    )
    return [first, second] if len(first) == len(second) and first != second else [max(first, second, key=len)]


def _require_single_reading[T](
    line_numbers: Mapping[str, int], readings: list[dict[str, T]], noun: str, remedy: str
) -> dict[str, T]:
    first, last = readings[0], readings[-1]
    for text in (text for text in line_numbers if first.get(text) != last.get(text)):
        problem = f"could be {first[text]} or {last[text]}" if text in first and text in last else "has another format"
        raise UnsupportedInputError(f"ambiguous {noun} on line {line_numbers[text]}: {text!r} {problem}; {remedy}")
    return first


def _parse_date(text: str, is_day_first: bool) -> date | None:
    if serial := _SERIAL_DATE.fullmatch(text):
        return _SERIAL_EPOCH + timedelta(int(serial[1]))
    year_last = _YEAR_LAST_DATE.match(text)
    is_day_first = year_last is not None and (is_day_first or year_last[2] == ".")  # Dots are always day-first.
    with suppress(ValueError, OverflowError):
        # The results differ if `text` lacks a part, which the parser takes from the default.
        day, other_day = (
            date_parser.parse(text, default=default, dayfirst=is_day_first, ignoretz=True).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
        # The parser swaps day and month if the requested order is impossible.
        is_swapped = year_last and int(year_last[1]) != (day.day if is_day_first else day.month)
        return day if day == other_day and not is_swapped else None
    return None


def _parse_number(text: str, decimal_mark: str, is_count: bool) -> Decimal | None:
    text = _CURRENCY_AND_SPACES.sub("", text).replace("\u2212", "-")
    if text.startswith("(") and text.endswith(")"):  # The accounting format of a negative amount.
        text = f"-{text[1:-1]}"
    if not _NUMBER_PATTERNS[decimal_mark].fullmatch(text):
        return None
    number = Decimal(text.replace("," if decimal_mark == "." else ".", "").replace(",", "."))
    return None if is_count and number != number.to_integral_value() else number
