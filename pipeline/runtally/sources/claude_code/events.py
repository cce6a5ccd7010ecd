"""Extract the transcript records that are neither responses nor tool results: prompts, events, hooks and links."""

from runtally.sources.claude_code.context_items import add_attachment
from runtally.sources.claude_code.limits import add_limit_rows
from runtally.sources.claude_code.records import ApiError, Compaction, ContextAttachment, HookRun, PromptOrigin, Record
from runtally.sources.claude_code.tables import COST_STATES, EVENTS, HOOK_RUNS, PROMPTS, SESSION_LINKS
from runtally.sources.contract import Read, round_half_up

RECORD_TYPES = {"system", "assistant", "cost-state", "attachment", "permission-mode", "pr-link", "continued-in"}
_SYSTEM_EVENTS = {"api_error": "api_retry", "compact_boundary": "compaction", "turn_duration": "turn_duration"}
# `error` can contain free text, so only these known codes are stored.
ERROR_CODES = frozenset(
    """account_on_hold authentication_failed billing_error cloud_credential_error invalid_request max_output_tokens
    model_not_found oauth_org_not_allowed overloaded rate_limit server_error unknown verification_required""".split()
)


def add_event_rows(read: Read, position: int, record: Record) -> bool:
    """Append the rows of a `record` whose type is in `RECORD_TYPES`. Return whether metrics use them."""
    record_type, session_id = record.type, record.sessionId
    if record_type == "cost-state":
        model_usages = (record.modelUsage or {}).items()
        model_rows = [
            {"model": model, "thinking_tokens": round_half_up(usage.thinkingTokens)} | usage.get_token_columns()
            for model, usage in model_usages
        ]
        for model_row in model_rows or [{}]:
            read.add_row(COST_STATES, position, session_id, cost_usd=record.totalCostUSD, **model_row)
        return True
    if record_type == "attachment" and type(record.attachment) is ContextAttachment:
        add_attachment(read, position, record, record.attachment)
    if record_type == "permission-mode":
        add_prompt(read, position, record)
    elif record_type in ("pr-link", "continued-in"):
        read.add_row(
            SESSION_LINKS,
            position,
            session_id,
            timestamp=record.timestamp,
            pr_repository=record.prRepository,
            pr_number=record.prNumber,
            continued_in_session_id=record.continuedInSessionId,
        )
    elif hooks := record.hookInfos or ([record.attachment] if isinstance(record.attachment, HookRun) else None):
        for duration_ms in (hook.durationMs for hook in hooks if hook.durationMs is not None):
            read.add_row(
                HOOK_RUNS, position, session_id, uuid=record.uuid, timestamp=record.timestamp, duration_ms=duration_ms
            )
    elif (
        event_type := _SYSTEM_EVENTS.get(record.subtype or "") if record_type == "system" else record.isApiErrorMessage
    ):
        _add_event(read, position, record, "api_error" if event_type is True else event_type)
        return True
    return False


def add_prompt(read: Read, position: int, record: Record) -> None:
    origin = record.origin.kind if isinstance(record.origin, PromptOrigin) else None
    read.rows[PROMPTS].append(
        (
            read.id,
            position,
            record.sessionId,
            record.timestamp,
            record.promptId,
            record.promptSource,
            origin,
            record.permissionMode,
            record.isSidechain,
            record.isMeta,
            record.isCompactSummary,
        )
    )


def _add_event(read: Read, position: int, record: Record, event_type: str) -> None:
    error, compaction = record.error, record.compactMetadata or Compaction()
    if record.quotaLimits:
        add_limit_rows(read, position, record.sessionId, record.timestamp, record.quotaLimits)
    read.add_row(
        EVENTS,
        position,
        record.sessionId,
        uuid=record.uuid,
        timestamp=record.timestamp,
        is_forked=bool(record.forkedFrom),
        version=record.version,
        entrypoint=record.entrypoint,
        type=event_type,
        detail=error if isinstance(error, str) and error in ERROR_CODES else compaction.trigger,
        status=error.status if isinstance(error, ApiError) and isinstance(error.status, int) else record.apiErrorStatus,
        tokens_before=compaction.preTokens,
        tokens_after=compaction.postTokens,
        duration_ms=record.durationMs,
        is_sidechain=record.isSidechain,
        retry_attempt=record.retryAttempt,
        max_retries=record.maxRetries,
        retry_in_ms=record.retryInMs,
        agent_id=record.agentId,
    )
