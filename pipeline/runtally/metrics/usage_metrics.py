"""Metrics of requests, tool calls, sessions and runs, common to all agents."""

from dataclasses import replace

import polars as pl
from polars import col

from runtally.metrics.metric import Metric, define_rate, define_total

TOKEN_KINDS = {
    "input": "Uncached input tokens",
    "output": "Output tokens",
    "cache_creation": "Cache write tokens",
    "cache_read": "Cache read tokens",
    "thinking": "Thinking tokens (part of output)",
}
# The components of a request's cost by cause. They sum to `cost_usd`.
COST_CAUSES = {
    "start": "Opening context",
    "replies": "Earlier replies",
    "tool_results": "Tool results",
    "prompts": "Prompts and reminders",
    "output": "Output",
    "cache_misses": "Cache misses",
    "other": "Inherited history and other",
}
# The components of the same cost by billed token kind. They and web searches sum to `cost_usd`.
BILLED_TOKEN_KINDS = {
    "input": "Uncached input",
    "cache_write": "Cache writes",
    "cache_read": "Cache reads",
    "generated": "Output",
}
PROMPT_TOKENS = col("total_tokens") - col("output_tokens").fill_null(0)
SUMMARY_LABEL = "Runs without a log"  # Their cost is in the total, but in no component.
IS_SUMMARY = col("is_summary")

_OUTPUT_KINDS = ("output", "thinking", "generated")  # Lower bounds in an unfinished response.
_IS_OUTPUT_PARTIAL = col("output_is_partial")


def _define_cost(id: str, description: str, value: pl.Expr | None = None, **overrides: object) -> Metric:
    return define_total(id, "usd", description, value, source="estimated", **overrides)


COSTS = [
    _define_cost(
        "cost.total_usd",
        "Total cost: of requests, and of runs known only from a summary",
        col("cost_usd"),
        population_name="spend",
        partial=col("cost_is_partial"),
        gap_figure="spend_cost",
        denominator_description="requests and summaries with a known value",
    ),
    _define_cost(
        "cost.discounted_usd",
        "Total cost after the config's discounts; absent if it has none",
        col("discounted_cost_usd"),
        population_name="spend",
        partial=col("cost_is_partial"),
        gap_figure="spend_cost",
        denominator_description="requests and summaries with a known value",
    ),
    _define_cost(
        "cost.summary_usd",
        "Cost of runs known only from a run record, a stream or an attempt",
        col("cost_usd"),
        population_name="spend",
        where=IS_SUMMARY,
        partial=col("cost_is_partial"),
        zero_if_present="requests",
        denominator_description="summaries with a known value",
    ),
    define_total(
        "cost.total_tokens",
        "tokens",
        "Tokens of requests and summaries",
        population_name="spend",
        partial=_IS_OUTPUT_PARTIAL,
        gap_figure="spend_tokens",
        denominator_description="requests and summaries with a known value",
    ),
]
_REQUESTS = [
    define_total(
        "requests.count",
        "turns",
        "API requests",
        col("member_count") * ~(col("is_advisor") | IS_SUMMARY),
        gap_figure="requests",
    ),
    *(
        define_total(
            f"requests.{kind}_tokens",
            "tokens",
            label,
            partial=_IS_OUTPUT_PARTIAL if kind in _OUTPUT_KINDS else None,
            gap_figure=kind,
        )
        for kind, label in TOKEN_KINDS.items()
    ),
    define_total(
        "requests.total_tokens", "tokens", "Tokens of all kinds", partial=_IS_OUTPUT_PARTIAL, gap_figure="tokens"
    ),
    _define_cost("requests.cost_usd", "Cost at list price", partial=_IS_OUTPUT_PARTIAL, gap_figure="cost"),
    define_total(
        "requests.cache_rewrite_tokens",
        "tokens",
        "Cache writes that the thread's previous request had cached",
        gap_figure="rest",
    ),
    Metric(
        id="requests.cache_hit_rate",
        kind="share",
        value=col("cache_read_tokens"),
        share_of=PROMPT_TOKENS,
        unit="ratio",
        description="Share of prompt tokens read from the cache",
        denominator_description="uncached input, cache writes and cache reads of requests that report cache reads",
    ),
    define_rate(
        "requests.subagent_rate",
        col("is_sidechain"),
        "Share of requests made by subagents",
        "requests",
        gap_figure="subagents",
    ),
    Metric(
        id="requests.subagent_token_share",
        kind="share",
        value=col("total_tokens") * col("is_sidechain"),
        share_of=col("total_tokens"),
        unit="ratio",
        description="Share of tokens used by subagents",
        denominator_description="tokens of requests with usage",
        partial=_IS_OUTPUT_PARTIAL,
        gap_figure="subagents",
    ),
    replace(
        define_total("requests.sessions", "sessions", "Sessions that made a request", col("session")),
        kind="distinct",
        gap_figure="session_count",
    ),
]
_COMPONENTS = [
    _define_cost(
        f"{prefix}.{component}_usd",
        f"Cost by {grouping}: {label.lower()}",
        population_name="requests",
        gap_figure="rest",
        partial=_IS_OUTPUT_PARTIAL if component in _OUTPUT_KINDS else None,
    )
    for prefix, grouping, components in (
        ("spend", "cause", COST_CAUSES),
        ("billed", "kind of token", BILLED_TOKEN_KINDS),
    )
    for component, label in components.items()
]
# These share the aggregation of `COSTS`, which is faster than aggregating the requests a second time.
REQUESTS = [replace(metric, population_name="spend", where=~IS_SUMMARY) for metric in (*_REQUESTS, *_COMPONENTS)]

