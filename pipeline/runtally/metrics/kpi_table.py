"""Indexed lookups in a KPI table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

lazy import polars as pl


@dataclass(frozen=True)
class Figure:
    """A metric's value, with its unit, sample size and completeness."""

    value: float | None
    unit: str = ""
    is_lower_bound: bool = False
    sample: int = 0
    missing: int = 0
    partial: int = 0
    numerator: float | None = None

    @property
    def denominator(self) -> int:
        return self.sample - self.missing


UNKNOWN = Figure(None)
_FIGURE_FIELDS = tuple(Figure.__dataclass_fields__)


def sum_days(daily_costs: Mapping[date, Figure], first_day: date, last_day: date, unit: str | None = None) -> Figure:
    """Sum an inclusive range of days. An absent day counts as 0."""
    figures = [figure for day, figure in daily_costs.items() if first_day <= day <= last_day]
    return sum_figures(figures, unit or next(iter(daily_costs.values())).unit)


def sum_figures(figures: Sequence[Figure], unit: str) -> Figure:
    """A figure whose value is None makes the sum a lower bound."""
    values = [figure.value for figure in figures if figure.value is not None]
    return Figure(
        value=sum(values) if values or not figures else None,
        unit=unit,
        is_lower_bound=any(figure.is_lower_bound or figure.value is None for figure in figures),
        sample=sum(figure.sample for figure in figures),
        missing=sum(figure.missing for figure in figures),
    )


class KpiTable:
    def __init__(self, kpis: pl.DataFrame) -> None:
        self.kpis = kpis

    @cached_property
    def _row_ranges(self) -> dict[tuple[Any, ...], tuple[int, int]]:
        """The (offset, length) of the rows of each (dimension, metric), which are contiguous."""
        rows = self.kpis.select("dimension", "metric").with_row_index()
        ranges = rows.group_by("dimension", "metric").agg(pl.col("index").min(), pl.len())
        return {(dimension, metric): (start, length) for dimension, metric, start, length in ranges.iter_rows()}

    @cached_property
    def overall(self) -> dict[str, Figure]:
        return {
            metric: Figure(*fields)
            for metric, *fields in self.kpis.filter(dimension="all").select("metric", *_FIGURE_FIELDS).rows()
        }

    def get_rows(self, dimension: str, metric: str) -> pl.DataFrame:
        return self.kpis.slice(*self._row_ranges.get((dimension, metric), (0, 0)))

    def get_breakdown(self, dimension: str, metric: str) -> dict[str, Figure]:
        rows = self.get_rows(dimension, metric)
        return {segment: Figure(*fields) for segment, *fields in rows["segment", *_FIGURE_FIELDS].rows()}

    def get_daily_figures(self, metric: str) -> dict[date, Figure]:
        """Return the breakdown of `metric` by day, in order, without undated members."""
        figures = self.get_breakdown("day", metric)
        return {date.fromisoformat(day): figure for day, figure in figures.items() if day != "unknown"}
