"""The fields that are decoded from a transcript line. The decoder skips all others without allocating them.

One struct serves every record type, because `type` comes late in a line and a tagged union would scan the line twice.
"""

from typing import Any

from msgspec import Raw, Struct

from runtally.sources.contract import Amount, Count, Instant, round_half_up


class TokenCounts(Struct, gc=False):
    input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    output_tokens: Count | None = None


class CacheCreation(Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = None


class Iteration(TokenCounts, gc=False):
    cache_creation: CacheCreation | None = None
    type: str | None = None
    model: str | None = None


class ServerToolUse(Struct, gc=False):
    web_search_requests: Count | None = None
    web_fetch_requests: Count | None = None


class OutputDetails(Struct, gc=False):
    thinking_tokens: Count | None = None


class Usage(TokenCounts, gc=False):
    server_tool_use: ServerToolUse | None = None
    service_tier: str | None = None
    cache_creation: CacheCreation | None = None
    inference_geo: str | None = None
    iterations: list[Iteration] | None = None
    speed: str | None = None
    output_tokens_details: OutputDetails | None = None


class Attachment(Struct, gc=False):
    data: Raw = Raw()


class ResultPart(Struct, gc=False):
    """One part of a tool result, decoded only to compute its size."""

    type: str | None = None
    text: str | None = None
    source: Attachment | str | None = None


class Caller(Struct, gc=False):
    type: str | None = None


class Block(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    name: str | None = None
    tool_use_id: str | None = None
    content: str | list[ResultPart | str] | ResultPart | None = None
    is_error: bool | None = None
    caller: Caller | str | None = None
    input: Raw = Raw()
    text: Raw = Raw()


class CacheMiss(Struct, gc=False):
    type: str | None = None
    cache_missed_input_tokens: Count | None = None


class Diagnostics(Struct, gc=False):
    cache_miss_reason: CacheMiss | None = None


class Message(Struct, gc=False):
    model: str | None = None
    id: str | None = None
    content: list[Block] | str | None = None
    stop_reason: str | None = None
    usage: Usage | None = None
    diagnostics: Diagnostics | None = None


class EmbeddedRecord(Struct, gc=False):
    """A subagent's record inside a `progress` record."""

    type: str | None = None
    timestamp: Instant | None = None
    message: Message | str | None = None
    requestId: str | None = None


class Progress(Struct, gc=False):
    message: EmbeddedRecord | str | None = None
    agentId: str | None = None


class ToolUseResult(Struct, gc=False):
    """A tool's structured result. Tools use these keys with arbitrary types, so every type is accepted."""

    agentId: Any = None
    agentType: Any = None
    status: Any = None
    runId: Any = None
    name: Any = None
    team_name: Any = None
    searchCount: Any = None
    gitOperation: Any = None


class HookRun(Struct, gc=False):
    durationMs: Amount | None = None


class ContextAttachment(HookRun, gc=False):
    """The payload of an `attachment` record. Its many types use these keys with arbitrary values."""

    type: Any = None
    content: Raw = Raw()
    hookName: Any = None
    hookEvent: Any = None
    names: Any = None
    skillCount: Any = None
    addedNames: Any = None
    addedTypes: Any = None
    addedLines: Any = None
    addedBlocks: Any = None
    removedNames: Any = None
    removedTypes: Any = None
    server: Any = None


class PromptOrigin(Struct, gc=False):
    kind: str | None = None


class ForkOrigin(Struct, gc=False):
    sessionId: str | None = None


class ApiError(Struct, gc=False):
    status: Count | str | None = None


class Compaction(Struct, gc=False):
    trigger: str | None = None
    preTokens: Count | None = None
    postTokens: Count | None = None


class ModelUsage(Struct, gc=False):
    inputTokens: Amount | None = None
    outputTokens: Amount | None = None
    cacheCreationInputTokens: Amount | None = None
    cacheReadInputTokens: Amount | None = None
    thinkingTokens: Amount | None = None

    def get_token_columns(self) -> dict[str, int | None]:
        """Return the token counts as integers, by lake column name."""
        return {
            "input_tokens": round_half_up(self.inputTokens),
            "output_tokens": round_half_up(self.outputTokens),
            "cache_creation_tokens": round_half_up(self.cacheCreationInputTokens),
            "cache_read_tokens": round_half_up(self.cacheReadInputTokens),
        }


class RateLimit(Struct, gc=False):
    status: str | None = None
    utilization: Amount | None = None  # A fraction of the limit.
    resetsAt: Amount | None = None  # In seconds since the Unix epoch.


class RateLimitInfo(RateLimit, gc=False):
    rateLimitType: str | None = None
    unifiedWindows: dict[str, RateLimit] | None = None


class Record(Struct, gc=False):
    # The decoder compares field names in declaration order, so the frequent ones come first.
    isSidechain: bool | None = None
    message: Message | str | None = None
    requestId: str | None = None
    type: str | None = None
    uuid: str | None = None
    timestamp: Instant | None = None
    toolUseResult: ToolUseResult | str | list[Raw] | float | bool | None = None
    entrypoint: str | None = None
    cwd: str | None = None
    sessionId: str | None = None
    version: str | None = None
    gitBranch: str | None = None
    promptId: str | None = None
    agentId: str | None = None
    effort: str | float | None = None
    attributionSkill: str | None = None
    attributionPlugin: str | None = None
    attributionAgent: str | None = None
    forkedFrom: ForkOrigin | str | bool | None = None
    data: Progress | str | list[Raw] | None = None
    parentToolUseID: str | None = None
    subtype: str | None = None
    isApiErrorMessage: bool | None = None
    apiErrorStatus: Count | None = None
    error: ApiError | str | None = None
    compactMetadata: Compaction | None = None
    durationMs: Amount | None = None
    totalCostUSD: Amount | None = None
    modelUsage: dict[str, ModelUsage] | None = None
    attachment: ContextAttachment | str | None = None
    hookInfos: list[HookRun] | None = None
    permissionMode: str | None = None
    promptSource: str | None = None
    origin: PromptOrigin | str | None = None
    isMeta: bool | None = None
    isCompactSummary: bool | None = None
    toolDenialKind: str | None = None
    attributionMcpServer: str | None = None
    attributionMcpTool: str | None = None
    advisorModel: str | None = None
    apiBlockIndex: Count | None = None
    retryAttempt: Count | None = None
    maxRetries: Count | None = None
    retryInMs: Amount | None = None
    teamName: str | None = None
    agentName: str | None = None
    sessionKind: str | None = None
    continuedInSessionId: str | None = None
    prNumber: Count | None = None
    prRepository: str | None = None
    quotaLimits: RateLimitInfo | None = None
