"""Estimate the costs that the total does not include. They are reported separately, never added to it."""

from collections.abc import Iterator, Sequence

import polars as pl
from polars import col

from runtally.analysis.context import AnalysisContext, sum_column
from runtally.analysis.findings.incomplete_data import rank_unpriced_models
from runtally.formatting import format_value
from runtally.metrics.catalog import SUMMARY_COST, TOTAL_COST
from runtally.metrics.gaps import STALE_LAKE
from runtally.metrics.kpi_table import Figure
from runtally.report.finding_text import format_unpriced_models
from runtally.report.model import MissingCost
from runtally.text import format_count

_USD_PER_SEARCH = 0.01
# The built-in kinds of gap. Any other kind was declared by a source, through the shape `all_gaps`.
_ESTIMATED_GAP_KINDS = ("missing_subagent", "missed_run", "unlogged_spend", "no_log")
_UNESTIMATED_GAP_PHRASES = {
    "cut_file": ("session", "with a file that was not read whole"),
    "lost_events": ("gap", "in the sequence numbers of telemetry events"),
    "partial_log": ("session", "whose telemetry goes on after its log ends"),
    "unknown_cache_lifetime": ("request", "with cache writes of unknown lifetime, priced at the 5-minute rate"),
    "lost_response": ("gap", "from invalid lines that contain a response"),
    "merged_responses": ("session", "whose responses cannot be told apart"),
    "unlogged_tier": ("request", "priced at the standard tier before a more expensive one was first logged"),
    "unreadable_input": ("input", "that could not be read"),
}
_NO_ESTIMATE_TEXT = "Nothing shows how much."
_MEAN_PRICE_PHRASE = "at the mean price of a token in all requests"


def estimate_missing_costs(context: AnalysisContext) -> list[MissingCost]:
    return [
        *_estimate_incomplete_requests(context),
        *_estimate_unrecorded_work(context),
        *_estimate_from_other_sources(context),
        *_estimate_incomplete_summaries(context),
    ]


def describe_accuracy(context: AnalysisContext, missing_costs: Sequence[MissingCost]) -> str:
    total = context.kpi_table.overall[TOTAL_COST]
    if total.value is None:
        reason = "Nothing in scope has a price" if total.sample else "No usage is in scope"
        return f"{reason}, so there is no total in dollars."
    summary_cost = context.kpi_table.overall[SUMMARY_COST]
    requests = context.measurements.get_population("requests")
    has_telemetry = (requests["source_type"] == "telemetry").any()
    origin = f"what {'logs and telemetry' if has_telemetry else 'the logs'} show at list prices"
    if summary_cost.sample == total.sample:
        origin = "what run records, streams and attempts report"
    elif summary_cost.value:
        origin = f"{format_value(summary_cost.value, 'usd')} for runs without a log, plus {origin}"
    text = f"The total of {format_value(total.value, 'usd')} is {origin}"
    if (assumed_usd := sum_column(requests.filter(price_source="list_estimate"), "cost_usd")) >= 0.005:
        text += f" ({format_value(assumed_usd, 'usd')} of it at an assumed rate)"
    size = _describe_missing_amount(total, missing_costs)
    return f"{text}; it {size}" if size else f"{text}."


def describe_shortfall(context: AnalysisContext, missing_costs: Sequence[MissingCost]) -> str:
    """Return what `≥` means and how much the total lacks, or "" if it is no lower bound."""
    total = context.kpi_table.overall[context.spend_metric]
    if not total.is_lower_bound:
        return ""
    size = _describe_missing_amount(total, missing_costs if total.unit == "usd" else ())
    return f"≥ means at least. The whole report {size}"


def _describe_missing_amount(total: Figure, missing_costs: Sequence[MissingCost]) -> str:
    estimates = [cost for cost in missing_costs if cost.usd]
    has_unknown_cost = any(cost.usd is None for cost in missing_costs)
    if not estimates:
        return "lacks some work, of unknown cost." if has_unknown_cost or total.is_lower_bound else ""
    missing_usd = sum(cost.usd or 0 for cost in estimates)
    text = f"is short by an estimated {format_value(missing_usd, 'usd')}"
    if total.value:
        text += f" ({format_value(missing_usd / total.value, 'ratio')})"
    if has_unknown_cost:
        text += ", plus an unknown amount"
    largest_estimate = max(estimates, key=lambda cost: cost.usd or 0)
    return f"{text}. The largest part: {largest_estimate.text}."


def _estimate_incomplete_requests(context: AnalysisContext) -> Iterator[MissingCost]:
    requests = context.measurements.get_population("requests")
    priced = requests.drop_nulls("cost_usd")
    if len(unfinished := priced.filter("output_is_partial")):
        count = sum_column(unfinished, "weight")
        mean_tokens = _divide_sums(priced.filter(~col("output_is_partial")), "output_tokens", "weight")
        missing_tokens = mean_tokens and max(mean_tokens * count - sum_column(unfinished, "output_tokens"), 0)
        usd = _compute_cost(missing_tokens, _divide_sums(unfinished, "generated_usd", "output_tokens"))
        text = f"{format_count(count, 'request')} whose final output count was never written"
        yield MissingCost("unfinished_output", text, usd, "As long as the mean finished response.")
    unpriced = requests.filter(col("cost_usd").is_null())
    if len(measured := unpriced.drop_nulls("total_tokens")):
        models = format_unpriced_models(rank_unpriced_models(measured))
        usd = _compute_cost(measured["total_tokens"].sum(), context.mean_token_price)
        text = f"{format_count(sum_column(measured, 'weight'), 'request')} without a price ({models})"
        yield MissingCost("unpriced", text, usd, f"Their tokens {_MEAN_PRICE_PHRASE}.")
    if count := sum_column(unpriced.filter(col("total_tokens").is_null()), "weight"):
        usd = _compute_cost(count, _divide_sums(priced, "cost_usd", "weight"))
        text = f"{format_count(count, 'request')} that reported no usage"
        yield MissingCost("no_usage", text, usd, "At the mean cost of a request.")
    if search_count := context.measurements.get_population("tool_call_totals")["unbilled_searches"].sum():
        usd = float(search_count) * _USD_PER_SEARCH
        text = f"{search_count:,} web {'search' if search_count == 1 else 'searches'} in no request's usage"
        yield MissingCost("web_searches", text, usd, "At $10 a thousand, without the tokens that they took.")


