"""The savings section: the plan as a table, and the waste beside it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from runtally.analysis.savings import Plan, ThresholdOutcome
from runtally.analysis.waste import Waste
from runtally.metrics.kpi_table import Figure
from runtally.report.model import Cell, Label, RangeCurve, SavingEntry, Section, Table
from runtally.report.saving_text import AGENT_NAMES, SAME_WORK, describe_plan
from runtally.report.tables import build_section, build_table
from runtally.text import format_count

# By kind: what is counted, what happened, and what to do.
_WASTE_TEXTS = {
    "idle_cache_misses": ("pause", "The cache expired", "Compact or start a new session before a long break."),
    "failure_loops": ("call", "A tool failed or was denied again", "Allow the command, or fix the tool."),
    "failed_attempts": ("run", "An unattended run failed", "Fix the cause, and give the task a --timeout."),
}


def build_savings_section(plan: Plan, entries: Sequence[SavingEntry], wastes: Sequence[Waste]) -> Section:
    plan_rows: list[list[Cell]] = [
        [
            entry.snippet,
            *(Figure(usd, "usd") for usd in (entry.usd, entry.low_usd, entry.high_usd, entry.monthly_usd)),
            entry.file,
            entry.where,
        ]
        for entry in entries
    ]
    waste_rows: list[list[Cell]] = [
        [f"{cause}: {format_count(waste.count, noun)}", Figure(waste.usd, "usd"), action]
        for waste in wastes
        for noun, cause, action in [_WASTE_TEXTS[waste.kind]]
    ]
    return build_section(
        "plan",
        "Savings plan",
        f"{'The settings are replayed together. ' * bool(entries)}{describe_plan(plan)} {SAME_WORK}",
        build_table(
            "Settings",
            ["Setting", "Saves", "Low", "High", "A month", "File", "Where"],
            plan_rows,
            "What two settings would both save counts for one of them. runtally whatif replays other values.",
        ),
        *(
            _build_curve_table(list(points), entries)
            for _, points in groupby(plan.threshold_curve, attrgetter("setting"))
        ),
        build_table(
            "Waste",
            ["Cause", "Cost", "What to do"],
            waste_rows,
            "These overlap with each other and with the plan, so they are not in its total.",
        ),
    )


def _build_curve_table(points: Sequence[ThresholdOutcome], entries: Sequence[SavingEntry]) -> Table:
    setting, planned_snippets = points[0].setting, {entry.snippet for entry in entries}
    rows: list[list[Cell]] = [
        [
            Figure(point.compact_at, "tokens"),
            *(Figure(usd, "usd") for usd in (outcome.saving_usd, outcome.saving_low_usd, outcome.saving_high_usd)),
            Figure(outcome.compaction_count),
            Label(f"{snippet} (in the plan)", tone="good") if snippet in planned_snippets else snippet,
        ]
        for point in points
        for outcome, snippet in [(point.outcome, setting.format_snippet(point.compact_at))]
    ]
    note = (
        "Each threshold is replayed alone, on the sessions that ran under your present one. The plan takes the highest"
        " threshold whose low estimate is within a tenth of the best, because each compaction can lose detail."
    )
    title = f"Saving by compaction threshold: {AGENT_NAMES[setting.agent]}"
    table = build_table(title, ["Compact at", "Saves", "Low", "High", "Compactions added", "Setting"], rows, note)
    return replace(table, chart=RangeCurve())
