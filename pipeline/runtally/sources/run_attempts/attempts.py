"""Extract rows from attempt records."""

import re
from collections.abc import Sequence

import msgspec

from runtally.lake.tables import BOOL, DIRECTORY, FLOAT, ID, INT, LABEL, MODEL, NAME, TRUSTED_TEXT, define_record_table
from runtally.parsing.repair import RepairResult, repair_line
from runtally.sources.contract import Format, Read
from runtally.sources.run_attempts.log_rows import RUN_LOG_ROWS, LogRow
from runtally.sources.run_attempts.record import Attempt

# One row per id in `Attempt.session_ids`, or one row with a null `session_id` if the list is empty.
RUN_ATTEMPTS = define_record_table(
    "run_attempts",
    attempt_id=ID,
    run_id=ID,
    task=LABEL,
    retry_index=INT,
    folder=DIRECTORY,
    agent=NAME,
    started_at=TRUSTED_TEXT,
    timeout_ms=INT,
    ended_at=TRUSTED_TEXT,
    duration_ms=INT,
    outcome=NAME,
    exit_code=INT,
    error_type=NAME,
    usage_source=NAME,
    usage_is_partial=BOOL,
    input_tokens=INT,
    output_tokens=INT,
    cache_creation_input_tokens=INT,
    cache_read_input_tokens=INT,
    cost_usd=FLOAT,
    turn_count=INT,
    tool_use_count=INT,
    permission_denials=INT,
    model_id=MODEL,
    running_total=TRUSTED_TEXT,  # JSON, of numbers only.
    restarts_total=BOOL,
    has_log=BOOL,
)


class _LoadedAttempt(Attempt):
    log: list[LogRow] = msgspec.field(default_factory=list)  # type: ignore[valid-type]


def extract_rows(read: Read, records: Sequence[_LoadedAttempt], positions: Sequence[int]) -> int:
    for position, record in zip(positions, records, strict=True):
        fields = msgspec.structs.asdict(record) | msgspec.to_builtins(record.usage or {})
        fields["has_log"] = bool(record.log)
        if running_total := fields.get("running_total"):
            fields["running_total"] = msgspec.json.encode(running_total).decode()
        for session_id in [*record.session_ids] or (None,):
            read.add_directory(position, session_id, record.folder, checkout=record.checkout or None)
            read.add_row(
                RUN_ATTEMPTS,
                position,
                session_id,
                **{name: value for name, value in fields.items() if name in RUN_ATTEMPTS.columns},
            )
        for row_index, row in enumerate(map(msgspec.structs.asdict, record.log)):
            if (session_id := row.pop("session_id")) in record.session_ids:  # So that forgetting covers every row.
                read.add_row(RUN_LOG_ROWS, position, session_id, row_index=row_index, **row)
    return len(records)


def _repair_attempt(line: bytes, decoder: msgspec.json.Decoder[_LoadedAttempt]) -> RepairResult[_LoadedAttempt]:
    """Reject the entire record if any field is invalid."""
    result = repair_line(line, decoder)
    if result.dropped_fields or result.error:
        return RepairResult(error="not a valid attempt record of version 1")
    return result


FORMAT = Format(
    kind="attempt",
    version=3,
    tables=[RUN_ATTEMPTS, RUN_LOG_ROWS],
    matches_record=lambda value, _: "runtally_attempt" in value,
    marker=re.compile(rb'"runtally_attempt"'),
    decoder=msgspec.json.Decoder(_LoadedAttempt),
    extract_rows=extract_rows,
    repair_line=_repair_attempt,
)
