"""The attempt section: the outcomes of attempts and pipeline runs, and the usage of unsuccessful attempts."""

from runtally.analysis.context import AnalysisContext
from runtally.metrics.catalog import METRICS
from runtally.metrics.kpi_table import Figure
from runtally.report.model import Section
from runtally.report.tables import (
    ATTEMPT_COLUMNS,
    MAX_SECTION_ROWS,
    build_breakdown,
    build_section,
    build_table,
    mark_as_detail,
)
from runtally.text import format_count

_UNSUCCESSFUL_GROUPS = {
    "Failed": "failed",
    "Timed out": "timed_out",
    "Cancelled": "cancelled",
    "Retried (any outcome)": "retried",
    "Any of these": "unsuccessful_or_retried",
}
_RUN_METRIC_IDS = """
    runs.strict_completed_rate runs.verified_rate runs.resume_success_rate runs.duration_ms_median
    runs.unrecorded_tokens
    pull_requests.accepted_rate pull_requests.rework_minutes pull_requests.tokens_per_accepted
    requirements.evidence_coverage
""".split()


def build_attempt_section(context: AnalysisContext) -> Section:
    kpi_table, overall = context.kpi_table, context.kpi_table.overall
    title = "Attempts and pipeline runs"
    completion_rate, success_rate = overall["runs.strict_completed_rate"], overall["attempts.success_rate"]
    if not (completion_rate.sample or success_rate.sample):
        summary = "None in this report. They come from runtally run, SDK streams and ad-sdlc exports."
        return build_section("attempts", title, summary)
    summary = f"{success_rate.numerator or 0:,.0f} of {success_rate.denominator:,} attempts with an outcome succeeded."
    if run_count := completion_rate.sample:
        summary += (
            f" {completion_rate.numerator or 0:,.0f} of {format_count(run_count, 'pipeline run')} completed;"
            f" {overall['runs.completed_rate'].missing:,} left no record of an end."
        )
    group_rows = (
        (label, Figure(share.numerator, "tokens", share.partial > 0), share, overall[f"attempts.{group}.time_share"])
        for label, group in _UNSUCCESSFUL_GROUPS.items()
        if (share := overall[f"attempts.{group}.token_share"]).numerator
    )
    run_rows = ((METRICS[id].description, overall[id]) for id in _RUN_METRIC_IDS if overall[id].sample)
    tool_table = build_breakdown(
        kpi_table, "stage_tool", {"Tool uses": "attempt_tools.calls"}, "Tool use per stage", MAX_SECTION_ROWS
    )
    return build_section(
        "attempts",
        title,
        summary,
        build_breakdown(kpi_table, "stage", ATTEMPT_COLUMNS, "By stage or task"),
        build_table("Failed and retried attempts", ["Attempts", "Tokens", "Of all tokens", "Of all time"], group_rows),
        build_table("Pipeline runs", ["Figure", "Value"], run_rows),
        mark_as_detail(tool_table),
    )
