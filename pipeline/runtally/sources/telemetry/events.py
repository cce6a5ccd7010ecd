"""The attributes that may be read from an agent's events, and the lake row of each event.

Events can hold prompts, commands and tool output, and agents add attributes often. So an attribute is read only if it
is a field of `Attributes`.
"""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from msgspec import field
from xxhash import xxh3_64_intdigest

from runtally.lake.tables import Row
from runtally.name_guards import hash_text
from runtally.sources.contract import Amount, Count, Instant, Read, count_bytes

CLAUDE_PREFIX = "claude_code."
_CLAUDE_SCOPE = "com.anthropic.claude_code"
_CLAUDE_SERVICES = ("claude-code", "claude-code-desktop", "cowork")
_CODEX_TYPES = {f"codex.{name}": name for name in ("user_prompt", "tool_decision", "tool_result")}
_GEMINI_TYPES = {
    "gemini_cli.user_prompt": "user_prompt",
    "gemini_cli.api_response": "api_request",
    "gemini_cli.api_error": "failed_attempt",
    "gemini_cli.tool_call": "tool_result",
    "gemini_cli.chat_compression": "compaction",
}


class Attributes(msgspec.Struct, gc=False):
    """The allow-list. A number or a flag may be written as a string."""

    name: str | None = field(name="event.name", default=None)
    timestamp: Instant | None = field(name="event.timestamp", default=None)
    session_id: str | None = field(name="session.id", default=None)
    service: str | None = field(name="service.name", default=None)
    service_version: str | None = field(name="service.version", default=None)
    app_version: str | None = field(name="app.version", default=None)
    email: str | None = field(name="user.email", default=None)
    user_id: str | None = field(name="user.id", default=None)
    machine: str | None = field(name="host.name", default=None)
    repository: str | None = field(name="vcs.repository.name", default=None)
    model: str | None = None
    duration_ms: Amount | None = None
    status_code: Count | str | None = None  # Old versions of Claude Code write `undefined`.
    error_type: str | None = None
    tool_name: str | None = None
    success: bool | None = None
    decision: str | None = None
    source: str | None = None

    # Claude Code and Cowork.
    sequence: Count | None = field(name="event.sequence", default=None)
    entrypoint: str | None = field(name="app.entrypoint", default=None)
    prompt_id: str | None = field(name="prompt.id", default=None)
    agent_name: str | None = field(name="agent.name", default=None)
    skill: str | None = field(name="skill.name", default=None)
    provider: str | None = field(name="anthropic.provider", default=None)
    plan: str | None = field(name="anthropic.plan", default=None)
    seat_type: str | None = field(name="anthropic.seat_type", default=None)
    command_name: str | None = None  # Only its presence is stored.
    agent_id: str | None = None
    parent_agent_id: str | None = None
    query_source: str | None = None
    request_id: str | None = None
    speed: str | None = None
    effort: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_creation_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_creation_5m_tokens: Count | None = None
    cache_creation_1h_tokens: Count | None = None
    cost_usd: Amount | None = None
    tool_use_id: str | None = None
    use_id: str | None = None
    decision_type: str | None = None
    decision_source: str | None = None
    tool_result_size_bytes: Count | None = None
    trigger: str | None = None
    pre_tokens: Count | None = None
    post_tokens: Count | None = None

    # Codex and Gemini CLI.
    input_token_count: Count | None = None
    output_token_count: Count | None = None

    # Codex.
    kind: str | None = field(name="event.kind", default=None)
    conversation_id: str | None = field(name="conversation.id", default=None)
    http_status: Count | None = field(name="http.response.status_code", default=None)
    error_message: Any = field(name="error.message", default=None)  # Only its presence is stored.
    output: Any = None  # Only its size is stored.
    cached_token_count: Count | None = None
    cache_write_token_count: Count | None = None
    reasoning_token_count: Count | None = None
    auth_mode: str | None = None
    service_tier: str | None = None
    model_reasoning_effort: str | None = None
    call_id: str | None = None
    mcp_server: str | None = None

    # Gemini CLI. In Codex, `tool_token_count` is the total.
    interactive: bool | None = None
    auth_type: str | None = None
    role: str | None = None
    cached_content_token_count: Count | None = None
    thoughts_token_count: Count | None = None
    tool_token_count: Count | None = None
    function_name: str | None = None
    mcp_server_name: str | None = None
    content_length: Count | None = None
    tokens_before: Count | None = None
    tokens_after: Count | None = None


ALLOWED_KEYS = frozenset(Attributes.__struct_encode_fields__)


class Event(NamedTuple):
    """One log record, in any encoding."""

    values: dict[str, Any]  # Its attributes, over those of its resource.
    name: str  # The record's own name or body, for one without `event.name`.
    scope: str
    scope_version: str | None
    time_ms: Callable[[], float | None]  # The record's own time, for one without `event.timestamp`.


