"""The last section: the overall value of every metric that has a non-empty sample."""

from collections.abc import Iterator
from dataclasses import replace

from runtally.analysis.context import AnalysisContext
from runtally.metrics.catalog import METRICS
from runtally.metrics.kpi_table import Figure
from runtally.report.model import Cell, Section
from runtally.report.tables import build_section, build_table


def build_metric_section(context: AnalysisContext) -> Section:
    rows: Iterator[list[Cell]] = (
        [
            METRICS[metric_id].description,
            replace(figure, missing=0),
            Figure(figure.sample),
            Figure(figure.missing),
            Figure(figure.denominator),
            Figure(figure.partial),
            metric_id,
        ]
        for metric_id, figure in context.kpi_table.overall.items()
        if figure.sample
    )
    columns = ["Metric", "Value", "Sample", "Missing", "Denominator", "Lower bounds", "Id"]
    summary = "Every metric that this report has data for. report.csv adds each breakdown."
    return build_section("figures", "All figures", summary, build_table("Every metric", columns, rows, is_detail=True))
