"""Extract rows from ad-sdlc exports. One invalid field rejects the record; nested summaries are stored as JSON text."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from runtally.lake.tables import BOOL, COUNTS_BY_TOOL, INT, TRUSTED_TEXT, VALIDATED_MODELS, define_record_table
from runtally.lake.working_directories import DIRECTORY_OF_EXPORT
from runtally.parsing import limits
from runtally.parsing.patterns import compile_pattern_check
from runtally.parsing.repair import (
    STRICT_JSON,
    RepairResult,
    decode_line_text,
    encode_json,
    is_oversized_malformed_line,
)
from runtally.parsing.validation_errors import find_first_error
from runtally.sources.ad_sdlc.records import Attempt, Pipeline, Record, Stage
from runtally.sources.contract import Format, Read

_COMMON_COLUMNS = {
    "session_id": TRUSTED_TEXT,
    "run_id": TRUSTED_TEXT,
    "recorded_at": TRUSTED_TEXT,
    "duration_ms": INT,
    "error_type": TRUSTED_TEXT,
    "turn_count": INT,
    "tool_use_count": INT,
    "tool_uses": COUNTS_BY_TOOL,
    "input_tokens": INT,
    "output_tokens": INT,
    "cache_read_input_tokens": INT,
    "cache_creation_input_tokens": INT,
    "usage_source": TRUSTED_TEXT,
}
ATTEMPTS = define_record_table(
    "export_attempts",
    **_COMMON_COLUMNS,
    stage=TRUSTED_TEXT,
    agent_type=TRUSTED_TEXT,
    retry_index=INT,
    attempt_id=TRUSTED_TEXT,
    sdk_session_id=TRUSTED_TEXT,
    sdk_resume=BOOL,
    started_at=TRUSTED_TEXT,
    ended_at=TRUSTED_TEXT,
    outcome=TRUSTED_TEXT,
    execution=TRUSTED_TEXT,
    model_id=VALIDATED_MODELS,
    models=VALIDATED_MODELS,
    sdk_version=TRUSTED_TEXT,
    claude_code_version=TRUSTED_TEXT,
    manifest=TRUSTED_TEXT,
)
STAGES = define_record_table(
    "export_stages",
    **_COMMON_COLUMNS,
    stage=TRUSTED_TEXT,
    agent_type=TRUSTED_TEXT,
    status=TRUSTED_TEXT,
    restored=BOOL,
    retry_count=INT,
    attempts=TRUSTED_TEXT,
    verification=TRUSTED_TEXT,
    approval=TRUSTED_TEXT,
    manifest=TRUSTED_TEXT,
)
PIPELINES = define_record_table(
    "export_pipelines",
    **_COMMON_COLUMNS,
    mode=TRUSTED_TEXT,
    status=TRUSTED_TEXT,
    exit_code=INT,
    started_at=TRUSTED_TEXT,
    ended_at=TRUSTED_TEXT,
    resume=TRUSTED_TEXT,
    stages=TRUSTED_TEXT,
    attempts=TRUSTED_TEXT,
    models=VALIDATED_MODELS,
    sdk_version=TRUSTED_TEXT,
    package_version=TRUSTED_TEXT,
    verification=TRUSTED_TEXT,
    approval=TRUSTED_TEXT,
)

AnyRecord = Attempt | Stage | Pipeline
_STRUCT_BY_KIND: dict[str, type[Record]] = {"attempt": Attempt, "stage": Stage, "pipeline": Pipeline}
_NO_USAGE = (None,) * 5
_encode_json = msgspec.json.Encoder().encode
_encode_sorted_json = msgspec.json.Encoder(order="deterministic").encode


def extract_rows(read: Read, records: Sequence[AnyRecord], positions: Sequence[int]) -> int:
    """Append one row per record. This is a hot loop, so rows are tuples in column order."""
    if project_match := DIRECTORY_OF_EXPORT.match(read.path):
        read.add_directory(positions[0], None, project_match[1])
    read_id, astuple = read.id, msgspec.structs.astuple
    attempts, stages, pipelines = read.rows[ATTEMPTS], read.rows[STAGES], read.rows[PIPELINES]
    for position, record in zip(positions, records, strict=True):
        common_values = (
            read_id,
            position,
            record.sessionId,
            record.runId,
            record.recordedAt,
            record.durationMs,
            record.errorType,
            record.turnCount,
            record.toolUseCount,
            _encode_sorted_json(record.toolUses),
            *(astuple(record.usage) if record.usage else _NO_USAGE),
        )
        if isinstance(record, Attempt):
            attempts.append(
                (
                    *common_values,
                    record.stage,
                    record.agentType,
                    record.retryIndex,
                    record.attemptId,
                    record.sdkSessionId,
                    record.sdkResume,
                    record.startedAt,
                    record.endedAt,
                    record.outcome,
                    record.execution,
                    record.modelId,
                    _encode_json(record.models),
                    record.sdkVersion,
                    record.claudeCodeVersion,
                    record.manifest and _encode_json(record.manifest),
                )
            )
        elif isinstance(record, Stage):
            stages.append(
                (
                    *common_values,
                    record.stage,
                    record.agentType,
                    record.status,
                    record.restored,
                    record.retryCount,
                    _encode_json(record.attempts),
                    record.verification and _encode_json(record.verification),
                    record.approval and _encode_json(record.approval),
                    record.manifest and _encode_json(record.manifest),
                )
            )
        else:
            pipelines.append(
                (
                    *common_values,
                    record.mode,
                    record.status,
                    record.exitCode,
                    record.startedAt,
                    record.endedAt,
                    _encode_json(record.resume),
                    _encode_json(record.stages),
                    _encode_json(record.attempts),
                    _encode_json(record.models),
                    record.sdkVersion,
                    record.packageVersion,
                    record.verification and _encode_json(record.verification),
                    record.approval and _encode_json(record.approval),
                )
            )
    return len(records)


def _repair_record(line: bytes, decoder: msgspec.json.Decoder[AnyRecord]) -> RepairResult[AnyRecord]:
    """Accept a `line` that only msgspec rejects (`1.0`, a duplicate key, a BOM), or return its first error."""
    if not (text := decode_line_text(line)):
        return RepairResult()
    try:
        if is_oversized_malformed_line(line):
            return RepairResult(error=limits.TOO_DENSE)
        value = STRICT_JSON.decode(text)
    except ValueError:
        return RepairResult(error="Invalid JSON")
    except RecursionError:
        return RepairResult(error=limits.TOO_DEEP)
    if not isinstance(value, dict):
        return RepairResult(error="(record): expected an object")
    if not (struct := _STRUCT_BY_KIND.get(str(value.get("kind")))):
        return RepairResult(error=f"kind: expected one of {', '.join(_STRUCT_BY_KIND)}")
    if error := find_first_error(value, struct):
        return RepairResult(error=error)
    return RepairResult([decoder.decode(encode_json(value))])


def _matches_record(value: dict[str, Any], file_name: str) -> bool:
    indicators = (
        str(value.get("kind")) in _STRUCT_BY_KIND,
        "schemaVersion" in value,
        "runId" in value and "recordedAt" in value,
    )
    return sum(indicators) >= 2


def _get_embedded_records(value: dict[str, Any]) -> list[Any] | None:
    """Return `metrics.records` if `value` is the output of `ad-sdlc run --format json`, else None."""
    records = metrics.get("records") if isinstance(metrics := value.get("metrics"), dict) else None
    return records if isinstance(records, list) else None


FORMAT: Format[AnyRecord] = Format(
    kind="export",
    version=2,
    tables=[ATTEMPTS, STAGES, PIPELINES],
    matches_record=_matches_record,
    marker=re.compile(rb'"schemaVersion":\s*1,\s*"kind":\s*"(?:attempt|stage|pipeline)"'),
    decoder=msgspec.json.Decoder(AnyRecord),
    extract_rows=extract_rows,
    repair_line=_repair_record,
    is_valid=compile_pattern_check(AnyRecord),
    split_document=_get_embedded_records,
    relative_cost=4,
)