_UNEXECUTED_OUTCOMES = {
    "rejected": "a person declined",
    "denied": "a permission rule or mode denied",
    "cancelled": "were cut off",
}
TOOL_CALLS = [
    define_total(
        "tool_calls.count",
        "calls",
        "Tool calls",
        col("member_count"),
        zero_if_present="requests",
        gap_figure="tool_calls",
    ),
    define_rate(
        "tool_calls.error_rate",
        col("has_failed"),
        "Share of tool calls that failed",
        "tool calls that ran and have a result",
        where=~col("call_outcome").is_in(list(_UNEXECUTED_OUTCOMES)).fill_null(False),
    ),
    *(
        define_total(
            f"tool_calls.{outcome}",
            "calls",
            f"Tool calls that {label}",
            col("member_count"),
            where=col("call_outcome") == outcome,
            zero_if_present="requests",
        )
        for outcome, label in _UNEXECUTED_OUTCOMES.items()
    ),
    *define_total(
        "tool_calls.result_bytes",
        "bytes",
        "Size of tool results",
        value_list_column="result_bytes_values",
        gap_figure="tool_calls",
    ).with_quantiles(),
    *define_total(
        "tool_calls.duration_ms",
        "milliseconds",
        "Time from tool call to result",
        value_list_column="duration_ms_values",
        gap_figure="tool_calls",
    ).with_quantiles(),
    define_total(
        "tool_calls.result_tokens",
        "tokens",
        "Tokens that tool results added",
        source="estimated",
        gap_figure="tool_calls",
    ),
    _define_cost("tool_calls.cost_usd", "Cost of adding and carrying tool results", gap_figure="tool_calls"),
]

EVENTS = [
    define_rate(
        "subagents.record_rate",
        col("has_record"),
        "Share of launched subagents that left a record",
        "launched subagents",
    ),
    define_total(
        "subagents.recorded", "subagents", "Launched subagents found; others are missing", pl.when("has_record").then(1)
    ),
    define_total(
        "api_errors.count",
        "errors",
        "API errors that ended a turn",
        col("weight"),
        where=col("type") == "api_error",
        zero_if_present="requests",
    ),
    define_total(
        "api_errors.retries",
        "retries",
        "API errors that were retried",
        col("weight"),
        where=col("type") == "api_retry",
        zero_if_present="requests",
    ),
    define_total("compactions.count", "compactions", "Compactions", col("weight"), zero_if_present="requests"),
    define_total("compactions.tokens_before", "tokens", "Context size before compaction"),
]


def _build_partial_condition(figure: str) -> pl.Expr:
    return col("tokens_are_partial") & col("only_short_in").list.contains(figure).fill_null(True)


_HAS_UNFINISHED_RESPONSE = _IS_OUTPUT_PARTIAL & (
    (col("lower_bound_share") > 0).fill_null(False) | ~col("tokens_are_partial")
)
_SESSION_PARTIAL_CONDITIONS = {
    "output": _build_partial_condition("output") | _HAS_UNFINISHED_RESPONSE,
    "thinking": _build_partial_condition("thinking") | _HAS_UNFINISHED_RESPONSE | col("thinking_is_partial"),
}
_IS_TRUNCATED = col("turns_are_partial")
_SESSION_USAGE = [
    *define_total("sessions.turns", "turns", "Turns of sessions", partial=_IS_TRUNCATED).with_quantiles(),
    *define_total(
        "sessions.tool_calls",
        "calls",
        "Tool calls of sessions",
        partial=col("tool_calls_are_partial"),
        gap_figure="session_tool_calls",
    ).with_quantiles(),
    *(
        define_total(
            f"sessions.{kind}_tokens",
            "tokens",
            f"{label} of sessions",
            partial=_SESSION_PARTIAL_CONDITIONS.get(kind, _build_partial_condition(kind)),
        )
        for kind, label in TOKEN_KINDS.items()
    ),
    *define_total(
        "sessions.total_tokens",
        "tokens",
        "Tokens of sessions",
        partial=_build_partial_condition("tokens") | _HAS_UNFINISHED_RESPONSE,
    ).with_quantiles(),
    *_define_cost("sessions.cost_usd", "Cost of sessions", partial=col("cost_is_partial")).with_quantiles(),
    *define_total(
        "sessions.duration_ms",
        "milliseconds",
        "Time from a session's start to its end, pauses included",
        partial=_IS_TRUNCATED & (col("source") == "run_record"),
    ).with_quantiles(),
    *define_total("sessions.active_ms", "milliseconds", "Active time of sessions").with_quantiles()[:2],
    define_total("sessions.cold_start_tokens", "tokens", "Cache writes of the first request"),
    *define_total(
        "sessions.cold_start_context_total", "tokens", "Cold start: first request's cache writes and reads"
    ).with_quantiles(),
    define_total("sessions.cold_start_prompt_tokens", "tokens", "Whole prompt of the first request"),
    _define_cost("sessions.cold_start_usd", "Cost of the first request's prompt"),
]
SESSIONS = [
    define_total(
        "sessions.count",
        "sessions",
        "Sessions, and runs that died before they had one",
        pl.when(col("source").is_not_null()).then(1),
        gap_figure="session_count",
    ),
    *(
        replace(
            metric,
            where=col("turns").ne_missing(0),
            gap_figure=metric.gap_figure or ("sessions" if metric.kind == "total" else None),
        )
        for metric in _SESSION_USAGE
    ),
]

RUNS = [
    define_total(
        "task_runs.failed",
        "runs",
        "Runs that failed, by outcome or by an API error at the end",
        col("has_failed").cast(pl.Int32),
    ),
    define_rate(
        "schedules.captured_rate",
        col("is_captured"),
        "Share of scheduled runs that left a record",
        "runs that were due since the history starts",
        population_name="due_runs",
    ),
]
