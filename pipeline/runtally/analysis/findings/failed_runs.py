"""Detect runs that failed."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from typing import Any

import polars as pl
from msgspec import Struct
from polars import col

from runtally.analysis.context import MIN_ROUTINE_DAYS, AnalysisContext, sum_column
from runtally.analysis.findings.finding import Detection

KIND = "failed_run"
TOOL_CALL_TIMEOUT = timedelta(hours=1)  # A run whose last tool call has had no result for this long has stopped.
DEFAULT_ATTEMPT_TIMEOUT = timedelta(hours=6)  # An attempt with no timeout and no end counts as running until then.
_MIN_DENIALS = 3


class FailedRun(Struct, frozen=True, kw_only=True):
    reason: str  # A value of `classify_failure`.
    ended_in_api_error: bool
    has_requests: bool
    final_error: str | None
    exit_code: int | None
    retry_index: int
    denied_call_count: int | None


class FailedRuns(Detection, frozen=True, kw_only=True):
    """The recent failures of one task or project."""

    last_failure: FailedRun
    last_failure_day: date
    is_task: bool
    is_unattended: bool
    failure_count: int
    recent_run_count: int
    consecutive_failure_count: int  # Among the latest runs that have ended.
    has_recovered: bool  # A run that started after the last failure had ended has succeeded.


def classify_failure(now: datetime) -> pl.Expr:
    """Return why a run counts as failed, or null. The way a log ends counts only for an unattended run."""
    has_no_outcome = col("outcome").is_null()
    is_overdue = pl.coalesce("due_to_end_at", col("at") + DEFAULT_ATTEMPT_TIMEOUT) < now
    has_stopped_in_call = (col("ending") == "unanswered_call") & (col("ended_at") < now - TOOL_CALL_TIMEOUT)
    is_stalled = (col("ending") == "denied_call") | (
        (col("denied_calls") >= _MIN_DENIALS) & (2 * col("denied_calls") >= col("turns") - 1)
    )
    return (
        pl.when(col("outcome").is_in(["timed_out", "cancelled"]))
        .then("outcome")
        .when("has_failed")
        .then(pl.lit("failed"))
        .when((col("source") == "run") & has_no_outcome & is_overdue)
        .then(pl.lit("no_end"))
        .when(col("is_unattended") & has_no_outcome & has_stopped_in_call)
        .then("ending")
        .when(col("is_unattended") & (has_no_outcome | (col("source") == "run")) & is_stalled)
        .then(pl.lit("denied_call"))
    )


def parse_failed_run(run: Mapping[str, Any]) -> FailedRun:
    """`run` is a row of `AnalysisContext.runs`, with the result of `classify_failure` as `failure`."""
    return FailedRun(
        reason=run["failure"],
        ended_in_api_error=run["ending"] == "api_error",
        has_requests=bool(run["turns"]),
        final_error=run["final_error"],
        exit_code=run["exit_code"],
        retry_index=run["retry_index"],
        denied_call_count=run["denied_calls"],
    )


def find_failed_runs(context: AnalysisContext) -> Iterator[FailedRuns]:
    is_failure, is_unattended = col("failure").is_not_null(), col("is_unattended").fill_null(False)
    is_unfinished = col("outcome").is_null() & ((col("source") == "run") | col("ending").eq_missing("unanswered_call"))
    is_completed, has_turns = ~is_failure & ~is_unfinished, col("turns").fill_null(0) > 0
    seen_at = pl.coalesce("at", "loaded_at")
    unattended_day_count = col("day").filter(is_unattended).n_unique().over("subject")
    is_last_routine_run = col("row") == col("row").filter("is_routine").max()
    runs = (
        context.runs.filter(~col("was_retried"))
        .with_columns(
            failure=classify_failure(context.clock_time),
            seen_at=seen_at,
            last_seen_at=pl.max_horizontal(seen_at, "ended_at"),
        )
        .with_columns(is_recent=col("last_seen_at") >= context.recent_since)
        # A person's session in the same project neither ends nor continues the failure of an unattended run.
        .with_columns(
            is_routine=(col("subject_kind") == "task") | (is_unattended & (unattended_day_count >= MIN_ROUTINE_DAYS))
        )
        .filter(
            is_unattended
            | ~(is_unattended & is_failure & (col("is_recent") | is_last_routine_run)).any().over("subject")
        )
        # A run without a turn is no success, unless none of the subject's has any.
        .with_columns(is_success=is_completed & (has_turns | ~(is_completed & has_turns).any().over("subject")))
        .with_columns(
            recovered_at=pl.coalesce("first_attempt_at", "loaded_at").filter("is_success").max().over("subject")
        )
        .with_columns(is_outstanding=is_failure & (col("last_seen_at") > col("recovered_at")).fill_null(True))
    )
    # An infrequent routine stays failed until its next run, even after the recent period.
    is_reported = (is_failure & col("is_recent")) | (col("is_outstanding") & col("is_routine"))
    runs = runs.with_columns(is_reported=is_reported).filter(col("is_reported").any().over("subject"))
    for subject_runs in runs.partition_by("subject"):
        detection = _summarise_failures(context, subject_runs)
        if context.is_active(detection.last_seen_at or context.now, KIND, detection.key):
            yield detection


def _summarise_failures(context: AnalysisContext, runs: pl.DataFrame) -> FailedRuns:
    failures = runs.filter("is_reported")
    last = failures.row(-1, named=True)
    is_routine, has_recovered = last["is_routine"], not failures["is_outstanding"].any()
    # The failures since the last success before the last failure, however long ago that was.
    streak_start = runs.filter("is_success", col("row") < last["row"])["row"].max()
    streak = runs.filter(col("failure").is_not_null(), col("row") > (-1 if streak_start is None else streak_start))
    occurred_at = streak["seen_at"][0] if is_routine else last["seen_at"]
    if has_recovered:
        is_current = context.is_unreported(last["last_seen_at"], last["loaded_at"])
    else:
        is_current = is_routine or context.is_in_alarm_period(last["last_seen_at"])
    return FailedRuns(
        subject=last["name"],
        key=(last["subject"],),
        since=context.to_local_day(
            streak["seen_at"][0] if is_routine and not has_recovered else failures["seen_at"][0]
        ),
        usd=sum_column(failures, "cost_usd") if failures["cost_usd"].count() else None,
        sessions=tuple(failures["session"].fill_null(failures["run_id"]).reverse()),
        is_alarm=bool(last["is_unattended"] or last["turns"] == 0) and is_current,
        can_recover=is_routine or has_recovered,
        occurred_at=occurred_at,
        last_seen_at=last["last_seen_at"],
        last_failure=parse_failed_run(last),
        last_failure_day=context.to_local_day(last["seen_at"]),
        is_task=last["subject_kind"] == "task",
        is_unattended=bool(last["is_unattended"]),
        failure_count=len(failures),
        recent_run_count=max(int(runs["is_recent"].sum()), len(failures)),
        consecutive_failure_count=0 if runs.filter(col("row") > last["row"])["is_success"].any() else len(streak),
        has_recovered=has_recovered,
    )
