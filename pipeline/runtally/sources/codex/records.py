"""The fields that are decoded from a rollout line. One `Payload` serves every type, because most share their keys."""

from typing import Any

from msgspec import Raw, Struct

from runtally.sources.contract import Amount, Count, Instant


class Usage(Struct, gc=False):
    input_tokens: Count | None = None
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    output_tokens: Count | None = None
    reasoning_output_tokens: Count | None = None


class TokenInfo(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class LimitWindow(Struct, gc=False):
    used_percent: Amount | None = None
    window_minutes: Count | None = None
    resets_at: Amount | None = None  # In seconds since the Unix epoch.
    resets_in_seconds: Amount | None = None  # Old versions have this instead.


class RateLimits(Struct, gc=False):
    limit_id: str | None = None
    primary: LimitWindow | None = None
    secondary: LimitWindow | None = None
    plan_type: str | None = None


class GitInfo(Struct, gc=False):
    branch: str | None = None
    repository_url: str | None = None


class ThreadSettings(Struct, gc=False):
    service_tier: str | None = None


class ThreadSpawn(Struct, gc=False):
    parent_thread_id: str | None = None
    agent_role: str | None = None


class Subagent(Struct, gc=False):
    thread_spawn: ThreadSpawn | None = None
    other: str | None = None  # The type of a built-in subagent, such as `guardian`.


class Guardian(Struct, gc=False):
    model: str | None = None


class OutputPart(Struct, gc=False):
    text: str | None = None
    image_url: Raw = Raw()


class ReceiverAgent(Struct, gc=False):
    thread_id: str | None = None


class ItemError(Struct, gc=False):
    message: str | None = None


class Item(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    status: Any = None
    exit_code: int | None = None
    tool: str | None = None
    error: ItemError | str | None = None
    receiver_agents: list[ReceiverAgent] | None = None
    kind: Any = None
    agent_thread_id: str | None = None


class McpResponse(Struct, gc=False):
    isError: bool | None = None


class McpResult(Struct, gc=False):
    Ok: McpResponse | None = None
    Err: Any = None


class ErrorInfo(Struct, gc=False):
    codex_error_info: str | dict[str, Raw] | None = None


class Payload(ErrorInfo, gc=False):
    # The decoder compares field names in declaration order, so the frequent ones come first.
    type: str | None = None
    id: str | None = None
    call_id: str | None = None
    name: str | None = None
    output: str | list[OutputPart] | OutputPart | None = None
    info: TokenInfo | None = None
    rate_limits: RateLimits | None = None
    message: Raw = Raw()
    status: Any = None
    turn_id: str | None = None
    namespace: str | None = None
    started_at: Amount | None = None
    model: str | None = None
    effort: str | None = None
    thread_settings: ThreadSettings | None = None
    response_id: str | None = None
    usage: Usage | None = None
    thread_token_usage: Usage | None = None
    window_id: str | int | None = None
    compaction_response_id: str | None = None
    item: Item | None = None
    exit_code: int | None = None
    success: bool | None = None
    result: McpResult | str | list[Raw] | None = None
    error: ErrorInfo | str | None = None
    kind: Any = None
    event_id: str | None = None
    agent_thread_id: str | None = None
    new_thread_id: str | None = None
    timestamp: Instant | None = None
    cwd: str | None = None
    cli_version: str | None = None
    source: dict[str, Subagent | str | None] | str | None = None  # An object has one key, the source's kind.
    model_provider: str | None = None
    git: GitInfo | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    session_id: str | None = None
    guardian: Guardian | None = None
    token_usage: Usage | None = None


class Record(Struct, gc=False):
    timestamp: Instant | None = None
    type: str | None = None
    payload: Payload | None = None