def _estimate_unrecorded_work(context: AnalysisContext) -> Iterator[MissingCost]:
    measurements = context.measurements
    subagents = measurements.get_population("subagents")
    if missing_count := len(subagents.filter(~col("has_record"))):
        recorded_count = len(subagents) - missing_count
        recorded_usd = measurements.get_population("requests").filter("is_sidechain")["cost_usd"].sum()
        usd = float(recorded_usd) / recorded_count * missing_count if recorded_usd and recorded_count else None
        text = f"{format_count(missing_count, 'subagent')} that left no record"
        yield MissingCost("missing_subagents", text, usd, "At the mean cost of those that did.")
    if len(missed_runs := measurements.missed_runs):
        task_key = col("task").str.to_lowercase()
        median_costs = context.runs.group_by(key=task_key).agg(col("cost_usd").median())
        usd = _sum_known_values(missed_runs.select(key=task_key).join(median_costs, on="key")["cost_usd"])
        text = f"{format_count(len(missed_runs), 'due run')} that left no record"
        yield MissingCost("missed_runs", text, usd, "At each task's median cost, if they ran at all.")
    for kind, (noun, problem) in _UNESTIMATED_GAP_PHRASES.items():
        if count := len(measurements.gaps.filter(kind=kind)):
            yield MissingCost(kind, f"{format_count(count, noun)} {problem}", None, _NO_ESTIMATE_TEXT)
    if count := measurements.stale_lakes["path"].n_unique():
        text = f"the work since the last update of {format_count(count, 'merged lake')}"
        yield MissingCost(STALE_LAKE, text, None, _NO_ESTIMATE_TEXT)
    declared_gaps = measurements.cost_gaps.filter(
        ~col("kind").is_in([STALE_LAKE, *_ESTIMATED_GAP_KINDS, *_UNESTIMATED_GAP_PHRASES])
    )
    for kind, count in declared_gaps.group_by("kind").agg(col("session").n_unique()).sort("kind").rows():
        text = f"{format_count(count, 'session')} with usage that is in no request ({kind.replace('_', ' ')})"
        yield MissingCost(kind, text, None, _NO_ESTIMATE_TEXT)


def _estimate_from_other_sources(context: AnalysisContext) -> Iterator[MissingCost]:
    mean_price = pl.lit(context.mean_token_price, pl.Float64)
    # Forks are excluded, because their sources include the parent session's spend.
    reconciliation = context.measurements.get_population("reconciliation").filter(~col("is_fork").fill_null(False))
    exceeds_log = pl.coalesce(col("missed_tokens") < 0, col("cost_usd") > 1.01 * col("transcript_cost_usd") + 0.01)
    session_price = pl.coalesce(col("transcript_cost_usd") / col("transcript_total_tokens"), mean_price)
    excess_usd = pl.coalesce(
        (col("cost_usd") - col("transcript_cost_usd")).clip(0), -col("missed_tokens") * session_price
    )
    # If several sources exceed a session's log, the largest excess is used.
    if len(sessions := reconciliation.filter(exceeds_log).group_by("session").agg(usd=excess_usd.max())):
        text = (
            "what streams, run records or the agent's own total show"
            f" beyond the logs of {format_count(len(sessions), 'session')}"
        )
        method = "The source's own cost, or its tokens at the session's mean price."
        yield MissingCost("beyond_logs", text, _sum_known_values(sessions["usd"]), method)


def _estimate_incomplete_summaries(context: AnalysisContext) -> Iterator[MissingCost]:
    summaries = context.measurements.get_population("spend").filter("is_summary")
    if count := len(summaries.drop_nulls("cost_usd").filter("cost_is_partial")):
        text = f"the rest of {format_count(count, 'run')} without a log, priced from tokens or recorded in part"
        yield MissingCost("partial_summaries", text, None, _NO_ESTIMATE_TEXT)
    if len(unpriced := summaries.filter(col("cost_usd").is_null())):
        usd = _compute_cost(_sum_known_values(unpriced["total_tokens"]), context.mean_token_price)
        text = f"{format_count(len(unpriced), 'run')} with neither a log nor a cost"
        yield MissingCost("without_logs", text, usd, f"Their tokens, where known, {_MEAN_PRICE_PHRASE}.")


def _divide_sums(rows: pl.DataFrame, dividend_column: str, divisor_column: str) -> float | None:
    return sum_column(rows, dividend_column) / divisor if (divisor := sum_column(rows, divisor_column)) else None


def _compute_cost(count: object, unit_price: float | None) -> float | None:
    return count * unit_price if isinstance(count, int | float) and unit_price is not None else None


def _sum_known_values(values: pl.Series) -> float | None:
    return float(values.sum()) if values.count() else None
