"""The lake tables of transcripts. Rows of the first five are built as tuples, so their column order matters."""

from runtally.lake.tables import (
    BOOL,
    BRANCH,
    COUNTS_BY_NAME,
    DIRECTORY,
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
    define_record_table,
)

# The attributes that consecutive responses share, stored once at the position of the first such response.
CONTEXTS = define_record_table(
    "contexts",
    model=MODEL,
    is_sidechain=BOOL,
    is_embedded=BOOL,
    forked_from=ID,
    agent_id=ID,
    agent_type=NAME,
    parent_tool_use_id=ID,
    cwd=DIRECTORY,
    git_branch=BRANCH,
    version=VERSION,
    entrypoint=NAME,
    effort=NAME,
    skill=NAME,
    plugin=NAME,
    service_tier=NAME,
    speed=NAME,
    inference_geo=NAME,
    attributed_mcp_server=NAME,
    attributed_mcp_tool=NAME,
    advisor_model=MODEL,
)
# Claude Code writes a response once per content block. Consecutive copies with the same ids, thread, stop reason and
# usage are run-length encoded: one row at the position of the first copy, with their count in `copies`.
RESPONSES = define_record_table(
    "responses",
    context_position=INT,
    request_id=ID,
    message_id=ID,
    timestamp=TIME,
    stop_reason=NAME,
    **TOKENS,
    cache_creation_1h_tokens=INT,
    thinking_tokens=INT,
    web_searches=INT,
    web_fetches=INT,
    block_index=INT,
    copies=INT,
)
TOOL_USES = define_record_table(
    "tool_uses", response_position=INT, tool_use_id=ID, tool_name=TOOL, timestamp=TIME, caller=NAME
)
TOOL_RESULTS = define_record_table(
    "tool_results",
    tool_use_id=ID,
    timestamp=TIME,
    is_error=BOOL,
    result_bytes=INT,
    agent_id=ID,
    agent_type=NAME,
    prompt_id=ID,
)
# User records other than tool results, and changes of the permission mode.
PROMPTS = define_record_table(
    "prompts",
    timestamp=TIME,
    prompt_id=ID,
    prompt_source=NAME,
    origin=NAME,
    permission_mode=NAME,
    is_sidechain=BOOL,
    is_meta=BOOL,
    is_compact_summary=BOOL,
)
# One row per tool result that has an error classification, a launch status, a search count or git operations.
RESULT_DETAILS = define_record_table(
    "result_details",
    tool_use_id=ID,
    denial_kind=NAME,
    opens_like=TRUSTED_TEXT,  # The outcome inferred from the prefix of an error's text.
    status=TRUSTED_TEXT,
    workflow_id=ID,
    teammate=ID,
    team=ID,
    searches=INT,
    git_operations=TRUSTED_TEXT,
)
# Only for responses with several iterations, or with one whose type is not `message`.
ITERATIONS = define_record_table(
    "iterations", iteration=INT, type=NAME, model=MODEL, **TOKENS, cache_creation_1h_tokens=INT
)
CACHE_DIAGNOSES = define_record_table("cache_diagnoses", request_id=ID, reason=NAME, missed_tokens=INT)
EVENTS = define_record_table(
    "events",
    uuid=ID,
    timestamp=TIME,
    is_forked=BOOL,
    version=VERSION,
    entrypoint=NAME,
    type=TRUSTED_TEXT,
    detail=NAME,
    status=INT,
    tokens_before=INT,
    tokens_after=INT,
    duration_ms=FLOAT,
    is_sidechain=BOOL,
    retry_attempt=INT,
    max_retries=INT,
    retry_in_ms=FLOAT,
    agent_id=ID,
)
# A window of a plan's limit, as a transcript or an SDK stream states it.
LIMITS = define_record_table("claude_limits", timestamp=TIME, type=NAME, status=NAME, utilization=FLOAT, resets_at=TIME)
HOOK_RUNS = define_record_table("hook_runs", uuid=ID, timestamp=TIME, duration_ms=FLOAT)
# One row per attachment that adds skills, MCP servers, subagent types or hook output to a context, or withdraws them.
ATTACHMENTS = define_record_table(
    "attachments",
    uuid=ID,
    timestamp=TIME,
    is_sidechain=BOOL,
    agent_id=ID,
    type=TRUSTED_TEXT,
    item_bytes=COUNTS_BY_NAME,  # The size of each item's text.
    entry_changes=COUNTS_BY_NAME,  # In a delta, each item's entries (for a server, tools) added less removed.
)
# One row per tool call or slash command that names a skill, a subagent type, an MCP server or a plugin.
INVOCATIONS = define_record_table(
    "invocations",
    invocation_id=ID,
    timestamp=TIME,
    is_forked=BOOL,
    kind=TRUSTED_TEXT,
    name_hash=TRUSTED_TEXT,  # Of the name in lower case. The name itself is part of a prompt or a tool's input.
)
# A session's references: a pull request, or the session that continues it.
SESSION_LINKS = define_record_table(
    "session_links", timestamp=TIME, pr_repository=REPOSITORY, pr_number=INT, continued_in_session_id=ID
)
COST_STATES = define_record_table("cost_states", cost_usd=FLOAT, model=MODEL, **TOKENS, thinking_tokens=INT)
# One row per session and chunk: the time range of its records, and the attributes of the first one with a `cwd`.
SPANS = define_record_table(
    "spans",
    first_at=TIME,
    last_at=TIME,
    is_sidechain=BOOL,
    cwd=DIRECTORY,
    git_branch=BRANCH,
    version=VERSION,
    entrypoint=NAME,
    team=ID,
    teammate=ID,
    session_kind=NAME,
)
ALL_TABLES = [
    CONTEXTS,
    RESPONSES,
    TOOL_USES,
    TOOL_RESULTS,
    PROMPTS,
    RESULT_DETAILS,
    ITERATIONS,
    CACHE_DIAGNOSES,
    EVENTS,
    LIMITS,
    HOOK_RUNS,
    ATTACHMENTS,
    INVOCATIONS,
    SESSION_LINKS,
    COST_STATES,
    SPANS,
]
