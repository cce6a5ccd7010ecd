"""The wording of a comparison's verdict and of its gate."""

from runtally.analysis.side_comparison import RunBasis, SideComparison
from runtally.analysis.verdict import MIN_SAMPLE_SIZE, Direction, Gate, GateStatus, Interval, Verdict
from runtally.formatting import format_signed_usd, format_value
from runtally.metrics.kpi_table import UNKNOWN, Figure
from runtally.report.model import Cell, Section, TextCell
from runtally.report.tables import build_section, build_table

_DIRECTIONS = {
    Direction.HIGHER: "more than noise",
    Direction.LOWER: "more than noise",
    Direction.WITHIN_NOISE: "within noise",
    Direction.UNKNOWN: "with too little data to tell it from noise",
}
_RUN_NOTES = {
    RunBasis.WHOLE_RUNS: "A run counts whole, with its retries.",
    RunBasis.SESSION_SHARES: "A run is the part of a session that belongs to the side.",
    RunBasis.CONTAINING_RUNS: "A run counts whole if the side's value occurs in it.",
}
_UNDECIDED_REASONS = {
    GateStatus.TOO_FEW_RUNS: f"each side needs at least {MIN_SAMPLE_SIZE} runs",
    GateStatus.INCOMPLETE_COSTS: "failed runs, or costs that are unknown or lower bounds, could change the result",
    GateStatus.ZERO_BASELINE: "the first side costs nothing",
    GateStatus.TOO_NOISY: "the runs vary too much for their number",
}


def build_verdict_section(comparison: SideComparison, labels: tuple[str, str]) -> Section:
    verdicts = [("day", comparison.per_day), ("run", comparison.per_run)]
    if not comparison.is_of_periods:
        verdicts.reverse()
    sentences = [describe_verdict(unit, verdict) for unit, verdict in verdicts[: 1 + comparison.is_of_periods]]
    if comparison.monthly_change_usd is not None:
        rate = f" at {labels[0]}'s {comparison.runs_per_month or 0:,.0f} runs a month"
        change = format_signed_usd(comparison.monthly_change_usd)
        sentences.insert(1, f"That is {change} a month{'' if comparison.is_of_periods else rate}.")
    if comparison.gate:
        sentences.append(describe_gate(comparison.gate))
    day_note = (
        "A part of a day counts only if its period has no complete day."
        if comparison.is_of_periods
        else "A side's days run from its first cost to its last."
    )
    table = build_table(
        "",
        ["Mean cost", *labels, "Change", "95% interval", "Sample"],
        (_build_row(unit, verdict) for unit, verdict in verdicts if verdict.before_count or verdict.after_count),
        f"{day_note} {_RUN_NOTES[comparison.run_basis]}",
    )
    return build_section("verdict", "Verdict", " ".join(sentences), table)


def describe_verdict(unit: str, verdict: Verdict) -> str:
    """Return one sentence on the cost per `unit`."""
    if verdict.before_usd is None or verdict.after_usd is None:
        return f"Cost per {unit} is unknown on at least one side."
    before, after = (format_value(usd, "usd") for usd in (verdict.before_usd, verdict.after_usd))
    change = "" if verdict.change_ratio is None else f" ({verdict.change_ratio:+z,.0%})"
    caveat = "" if verdict.is_robust or not verdict.interval else ", though incomplete costs could change that"
    return f"Cost per {unit} went from {before} to {after}{change}, {_DIRECTIONS[verdict.direction]}{caveat}."


def describe_gate(gate: Gate) -> str:
    limit = f"{gate.max_increase_ratio * 100:g}%"
    if gate.status is GateStatus.PASSED and gate.interval:
        return f"Within the limit of {limit}: the change per run is at most {gate.interval.high:+z,.1%}."
    if gate.status is GateStatus.EXCEEDED and gate.interval:
        return f"Over the limit of {limit}: the change per run is at least {gate.interval.low:+z,.1%}."
    return f"Cannot tell whether a run costs over {limit} more: {_UNDECIDED_REASONS[gate.status]}."


def _build_row(unit: str, verdict: Verdict) -> list[Cell]:
    return [
        f"Per {unit}",
        Figure(verdict.before_usd, "usd", verdict.is_before_lower_bound),
        Figure(verdict.after_usd, "usd", verdict.is_after_lower_bound),
        UNKNOWN if verdict.change_ratio is None else TextCell(f"{verdict.change_ratio:+z,.0%}"),
        build_interval_cell(verdict.interval),
        TextCell(f"{verdict.before_count:,} and {verdict.after_count:,} {unit}s"),
    ]


def build_interval_cell(interval: Interval | None) -> Cell:
    if not interval:
        return UNKNOWN
    low, high = interval.low, interval.high
    return TextCell(f"{low:+z,.0%} to {high:+z,.0%}", low, range=(low, high))
