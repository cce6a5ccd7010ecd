"""Metrics of attempts, of ad-sdlc's runs and stages, and of the review file."""

from dataclasses import replace
from typing import get_args

import polars as pl
from polars import col

from runtally.metrics.metric import Metric, define_rate, define_total
from runtally.sources.ad_sdlc.records import Outcome

_GROUP_FILTERS: dict[str, pl.Expr | None] = {
    "all": None,
    **{outcome: col("outcome") == outcome for outcome in get_args(Outcome)},
    "retried": col("retry_index") > 0,
}
_MEASURES = {
    "duration_ms": ("duration_ms", "milliseconds", "Time"),
    "input_tokens": ("input_tokens", "tokens", "Uncached input"),
    "output_tokens": ("output_tokens", "tokens", "Output"),
    "cache_read_input_tokens": ("cache_read_input_tokens", "tokens", "Cache reads"),
    "cache_creation_input_tokens": ("cache_creation_input_tokens", "tokens", "Cache writes"),
    "turns": ("turn_count", "turns", "Turns"),
    "tool_uses": ("tool_use_count", "tool_uses", "Tool uses"),
}
_IS_COMPLETED = col("outcome") == "completed"
_IS_USAGE_PARTIAL = col("usage_is_partial")


def _define_attempt_metric(group: str, name: str, column: str, unit: str, label: str) -> Metric:
    return Metric(
        id=f"attempts.{group}.{name}",
        value=col(column),
        unit=unit,
        description=f"{label} of {group.replace('_', '-')} attempts",
        denominator_description=f"{group} attempts with a known value",
        where=_GROUP_FILTERS[group],
        partial=None if column == "duration_ms" else _IS_USAGE_PARTIAL,
    )


def _define_approval_metric(name: str, description: str) -> Metric:
    id, value = f"approval.{name}_decisions", col(f"approvals_{name}")
    return define_total(
        id,
        "decisions",
        description,
        value,
        population_name="runs",
        denominator_description="runs with an approval summary",
    )


# The 51 metrics of `ad-sdlc telemetry report`, in the same order.
STANDARD = [
    define_rate("runs.completed_rate", _IS_COMPLETED, "Recorded runs that completed", "runs with a pipeline record"),
    define_rate(
        "runs.verified_rate",
        col("verification_status") == "verified",
        "Runs that passed verification",
        "runs with a verification summary",
    ),
    define_rate(
        "runs.resume_success_rate",
        _IS_COMPLETED,
        "Resumed runs that went on to complete",
        "resumed runs",
        where=col("resumed"),
    ),
    define_rate(
        "runs.resume_after_decision_success_rate",
        _IS_COMPLETED,
        "Runs that completed after waiting for a decision",
        "runs resumed from awaiting_decision",
        where=col("resumed") & (col("prior_status") == "awaiting_decision"),
    ),
    _define_approval_metric("requested", "Approval decisions asked for"),
    _define_approval_metric("rejected", "Approval decisions that were rejections"),
    *(_define_attempt_metric(group, name, *measure) for group in _GROUP_FILTERS for name, measure in _MEASURES.items()),
    define_rate(
        "pull_requests.accepted_rate",
        col("accepted"),
        "Pull requests that were accepted",
        "supplied pull requests with a review outcome",
        source="supplied",
    ),
    define_total(
        "pull_requests.rework_minutes",
        "minutes",
        "Time that people spent on rework",
        denominator_description="supplied pull requests with recorded rework time",
        source="supplied",
    ),
    define_rate(
        "requirements.evidence_coverage",
        col("evidence"),
        "Requirements that have evidence",
        "supplied requirements with an evidence assessment",
        source="supplied",
    ),
]

_UNSUCCESSFUL_GROUP_FILTERS = {
    **{
        group: condition
        for group, condition in _GROUP_FILTERS.items()
        if condition is not None and group != "succeeded"
    },
    "unsuccessful_or_retried": (col("outcome") != "succeeded") | (col("retry_index") > 0).fill_null(False),
}

EXTENDED = [
    define_rate(
        "attempts.success_rate", col("outcome") == "succeeded", "Attempts that succeeded", "attempts with an outcome"
    ),
    *(_define_attempt_metric(group, "total_tokens", "total_tokens", "tokens", "Tokens") for group in _GROUP_FILTERS),
    *_define_attempt_metric("all", "duration_ms", *_MEASURES["duration_ms"]).with_quantiles()[1:],
    replace(
        _define_attempt_metric("all", "cost_usd", "cost_usd", "usd", "The agent's own estimate of the cost"),
        source="estimated",
    ),
    # The shares of all groups have the same denominator, so that they are comparable.
    *(
        Metric(
            id=f"attempts.{group}.{name}_share",
            kind="share",
            value=col(column) * condition.fill_null(False),
            share_of=col(column),
            unit="ratio",
            description=f"Share of {label} spent on {group.replace('_', ' ')} attempts",
            denominator_description=f"{label} of all attempts",
            partial=_IS_USAGE_PARTIAL & condition if name == "token" else None,
        )
        for group, condition in _UNSUCCESSFUL_GROUP_FILTERS.items()
        for name, column, label in (("token", "total_tokens", "tokens"), ("time", "duration_ms", "time"))
    ),
    define_total(
        "attempt_tools.calls",
        "tool_uses",
        "Tool uses of attempts, by tool",
        denominator_description="pairs of an attempt and a tool that it used",
        partial=_IS_USAGE_PARTIAL,
    ),
    define_rate(
        "stages.completed_rate",
        col("status") == "completed",
        "Stages that completed",
        "stages that were neither skipped nor restored",
        where=col("status") != "skipped",
    ),
    define_rate(
        "runs.strict_completed_rate",
        _IS_COMPLETED.fill_null(False),
        "Runs that completed, if one without a recorded end did not",
        "all runs, unrecorded too",
    ),
    *define_total(
        "runs.duration_ms", "milliseconds", "Run duration", denominator_description="runs with a pipeline record"
    ).with_quantiles(),
    define_total(
        "runs.unrecorded_tokens",
        "tokens",
        "Tokens of killed or unfinished runs, from their attempts",
        col("attempt_tokens"),
        denominator_description="unrecorded runs with known usage",
        where=~col("is_recorded"),
        partial=~col("is_recorded"),  # The attempt that was in progress has no record either.
    ),
    Metric(
        id="pull_requests.tokens_per_accepted",
        kind="mean",
        value=col("session_tokens"),
        unit="tokens",
        description="Tokens per accepted pull request",
        denominator_description="accepted pull requests whose session has known usage",
        where=col("accepted"),
        partial=col("tokens_are_partial"),
        source="supplied",
    ),
]
