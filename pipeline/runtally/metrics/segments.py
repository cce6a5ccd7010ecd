"""Group the rows of a frame into the segments of a dimension."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl
from polars import col

from runtally.metrics.dimensions import PERIODS


@dataclass(frozen=True)
class Breakdown:
    dimension: str
    column: str | None

    def build_label(self) -> pl.Expr:
        """Return the expression of the segment's name. Null and the string "unknown" are the same segment."""
        if self.column is None:
            return pl.lit("all")
        value = col(self.column)
        period = PERIODS.get(self.dimension)
        label = value.dt.strftime(period.label_format) if period else value.cast(pl.String)
        return label.fill_null("unknown")

    def aggregate_frame(self, frame: pl.LazyFrame, aggregates: Sequence[pl.Expr]) -> pl.LazyFrame:
        if self.column is None:
            key = pl.lit(0)
        elif self.dimension in PERIODS:
            key = col(self.column).dt.truncate(PERIODS[self.dimension].interval)
        else:
            key = col(self.column).fill_null("unknown")
        groups = frame.group_by(key).agg(aggregates)
        labelled_groups = groups.with_columns(dimension=pl.lit(self.dimension), segment=self.build_label())
        return labelled_groups.drop(key.meta.output_name())


def find_breakdown(dimension: str, columns: Collection[str]) -> Breakdown | None:
    """Return the breakdown by `dimension`, or None if `columns` lacks the column that it needs."""
    column = None if dimension == "all" else "day" if dimension in PERIODS else dimension
    return Breakdown(dimension, column) if column is None or column in columns else None


def list_breakdowns(dimensions: Sequence[str], columns: Collection[str]) -> list[Breakdown]:
    return [breakdown for dimension in dimensions if (breakdown := find_breakdown(dimension, columns))]
