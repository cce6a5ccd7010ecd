"""The section on the spend that only telemetry saw."""

from collections.abc import Sequence

from runtally.analysis.telemetry_spend import TelemetrySpend
from runtally.formatting import format_value
from runtally.metrics.kpi_table import Figure
from runtally.report.model import Section
from runtally.report.tables import build_section, build_table
from runtally.text import format_count

TITLE = "Spend that is in no log"


def describe_telemetry_spend(groups: Sequence[TelemetrySpend]) -> str:
    """Return a sentence with the totals of `groups`, which must not be empty."""
    text = f"Only telemetry saw {_format_total(groups)}"
    if missed := [group for group in groups if group.has_log]:
        share = "all" if len(missed) == len(groups) else _format_total(missed)
        return f"{text}; sessions that have a log made {share} of those."
    return f"{text}, in sessions without a log."


def build_telemetry_section(groups: Sequence[TelemetrySpend]) -> Section:
    rows = (
        [
            group.query_source or "unknown",
            "with a log" if group.has_log else "without a log",
            Figure(group.requests),
            Figure(group.cost_usd, "usd", group.is_lower_bound),
        ]
        for group in groups
    )
    note = "A request that is in a log too counts once, as the log's, and is not listed here."
    table = build_table("By query source", ["Query source", "Sessions", "Requests", "Cost"], rows, note)
    return build_section("telemetry", TITLE, describe_telemetry_spend(groups), table)


def _format_total(groups: Sequence[TelemetrySpend]) -> str:
    text = format_count(sum(group.requests for group in groups), "request")
    if not (costs := [group.cost_usd for group in groups if group.cost_usd is not None]):
        return text
    bound = "at least " if any(group.is_lower_bound for group in groups) else ""
    return f"{text} ({bound}{format_value(sum(costs), 'usd')})"
