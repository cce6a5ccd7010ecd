"""The regression section: recent runs compared with earlier runs, and the cold start of each agent version."""

from collections import Counter
from collections.abc import Sequence

from runtally.analysis.cold_starts import parse_split
from runtally.analysis.context import AnalysisContext
from runtally.analysis.shifts import LEVEL_WINDOW, MAX_BASELINE, MIN_BASELINE
from runtally.analysis.trends import (
    IMPROVED,
    REGRESSED,
    TREND_METRICS,
    SubjectTrends,
    Trend,
)
from runtally.formatting import UNKNOWN, format_change, format_figure, format_list, format_value
from runtally.metrics.kpi_table import Figure, KpiTable
from runtally.report.item_text import describe_cold_start_split
from runtally.report.model import Cell, Label, Section, Table, TextCell, Tone
from runtally.report.tables import MAX_SECTION_ROWS, build_section, build_table


def build_regression_section(context: AnalysisContext) -> Section:
    groups = context.subject_trends
    compared_groups = [group for group in groups if any(trend.recent_median is not None for trend in group.trends)]
    compared_groups.sort(key=lambda group: (not _has_certain_regression(group), not _has_regression(group)))
    return build_section(
        "regressions",
        "Regressions and cold start",
        _describe_regressions(compared_groups, len(groups)) + _describe_cold_start(context.kpi_table),
        _build_trend_table(compared_groups),
        _build_cold_start_table(context),
    )


def _has_regression(group: SubjectTrends) -> bool:
    return any(trend.status == REGRESSED for trend in group.trends)


def _has_certain_regression(group: SubjectTrends) -> bool:
    return any(trend.is_certain for trend in group.trends)


def _describe_regressions(compared_groups: Sequence[SubjectTrends], group_count: int) -> str:
    if not compared_groups:
        return f"Not enough data: a task or repository needs {LEVEL_WINDOW + MIN_BASELINE} runs of the same kind."
    if regressed_names := [group.name for group in compared_groups if _has_certain_regression(group)]:
        text = f"{format_list(regressed_names)} regressed, of {len(compared_groups)} compared."
    else:
        text = f"No clear regression in the {len(compared_groups)} compared."
    if uncertain_count := sum(map(_has_regression, compared_groups)) - len(regressed_names):
        text += f" {uncertain_count} more rose, but not yet by more than chance could."
    if skipped_count := group_count - len(compared_groups):
        text += f" {skipped_count} have too few runs."
    return text


def _describe_cold_start(kpi_table: KpiTable) -> str:
    """Return a sentence with a leading space, or "" if the median cold start is unknown."""
    median_tokens = kpi_table.overall["sessions.cold_start_context_total_median"]
    if median_tokens.value is None:
        return ""
    text = (
        f" The cold start, which is a session's first prompt, has {format_figure(median_tokens)} tokens at the median"
    )
    if (cost := kpi_table.overall["sessions.cold_start_usd"]).value:
        text += f", and costs {format_value(cost.value / cost.denominator, 'usd')} on average"
    return f"{text}."


def _build_trend_table(groups: Sequence[SubjectTrends]) -> Table:
    name_counts = Counter(group.name for group in groups)
    rows = (
        [
            Label(
                f"{group.name} ({group.trends[0].surface})" if name_counts[group.name] > 1 else group.name,
                link={"history": group.name} if group.key[1] == "task" else None,
            ),
            _build_largest_rise_cell(group.trends),
            *map(_build_trend_cell, group.trends),
        ]
        for group in groups
    )
    columns = ["Task or repository", "Largest rise", *(metric.label.capitalize() for metric in TREND_METRICS)]
    note = f"The median of the last {LEVEL_WINDOW} runs, against that of up to {MAX_BASELINE} normal ones before."
    return build_table("Recent runs against earlier ones", columns, rows, note, max_rows=MAX_SECTION_ROWS)


def _build_largest_rise_cell(trends: Sequence[Trend]) -> Cell:
    rises = [
        trend.recent_median / trend.earlier_median - 1
        for trend in trends
        if trend.status == REGRESSED and trend.recent_median and trend.earlier_median
    ]
    return TextCell(f"{max(rises):+.0%}", max(rises), unit="ratio") if rises else TextCell("")


def _build_trend_cell(trend: Trend) -> Cell:
    if trend.earlier_median is None or trend.recent_median is None:
        return TextCell(UNKNOWN)
    text = format_value(trend.recent_median, trend.unit)
    tone: Tone = ""
    if trend.status in (REGRESSED, IMPROVED):
        text += f" ({format_change(trend.earlier_median, trend.recent_median)})"
        tone = "good" if trend.status == IMPROVED else "bad" if trend.is_certain else "warn"
    return TextCell(text, trend.recent_median, tone, trend.unit)


def _build_cold_start_table(context: AnalysisContext) -> Table:
    changes = context.cold_start_changes.filter("is_compared").sort("grew", "first_at", descending=True)
    has_splits = changes["split"].is_not_null().any()
    rows = (
        [
            row["name"],
            Figure(row["median"], "tokens"),
            TextCell(
                format_change(row["previous_median"], row["median"]),
                row["change"],
                "bad" if row["grew"] else "",
                "ratio",
            ),
            f"{row['previous_version'] or 'unknown'} → {row['version'] or 'unknown'}",
            str(context.to_local_day(row["first_at"])),
            row["cold_start_model"],
            *[describe_cold_start_split(split) if (split := parse_split(row)) else "n/a"] * has_splits,
        ]
        for row in changes.iter_rows(named=True)
    )
    columns = ["Task or repository", "Median tokens", "Change", "Version", "First run", "Model"]
    columns += ["What changed, in tokens"] * has_splits
    note = "Only where both versions have 3 runs or more."
    return build_table("Cold start after each new version", columns, rows, note, max_rows=MAX_SECTION_ROWS)
