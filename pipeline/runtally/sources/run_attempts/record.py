"""The schema of an attempt record, version 1. It contains no command line and no output.

The record is written when the attempt starts, without an outcome, and rewritten when it ends.
"""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from runtally.checkouts import Checkout

Count = Annotated[int, Meta(ge=0, le=10**12)]
Cost = Annotated[float, Meta(ge=0, le=1e12)]
Id = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.:-]{1,128}\Z")]
Timestamp = Annotated[str, Meta(pattern=r"\A\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z\Z")]
Outcome = Literal["succeeded", "failed", "timed_out", "cancelled"]


class RunningTotal(Struct, forbid_unknown_fields=True):
    input: Count | None
    output: Count | None
    cache_creation: Count | None
    cache_read: Count | None
    cost: Cost | None


class Usage(Struct, forbid_unknown_fields=True):
    """The usage that the command's output reported, or with the source `log`, the sums of `Attempt.log`."""

    usage_source: Literal["result", "partial", "log", "none"]
    usage_is_partial: bool | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cost_usd: Cost | None = None
    turn_count: Count | None = None
    tool_use_count: Count | None = None
    permission_denials: Count | None = None
    model_id: str | None = None
    # What the stream reported, if the counts above leave out what it inherited from an earlier session or attempt.
    running_total: RunningTotal | UnsetType = UNSET
    restarts_total: bool | UnsetType = UNSET  # This agent version does not continue a resumed session's total.


class Attempt(Struct, forbid_unknown_fields=True, kw_only=True):
    runtally_attempt: Literal[1]
    attempt_id: Id
    run_id: Id
    task: Annotated[str, Meta(min_length=1, max_length=200)]
    retry_index: Count
    folder: str | None
    started_at: Timestamp
    checkout: Checkout | UnsetType = UNSET  # The one that contains `folder`.
    agent: Id | None = None  # Set only if the command is a known agent program.
    timeout_ms: Count | None = None
    ended_at: Timestamp | None = None
    duration_ms: Count | None = None
    outcome: Outcome | None = None
    exit_code: Count | None = None
    error_type: Id | None = None
    session_ids: list[Id] = []
    usage: Usage | None = None
    log: list[Any] | UnsetType = UNSET  # Of `LogRow`, whose module must not be imported before the command starts.
