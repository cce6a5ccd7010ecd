"""Compute the long KPI table from metric declarations and their populations. Every figure is computed here."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

import polars as pl
from polars import col

from runtally.concurrency import map_in_threads, run_concurrently
from runtally.metrics.aggregation import AGGREGATES, ENGINE, Aggregation
from runtally.metrics.dimensions import DIMENSIONS
from runtally.metrics.kpi_columns import KPI_COLUMNS
from runtally.metrics.metric import Metric
from runtally.metrics.segments import list_breakdowns

# Returns a population by name. A row represents `weight` members, or one member if that column is absent.
PopulationGetter = Callable[[str], pl.DataFrame]
_LAST_POPULATIONS = ("spend", "sessions", "task_runs")  # They stay in memory, so the others are aggregated first.


def compute_kpis(
    metrics: Iterable[Metric],
    get_population: PopulationGetter,
    dimensions: Collection[str],
    get_gaps: Callable[[], pl.DataFrame | None] = lambda: None,
    is_large: bool = False,
) -> pl.DataFrame:
    metrics = list(metrics)
    metrics_by_population: defaultdict[str, list[Metric]] = defaultdict(list)
    for metric in metrics:
        metrics_by_population[metric.population].append(metric)
    dimensions = ["all", *dimensions]

    def aggregate_population(name: str) -> tuple[dict[Metric, dict[str, str]], pl.DataFrame | None]:
        if (members := get_population(name)).is_empty():
            return {}, None
        aggregation = Aggregation(metrics_by_population[name], members)
        return aggregation.column_names, aggregation.aggregate_by_segment(dimensions)

    names = sorted(metrics_by_population, key=lambda name: name in _LAST_POPULATIONS)
    results, gap_segments = run_concurrently(
        # One large population fills the cores, and two would need twice the memory.
        lambda: map_in_threads(aggregate_population, names, max_thread_count=1 if is_large else None),
        lambda: _find_gap_segments(get_gaps(), dimensions),
    )
    empty_aggregates = pl.DataFrame({"dimension": ["all"], "segment": ["all"], "zero": [0.0], "null": [None]}).cast(
        {"null": pl.Float64}
    )
    metric_aggregates = []
    for metric in metrics:
        names_by_metric, aggregates = results[metric.population]
        table = empty_aggregates if aggregates is None else aggregates
        column_names = names_by_metric.get(metric) or dict.fromkeys(("sample", "known", "sum"), "zero")
        columns = {aggregate: table[column_names.get(aggregate, "null")] for aggregate in AGGREGATES}
        metric_aggregates.append(
            pl.DataFrame({"dimension": table["dimension"], "segment": table["segment"], **columns})
        )
    return _build_kpi_rows(metrics, metric_aggregates, get_population, gap_segments, dimensions)


def _find_gap_segments(gaps: pl.DataFrame | None, dimensions: Sequence[str]) -> pl.LazyFrame:
    """Return one row for each segment and figure that is a lower bound because of a row in `gaps`."""
    if gaps is None or gaps.is_empty():
        return pl.LazyFrame(schema=dict.fromkeys(("figure", "dimension", "segment"), pl.String))
    breakdowns = list_breakdowns(dimensions, gaps.columns)
    figures = col("figures").explode().unique().alias("figure")
    return pl.concat(breakdown.aggregate_frame(gaps.lazy(), [figures]) for breakdown in breakdowns).explode("figure")


def _build_kpi_rows(
    metrics: Sequence[Metric],
    metric_aggregates: Sequence[pl.DataFrame],
    get_population: PopulationGetter,
    gap_segments: pl.LazyFrame,
    dimensions: Sequence[str],
) -> pl.DataFrame:
    """Derive each metric's value, mean, sample, missing count and denominator from its aggregates."""
    declarations = pl.DataFrame(
        {
            "metric": metric.id,
            "kind": metric.kind,
            "unit": metric.unit,
            "source": metric.source,
            "denominator_description": metric.denominator_description,
            "figure": metric.gap_figure or "",
            "none_is_zero": bool(metric.zero_if_present and len(get_population(metric.zero_if_present))),
            "supports_skill": metric.supports_dimension("skill"),
            "supports_session": metric.supports_dimension("session"),
            "row_count": len(aggregates),
        }
        for metric, aggregates in zip(metrics, metric_aggregates, strict=True)
    ).with_row_index("order")
    metric_indexes = declarations.select(col("order").repeat_by("row_count").explode()).to_series()
    kind, dimension = col("kind"), col("dimension")
    sample, known_count = col("sample").cast(pl.Int64), col("known").cast(pl.Int64)
    # A floating-point sum depends on the order of its terms, so estimates are rounded to 9 decimal places.
    total = pl.when((known_count > 0) | col("none_is_zero")).then(
        pl.when(col("source") == "estimated").then(col("sum").round(9) + 0).otherwise("sum")
    )
    mean = pl.when(known_count > 0).then(total / known_count)
    is_incomplete = (col("unit") != "ratio") & ((col("partial") > 0) | ((kind == "total") & (sample > known_count)))
    return (
        pl.concat(metric_aggregates, rechunk=True)
        .hstack(declarations[metric_indexes])
        .lazy()
        .filter((dimension == "all") | (sample > 0))
        .filter((dimension != "skill") | col("supports_skill"), (dimension != "session") | col("supports_session"))
        .join(gap_segments.with_columns(has_gap=True), on=["figure", "dimension", "segment"], how="left")
        .with_columns(
            value=pl.when(kind == "total")
            .then(total)
            .when(kind.is_in(["rate", "mean"]))
            .then(mean)
            .when(col("share_total") > 0)
            .then(total / col("share_total"))
            .otherwise("statistic"),
            mean=pl.when(kind.is_in(["total", "mean"])).then(mean),
            numerator=pl.when(kind == "rate").then("sum").when(kind == "share").then(total),
            sample=sample,
            missing=sample - known_count,
            denominator=known_count,
            partial=col("partial").fill_null(0).cast(pl.Int64),
        )
        .with_columns(is_lower_bound=col("value").is_not_null() & (is_incomplete | col("has_gap").fill_null(False)))
        .sort("order", dimension.cast(pl.Enum(list(dict.fromkeys(["all", *DIMENSIONS, *dimensions])))), "segment")
        .select(list(KPI_COLUMNS))
        .collect(engine=ENGINE)
    )
