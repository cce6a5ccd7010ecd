"""Sum the terms of a population's metrics, and compute their statistics, for each segment of some dimensions."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Final

import polars as pl
from polars import col

from runtally.metrics.metric import QUANTILES, Metric
from runtally.metrics.segments import Breakdown, list_breakdowns

# A report runs hundreds of small plans on frames in memory, for which the streaming engine takes three times as long.
ENGINE: Final = "in-memory"
# Per metric and segment: the counts of members, non-null values and lower bounds, then the value aggregates.
AGGREGATES = ("sample", "known", "partial", "sum", "share_total", "statistic")
_MAX_ROLLUP_ROWS = 100_000
_SEGMENT_KEY = ("dimension", "segment")
_OVERALL = Breakdown("all", None)


class Aggregation:
    """The per-member terms that a population's metrics need. A term that several metrics share is summed once."""

    def __init__(self, metrics: Sequence[Metric], members: pl.DataFrame) -> None:
        self._members = members if "weight" in members.columns else members.with_columns(weight=1)
        self._count_terms: dict[str, pl.Expr] = {}  # Boolean terms: true for the members to count.
        self._sum_terms: dict[str, pl.Expr] = {}
        self._value_terms: dict[str, pl.Expr] = {}  # The values of a group, as input to `_statistics`.
        self._statistics: dict[str, pl.Expr] = {}
        self._term_names: dict[tuple[int, bytes], str] = {}  # Keyed by the kind of term and its expression.
        term_names = {metric: self._add_metric(metric) for metric in metrics}
        self._flags, flag_names = _deduplicate_columns(self._members.select(**self._count_terms))
        # For each metric, the column of the result that has each of its `AGGREGATES`.
        self.column_names = {
            metric: {aggregate: flag_names.get(name, name) for aggregate, name in names.items()}
            for metric, names in term_names.items()
        }

    def _add_metric(self, metric: Metric) -> dict[str, str]:
        """Register the terms of `metric`, and return the name of each of its `AGGREGATES`."""
        value = metric.value if metric.where is None else pl.when(metric.where).then(metric.value)
        has_value = value.is_not_null()
        is_sampled = col("weight").is_not_null() if metric.where is None else metric.where
        names = {
            "sample": self._register_term(is_sampled, self._count_terms),
            "known": self._register_term(has_value, self._count_terms),
        }
        if metric.partial is not None:
            names["partial"] = self._register_term(has_value & metric.partial, self._count_terms)
        if metric.share_of is not None:
            share_total = pl.when(has_value).then(metric.share_of).cast(pl.Float64)
            names["share_total"] = self._register_term(share_total, self._sum_terms)
        if metric.kind == "distinct":
            distinct_count = value.n_unique() - value.has_nulls()
            self._statistics[metric.id] = col(self._register_term(distinct_count, self._value_terms))
        elif metric.kind == "rate":
            names["sum"] = self._register_term(value, self._count_terms)
        else:
            names["sum"] = self._register_term(value.cast(pl.Float64), self._sum_terms)
        if metric.kind in QUANTILES:
            values = value.cast(pl.Float64)
            if metric.value_list_column:
                values = col(metric.value_list_column).explode(empty_as_null=False, keep_nulls=False)
            quantile = pl.element().quantile(QUANTILES[metric.kind], "linear")
            self._statistics[metric.id] = col(self._register_term(values, self._value_terms)).list.agg(quantile)
        return names | ({"statistic": metric.id} if metric.id in self._statistics else {})

    def _register_term(self, term: pl.Expr, terms: dict[str, pl.Expr]) -> str:
        name = self._term_names.setdefault((id(terms), term.meta.serialize()), f"term {len(self._term_names)}")
        terms[name] = term
        return name

    def aggregate_by_segment(self, dimensions: Sequence[str]) -> pl.DataFrame:
        """Return one row per dimension and segment, with each term's sum and each statistic."""
        members, breakdowns = self._members, list_breakdowns(dimensions, self._members.columns)
        # Most stores have one machine, one agent and so on. A column with one distinct value is not a grouping key:
        # its only segment equals the overall total.
        columns = list({breakdown.column for breakdown in breakdowns if breakdown.column})
        distinct_counts = {column.name: column.item() for column in members.select(col(columns).n_unique())}
        # A request is in the sample of each model that it used, and otherwise counts once.
        has_advisors = "member_count" in members.columns and members["member_count"].ne(members["weight"]).any()
        weights = {"model": "member_count"} if has_advisors and "model" in columns else {}
        keys = {name: count for name, count in distinct_counts.items() if count > 1 or name in weights}
        grouped = [breakdown for breakdown in breakdowns if breakdown.column in keys]
        table = self._sum_by_segment(grouped, keys, weights)
        if self._statistics:
            table = table.join(self._compute_statistics([_OVERALL, *grouped]), on=_SEGMENT_KEY, how="left")
        labels = {breakdown.dimension: breakdown.build_label() for breakdown in breakdowns if breakdown not in grouped}
        single_segments = members.head(1).select(**labels).unpivot(variable_name="dimension", value_name="segment")
        is_overall = col("dimension") == _OVERALL.dimension
        single_rows = single_segments.join(table.filter(is_overall).drop(_SEGMENT_KEY), how="cross")
        table = pl.concat([table.filter(~is_overall), single_rows], how="diagonal")
        return table.with_columns(pl.exclude(_SEGMENT_KEY).cast(pl.Float64), null=pl.lit(None, pl.Float64))

    def _sum_by_segment(
        self, breakdowns: Sequence[Breakdown], keys: Mapping[str, int], weights: Mapping[str, str]
    ) -> pl.DataFrame:
        """Sum overall and by `breakdowns`. `weights` has the dimensions whose weight is another column."""
        counts = {
            f"{flag.name} {weight}": col(flag.name).cast(pl.UInt32) * col(weight).cast(pl.UInt32)
            for flag in self._flags
            for weight in ("weight", *weights.values())
        }
        terms = self._members.hstack(self._flags).lazy().select(*keys, **counts, **self._sum_terms)

        def sum_rollup(rollup: pl.LazyFrame, breakdown: Breakdown) -> pl.LazyFrame:
            weight = weights.get(breakdown.dimension, "weight")
            columns = col(*(f"{flag.name} {weight}" for flag in self._flags), *self._sum_terms)
            return breakdown.aggregate_frame(rollup, [columns.sum().name.replace(f" {weight}$", "")])

        # Members are grouped once by several keys together. Each breakdown then sums that much smaller rollup.
        tables: list[pl.LazyFrame] = []
        for key_set in _partition_keys(keys, len(self._members)):
            groups = terms.group_by(key_set or pl.lit(0)).agg(col(*counts, *self._sum_terms).sum())
            rollup = groups.collect(engine="streaming" if len(self._members) > _MAX_ROLLUP_ROWS else ENGINE).lazy()
            tables += [] if tables else [sum_rollup(rollup, _OVERALL)]
            tables += [sum_rollup(rollup, breakdown) for breakdown in breakdowns if breakdown.column in key_set]
        return pl.concat(tables).collect(engine=ENGINE)

    def _compute_statistics(self, breakdowns: Sequence[Breakdown]) -> pl.DataFrame:
        values = [term.alias(name) for name, term in self._value_terms.items()]
        tables = (
            breakdown.aggregate_frame(self._members.lazy(), values).select(*_SEGMENT_KEY, **self._statistics)
            for breakdown in breakdowns
            if breakdown.dimension != "session"
        )
        # Each breakdown copies the values, so those of a large population take turns.
        return pl.concat(tables, parallel=len(self._members) <= _MAX_ROLLUP_ROWS).collect(engine=ENGINE)


def _deduplicate_columns(frame: pl.DataFrame) -> tuple[list[pl.Series], dict[str, str]]:
    """Return the distinct columns, and for each name that of its equal among them. Few flags of metrics differ."""
    distinct_columns: list[pl.Series] = []
    names = {}
    for column in frame:
        if (equal_column := next(filter(column.equals, distinct_columns), None)) is None:
            distinct_columns.append(equal_column := column)
        names[column.name] = equal_column.name
    return distinct_columns, names


def _partition_keys(distinct_counts: Mapping[str, int], member_count: int) -> list[list[str]]:
    """Return sets of keys, by each of which the members form at most `_MAX_ROLLUP_ROWS` groups where possible."""
    if member_count <= _MAX_ROLLUP_ROWS or not distinct_counts:
        return [list(distinct_counts)]
    key_sets: list[list[str]] = []
    for key in sorted(distinct_counts, key=lambda key: (-distinct_counts[key], key)):
        limit = _MAX_ROLLUP_ROWS / distinct_counts[key]
        if key_set := next((keys for keys in key_sets if prod(distinct_counts[name] for name in keys) <= limit), None):
            key_set.append(key)
        else:
            key_sets.append([key])
    return key_sets
