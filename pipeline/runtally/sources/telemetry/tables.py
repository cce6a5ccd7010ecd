"""The lake tables of OpenTelemetry exports. A line is one batch, so its events share a `position`."""

from runtally.lake.tables import (
    ACCOUNT,
    BOOL,
    FLOAT,
    ID,
    INT,
    MODEL,
    NAME,
    REPOSITORY,
    TIME,
    TOKENS,
    TOOL,
    TRUSTED_TEXT,
    VERSION,
    Table,
    define_record_table,
)

# One row per event. Every event of Claude Code has a row, because a missing `sequence` number shows a loss.
EVENTS = define_record_table(
    "telemetry_events",
    partition_id=INT,  # A hash of `session_id`; see `sql/shapes/all_links.sql`.
    agent=TRUSTED_TEXT,
    type=NAME,  # Claude Code's name for the event; `failed_attempt` is an error that the agent may have retried.
    timestamp=TIME,
    sequence=INT,
    service=NAME,
    version=VERSION,
    entrypoint=NAME,
    is_interactive=BOOL,
    account=ACCOUNT,
    machine=NAME,
    repository=REPOSITORY,
    prompt_id=ID,
    is_command=BOOL,  # The prompt was a slash command.
    agent_id=ID,
    parent_agent_id=ID,
    agent_name=NAME,
    query_source=NAME,
    skill=NAME,
    request_id=ID,
    model=MODEL,
    provider=NAME,
    auth_mode=NAME,
    plan=NAME,
    seat_type=NAME,
    speed=NAME,
    service_tier=NAME,
    effort=NAME,
    **TOKENS,  # As reported: for Codex and Gemini CLI, `input_tokens` includes the cache.
    cache_creation_5m_tokens=INT,
    cache_creation_1h_tokens=INT,
    thinking_tokens=INT,
    tool_prompt_tokens=INT,
    cost_usd=FLOAT,
    duration_ms=FLOAT,
    status=INT,
    error_type=NAME,
    tool_use_id=ID,
    tool_name=TOOL,
    mcp_server=NAME,
    is_success=BOOL,
    decision=NAME,
    decision_source=NAME,
    result_bytes=INT,
    trigger=NAME,
    tokens_before=INT,
    tokens_after=INT,
)
# One row per line that has events. A batch that was sent again has the same `digest`.
BATCHES = Table("telemetry_batches", read_id=INT, position=INT, digest=INT)
