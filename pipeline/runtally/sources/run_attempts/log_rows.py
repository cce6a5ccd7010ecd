"""The `log` of an attempt record: what the attempt added to its sessions' logs, as rows of the shapes in `sql/shapes/`.

`sql/queries/capture/log_rows.sql` selects the rows. Each names its `shape`, and has only that shape's columns.
"""

from typing import Any

import msgspec

from runtally import name_guards
from runtally.lake import tables
from runtally.lake.tables import BOOL, BRANCH, DIRECTORY, FLOAT, ID, INT, LABEL, MODEL, NAME, REMOTE, TOOL, VERSION
from runtally.sources.run_attempts.record import Cost, Count, Timestamp

_COMPOSITE_ID = tables.Column(ID.type, name_guards.guard_composite_identifier)
_TIMESTAMP = tables.TRUSTED_TEXT
_COLUMNS = {
    "shape": NAME,
    "session_id": ID,
    "row_id": _COMPOSITE_ID,  # Identifies the row within its shape, in every copy of the log.
    "occurred_at": _TIMESTAMP,
    "request_id": _COMPOSITE_ID,
    "directory": DIRECTORY,
    "git_branch": BRANCH,
    "git_remote": REMOTE,
    "model": MODEL,
    "claude_code_version": VERSION,
    "tool_name": TOOL,
    **dict.fromkeys(("started_at", "first_seen_at", "ended_at"), _TIMESTAMP),
    **dict.fromkeys("context_id usage_context_id thread_id agent_id tool_use_id".split(), ID),
    **dict.fromkeys(("repository", "pull_request", "figures"), LABEL),
    **dict.fromkeys(("price_factor", "logged_cost_usd", "duration_ms"), FLOAT),
    **dict.fromkeys(
        """agent entrypoint surface subagent_type provider platform speed service_tier skill effort stop_reason outcome
        kind reported_miss_reason error_type compaction_trigger record_type field""".split(),
        NAME,
    ),
    **tables.TOKENS,
    **dict.fromkeys(
        """cache_creation_1h_tokens thinking_tokens longest_prompt_tokens web_searches iteration result_bytes
        unbilled_searches tokens_before tokens_after""".split(),
        INT,
    ),
    **dict.fromkeys(
        """is_unattended is_fork is_resumed has_implicit_cache is_sidechain is_message_key is_inherited may_be_several
        is_subscription output_is_partial is_free has_result is_error has_record is_table""".split(),
        BOOL,
    ),
}
_FIELD_TYPES: dict[tables.Column, Any] = {INT: Count, FLOAT: Cost, BOOL: bool, _TIMESTAMP: Timestamp}

RUN_LOG_ROWS = tables.define_record_table("run_log_rows", row_index=INT, **_COLUMNS)
LogRow = msgspec.defstruct(
    "LogRow",
    [(name, _FIELD_TYPES.get(column, str) | None, None) for name, column in _COLUMNS.items()],
    forbid_unknown_fields=True,
    omit_defaults=True,
)