def create_row(read: Read, position: int, event: Event) -> Row | None:
    """Return the `EVENTS` row of `event`, or None if no agent wrote it or it has nothing to count."""
    name = event.values.get("event.name") or event.name
    if not isinstance(name, str) or not (agent := _identify_agent(name, event)):
        return None
    values = _parse_attributes(read, position, event.values)
    if not (event_type := _get_event_type(agent, name, values)):
        return None
    timestamp = read.validate_timestamp(values.timestamp, position) or read.parse_epoch_ms(event.time_ms(), position)
    account = values.email or values.user_id
    session_id = values.conversation_id if agent == "codex" else values.session_id
    session_id = session_id or _create_session_id(agent, account, timestamp)
    if agent == "claude_code":
        version = event.scope_version or values.app_version
        tokens = values.input_tokens, values.output_tokens, values.cache_creation_tokens, values.cache_read_tokens
        thinking_tokens, tool_prompt_tokens, result_bytes = None, None, values.tool_result_size_bytes
    elif agent == "codex":
        version = values.app_version or values.service_version
        cache_tokens = values.cache_write_token_count, values.cached_token_count
        tokens = values.input_token_count, values.output_token_count, *cache_tokens
        thinking_tokens, tool_prompt_tokens = values.reasoning_token_count, None
        result_bytes = count_bytes(values.output) if isinstance(values.output, str) else None
    else:
        version = None  # `service.version` is that of Node.js.
        tokens = values.input_token_count, values.output_token_count, None, values.cached_content_token_count
        thinking_tokens, tool_prompt_tokens = values.thoughts_token_count, values.tool_token_count
        result_bytes = values.content_length
    return (
        read.id,
        position,
        session_id,
        _get_partition_id(session_id),
        agent,
        event_type,
        timestamp,
        values.sequence,
        values.service,
        version,
        values.entrypoint,
        values.interactive,
        account or None,
        values.machine or None,
        values.repository or None,
        values.prompt_id,
        values.command_name is not None,
        values.agent_id or None,
        values.parent_agent_id or None,
        values.agent_name or None,
        values.query_source or values.role or None,
        values.skill or None,
        values.request_id or None,
        values.model or None,
        values.provider or None,
        values.auth_mode or values.auth_type or None,
        values.plan or None,
        values.seat_type or None,
        values.speed or None,
        values.service_tier or None,
        values.effort or values.model_reasoning_effort or None,
        *tokens,
        values.cache_creation_5m_tokens,
        values.cache_creation_1h_tokens,
        thinking_tokens,
        tool_prompt_tokens,
        values.cost_usd,
        values.duration_ms,
        _parse_status(values.status_code) or values.http_status,
        values.error_type or None,
        values.tool_use_id or values.use_id or values.call_id or None,
        values.tool_name or values.function_name,
        values.mcp_server or values.mcp_server_name or None,
        values.success,
        values.decision or values.decision_type,
        values.source or values.decision_source,
        result_bytes,
        values.trigger,
        values.pre_tokens or values.tokens_before,
        values.post_tokens or values.tokens_after,
    )


def _identify_agent(name: str, event: Event) -> str | None:
    if name.startswith(("codex.", "gemini_cli.")):
        return name.partition(".")[0]
    is_claude = (
        event.scope.startswith(_CLAUDE_SCOPE)
        or event.name.startswith(CLAUDE_PREFIX)
        or name.startswith(CLAUDE_PREFIX)
        or event.values.get("service.name") in _CLAUDE_SERVICES
    )
    return "claude_code" if is_claude and name else None


def _parse_attributes(read: Read, position: int, values: dict[str, Any]) -> Attributes:
    """Convert `values`. Each invalid one is deleted, and listed in `dropped_values`."""
    while True:
        try:
            return msgspec.convert(values, Attributes, strict=False)
        except msgspec.ValidationError as error:
            del values[key := str(error).rpartition("`$.")[2].removesuffix("`")]
            read.drop_value(key, position)


def _get_event_type(agent: str, name: str, values: Attributes) -> str | None:
    """Return the `type` of the event `name`. An unknown event with token counts keeps its name, to be reported."""
    if agent == "claude_code":
        return name.removeprefix(CLAUDE_PREFIX)
    has_usage = values.input_token_count is not None or values.output_token_count is not None
    if name == "codex.sse_event" and values.kind == "response.completed" and has_usage:
        return "api_request"
    if name in ("codex.api_request", "codex.sse_event") and (values.error_message or (values.http_status or 0) >= 400):
        return "failed_attempt"
    return _CODEX_TYPES.get(name) or _GEMINI_TYPES.get(name) or (name if has_usage else None)


def _parse_status(status: int | str | None) -> int | None:
    if isinstance(status, str):
        return int(status) if len(status) == 3 and status.isdecimal() else None
    return status


def _create_session_id(agent: str, account: str | None, timestamp: datetime | None) -> str:
    """Return an id for the events without a session of one `agent`, `account` and UTC day."""
    return f"unknown-{hash_text(f'{agent} {account} {timestamp and timestamp.timestamp() // 86400}')}"


@lru_cache(maxsize=4096)
def _get_partition_id(session_id: str) -> int:
    """Return a negative number, which no `file_id` is."""
    return -1 - (xxh3_64_intdigest(session_id.encode()) >> 1)
