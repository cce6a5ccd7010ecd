"""The lake tables of rollouts. A row's `session_id` is the thread id of its file."""

from runtally.lake.tables import (
    BOOL,
    BRANCH,
    DIRECTORY,
    FLOAT,
    ID,
    INT,
    MODEL,
    NAME,
    TIME,
    TOOL,
    TRUSTED_TEXT,
    VERSION,
    define_record_table,
)

COUNTERS = ("input", "cached", "cache_write", "output", "reasoning")

# One row per `session_meta` record, including those that a fork copied from its parent.
THREADS = define_record_table(
    "codex_threads",
    thread_id=ID,
    started_at=TIME,
    cwd=DIRECTORY,
    git_branch=BRANCH,
    version=VERSION,
    source=NAME,
    subagent_type=NAME,
    provider=NAME,
    forked_from_id=ID,
    parent_id=ID,
    root_id=ID,
)
# Records that set the turn, model, service tier or effort of later records. An empty value clears the last two.
SETTINGS = define_record_table(
    "codex_settings", timestamp=TIME, turn_id=ID, started_at=TIME, model=MODEL, service_tier=NAME, effort=NAME
)
# Each `token_count` and `token_usage_record`: the response's counters, and the thread's running totals.
# A row with `is_guardian` is a record of the approval reviewer's or classifier's response, and has no totals.
USAGE = define_record_table(
    "codex_usage",
    timestamp=TIME,
    is_record=BOOL,
    turn_id=ID,
    response_id=ID,
    model=MODEL,
    **dict.fromkeys((f"{prefix}_{name}" for prefix in ("last", "total") for name in COUNTERS), INT),
    is_guardian=BOOL,
)
CALLS = define_record_table("codex_calls", timestamp=TIME, call_id=ID, tool_name=TOOL, outcome=TRUSTED_TEXT)
# A call's output, which has `result_bytes`, or its end event, which has `is_event`.
RESULTS = define_record_table(
    "codex_results", timestamp=TIME, call_id=ID, outcome=TRUSTED_TEXT, is_event=BOOL, result_bytes=INT
)
# `detail` is a compaction's window id, an error's code, or the id of a launched thread.
EVENTS = define_record_table(
    "codex_events", timestamp=TIME, type=TRUSTED_TEXT, detail=ID, call_id=ID, is_unmetered=BOOL
)
# The `rate_limits` of each `token_count` with a window or a plan. `resets_at` is in seconds since the Unix epoch.
_WINDOW_COLUMNS = {"used_percent": FLOAT, "window_minutes": INT, "resets_at": FLOAT, "resets_in_seconds": FLOAT}
LIMITS = define_record_table(
    "codex_limits",
    timestamp=TIME,
    limit_id=NAME,
    plan=NAME,
    **{f"{prefix}_{name}": kind for prefix in ("primary", "secondary") for name, kind in _WINDOW_COLUMNS.items()},
)
ALL_TABLES = [THREADS, SETTINGS, USAGE, CALLS, RESULTS, EVENTS, LIMITS]
