"""Parse the two sides of `compare`, and compare them in the published database."""

import re

from runtally.api.request import ReportRequest
from runtally.api.stages import open_measurements
from runtally.errors import UserError
from runtally.formatting import format_list
from runtally.load_result import LoadResult
from runtally.metrics.dimensions import PERIODS, parse_dimensions
from runtally.times import parse_instant
lazy from runtally.analysis.side_comparison import Side
lazy from runtally.metrics.measurements import Measurements
lazy from runtally.metrics.populations import MEASURED_POPULATIONS
lazy from runtally.report.comparison import CHANGE_DIMENSIONS, Comparison, compare_sides
lazy from runtally.report.input_summary import InputSummary, require_input

_VERSION = re.compile(r"v?(\d{1,3}\.\d+\.\d+\S*)")
_DIMENSION_VALUE = re.compile(r"([A-Za-z_ -]+):(.*)", re.DOTALL)
_PERCENTAGE = re.compile(r"\+?(\d{1,6}(?:\.\d+)?) *%")
_MAX_LISTED_NAMES = 10


def compare_scopes(request: ReportRequest, first: str, second: str, max_increase: str | None = None) -> Comparison:
    """Compare two sides. Each is a period, a version or `<dimension>:<name>`. `max_increase` is a percentage."""
    max_increase_ratio = None if max_increase is None else _parse_percentage(max_increase)
    with open_measurements(request, LoadResult(), dimensions=[*CHANGE_DIMENSIONS, "session"]) as measurements:
        before, after = (_parse_side(measurements, text) for text in (first, second))
        if first == second or before.measurements.scope == after.measurements.scope:
            raise UserError("specify two different sides")
        for side in (before, after):
            if side.measurements.is_empty():
                require_input(InputSummary(measurements, LoadResult()))
                raise UserError(_describe_empty_side(measurements, side))
        return compare_sides(before, after, max_increase_ratio)


def _parse_percentage(text: str) -> float:
    if match := _PERCENTAGE.fullmatch(text.strip()):
        return float(match[1]) / 100
    raise UserError(f"--max-increase: cannot parse {text!r} as a percentage; use a value such as 20%")


def _parse_side(measurements: Measurements, text: str) -> Side:
    dimension, name = None, text.strip()
    if match := _DIMENSION_VALUE.fullmatch(name):
        dimension, name = next(iter(parse_dimensions([match[1]], text))), match[2].strip()
        if not name:
            raise UserError(f"{text}: specify a name after the colon")
    elif ".." not in name and (match := _VERSION.fullmatch(name)):
        dimension, name = "version", match[1]
    if dimension is None or dimension in PERIODS:
        try:
            return Side(text, _select_period(measurements, name))
        except UserError as error:
            raise UserError(f"{error}; a side can also be a version, or a name such as branch:main") from None
    if dimension in (filters := measurements.scope.filters):
        raise UserError(f"{text}: this side sets the {dimension}, so remove --{dimension}")
    return Side(text, measurements.with_scope(filters={**filters, dimension: (name,)}), dimension)


def _select_period(measurements: Measurements, text: str) -> Measurements:
    """`text` is a day, a week, a month, a duration up to now, or `FROM..TO`."""
    zone, now = measurements.scope.zone, measurements.now
    start, separator, end = text.partition("..")
    end = end if separator else start
    since = parse_instant(start, "period", zone, now) if start.strip() else None
    until = parse_instant(end, "period", zone, now, is_end=True) if end.strip() else None
    if not separator and since == until:  # An instant or a duration.
        until = None
    if since and until and since >= until:
        raise UserError(f"period {text} ends before it starts")
    return measurements.with_scope(since=since, until=until)


def _describe_empty_side(measurements: Measurements, side: Side) -> str:
    filters = "".join(f" with --{name} {label}" for name, label in measurements.scope.filter_labels.items())
    message = f"the store has no data for {side.label}{filters}"
    if side.dimension:
        reader = measurements.reader.with_dimensions([side.dimension])
        frames = map(reader.get_population, MEASURED_POPULATIONS)
        names = {name for frame in frames if side.dimension in frame for name in frame[side.dimension].unique() if name}
        message += f"; it has {format_list(sorted(names), _MAX_LISTED_NAMES) or f'no {side.dimension}'}"
    return message
