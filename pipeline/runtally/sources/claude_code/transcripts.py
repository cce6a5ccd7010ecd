"""Extract rows from Claude Code transcripts. Every distinct copy of a response is stored; the SQL deduplicates."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

import msgspec

from runtally.lake.tables import Row
from runtally.parsing.repair import repair_line
from runtally.sources.claude_code import events, results, tables
from runtally.sources.claude_code.context_items import INVOKING_TOOLS, add_command_invocation, add_tool_invocation
from runtally.sources.claude_code.records import (
    CacheMiss,
    Caller,
    EmbeddedRecord,
    ForkOrigin,
    Iteration,
    Message,
    Progress,
    Record,
    ToolUseResult,
    Usage,
)
from runtally.sources.claude_code.results import EMPTY_TOOL_USE_RESULT
from runtally.sources.claude_code.schema import SCHEMA
from runtally.sources.contract import EARLIEST, LATEST, Format, Read, ResponsePatterns

TOOL_USE_TYPES = frozenset({"tool_use", "server_tool_use", "mcp_tool_use"})
# Record types that identify a transcript without a `message`. A `type` and a `sessionId` alone do not, because other
# tools' logs have both.
_TRANSCRIPT_ONLY_TYPES = frozenset(
    """agent-name ai-title api-request api-request-blob api-request-shape atis-latch bridge-session continued-in
    cost-state custom-title frame-link last-prompt mode permission-mode pr-link queue-operation
    worktree-state""".split()
)
_SESSIONLESS_TYPES = frozenset({"file-history-snapshot", "file-history-delta", "summary"})
_NO_USAGE, _NO_AGENT = Usage(), (None, None)


def extract_rows(read: Read, records: Sequence[Record], positions: Sequence[int]) -> int:
    """Append the rows of `records`, and return the number of records that metrics use.

    This is the hot loop of a load: it runs once per line, so it avoids function calls and keeps lookups local.
    """
    _add_spans(read, records, positions)
    read_id, rows = read.id, read.rows
    responses, tool_uses, tool_results = rows[tables.RESPONSES], rows[tables.TOOL_USES], rows[tables.TOOL_RESULTS]
    context_positions: dict[Row, int] = {}
    last_context: Row = ()
    last_copy_key: Row = ()
    last_timestamp = None
    context_position = response_position = used_count = 0
    for position, record in zip(positions, records, strict=True):
        record_type = record.type
        if is_embedded := record_type == "progress" and _unwrap_progress_record(read, record, position):
            record_type = record.type
        message, session_id, timestamp = record.message, record.sessionId, record.timestamp
        if type(message) is not Message or (
            record_type != "user" and (record_type != "assistant" or message.model == "<synthetic>")
        ):
            if record_type in events.RECORD_TYPES:
                used_count += events.add_event_rows(read, position, record)
            continue

        has_rows = record_type == "assistant"
        if has_rows:
            response_key = (
                record.requestId,
                message.id,
                message.stop_reason,
                message.model,
                message.usage,
                message.diagnostics,
            )
            thread_key = (session_id, record.isSidechain, is_embedded, record.forkedFrom)
            if (
                (response_key, thread_key) == last_copy_key
                and record.requestId
                and timestamp
                and last_timestamp
                and timestamp >= last_timestamp
            ):
                # A repeat of the previous response: increment its `copies`, the last column.
                responses[-1] = (*responses[-1][:-1], responses[-1][-1] + 1)
            else:
                last_copy_key, last_timestamp, response_position = (response_key, thread_key), timestamp, position
                usage = message.usage or _NO_USAGE
                context = (
                    session_id,
                    message.model,
                    record.isSidechain,
                    is_embedded,
                    _get_fork_session_id(record.forkedFrom) if record.forkedFrom else None,
                    record.agentId,
                    record.attributionAgent,
                    record.parentToolUseID,
                    record.cwd,
                    record.gitBranch,
                    record.version,
                    record.entrypoint,
                    record.effort if type(record.effort) is not float else str(record.effort),
                    record.attributionSkill,
                    record.attributionPlugin,
                    usage.service_tier,
                    usage.speed,
                    usage.inference_geo,
                    record.attributionMcpServer and record.attributionMcpServer.replace(" ", "_"),
                    record.attributionMcpTool,
                    record.advisorModel,
                )
                if context != last_context:
                    last_context, context_position = context, context_positions.setdefault(context, position)
                cache_creation, output_details, server_tool_use = (
                    usage.cache_creation,
                    usage.output_tokens_details,
                    usage.server_tool_use,
                )
                responses.append(
                    (
                        read_id,
                        position,
                        session_id,
                        context_position,
                        record.requestId,
                        message.id,
                        timestamp,
                        message.stop_reason,
                        usage.input_tokens,
                        usage.output_tokens,
                        usage.cache_creation_input_tokens,
                        usage.cache_read_input_tokens,
                        cache_creation and cache_creation.ephemeral_1h_input_tokens,
                        output_details and output_details.thinking_tokens,
                        server_tool_use and server_tool_use.web_search_requests,
                        server_tool_use and server_tool_use.web_fetch_requests,
                        record.apiBlockIndex,
                        1,
                    )
                )
                if (iterations := usage.iterations) and (
                    len(iterations) > 1 or iterations[0].type not in ("message", None)
                ):
                    _add_iterations(read, position, session_id, iterations)

                if (diagnostics := message.diagnostics) and diagnostics.cache_miss_reason:
                    _add_cache_diagnosis(read, position, record, diagnostics.cache_miss_reason)
        if type(blocks := message.content) is list:
            for block in blocks:
                if block.tool_use_id:
                    has_rows = True
                    content, is_error, tool_use_result = block.content, block.is_error, record.toolUseResult
                    if type(content) is str:
                        result_bytes: int | None = len(content) if content.isascii() else len(content.encode())
                    else:
                        result_bytes, is_error = results.measure_structured_result(block)
                    launched_agent: Row = _NO_AGENT
                    if type(tool_use_result) is not ToolUseResult:
                        tool_use_result = EMPTY_TOOL_USE_RESULT
                    if is_error or tool_use_result != EMPTY_TOOL_USE_RESULT or record.toolDenialKind:
                        results.add_details(read, position, record, block, tool_use_result)
                        launched_agent = results.get_launched_agent(tool_use_result)
                    tool_results.append(
                        (
                            read_id,
                            position,
                            session_id,
                            block.tool_use_id,
                            timestamp,
                            is_error,
                            result_bytes,
                            *launched_agent,
                            record.promptId,
                        )
                    )
                elif block.id and record_type == "assistant" and block.type in TOOL_USE_TYPES:
                    caller = block.caller.type if type(block.caller) is Caller else None
                    tool_uses.append(
                        (read_id, position, session_id, response_position, block.id, block.name, timestamp, caller)
                    )
                    if block.name in INVOKING_TOOLS:
                        add_tool_invocation(read, position, record, block, block.name)
        if has_rows:
            used_count += 1
        else:
            events.add_prompt(read, position, record)
            add_command_invocation(read, position, record, blocks)
    rows[tables.CONTEXTS] += [(read_id, position, *context) for context, position in context_positions.items()]
    return used_count


def _unwrap_progress_record(read: Read, record: Record, position: int) -> bool:
    """If the progress `record` embeds a subagent's message, copy its fields into `record` and return True."""
    data = record.data
    if type(data) is not Progress or type(embedded := data.message) is not EmbeddedRecord:
        return False
    if embedded.type not in ("assistant", "user"):
        return False
    record.type, record.message, record.requestId = embedded.type, embedded.message, embedded.requestId
    record.timestamp = read.validate_timestamp(embedded.timestamp, position) or record.timestamp
    record.isSidechain, record.agentId = True, data.agentId
    return True


def _get_fork_session_id(fork: ForkOrigin | str | bool) -> str:
    session_id = fork.sessionId if isinstance(fork, ForkOrigin) else fork
    return session_id if isinstance(session_id, str) else "unknown"


def _add_iterations(read: Read, position: int, session_id: str | None, iterations: list[Iteration]) -> None:
    for iteration_number, iteration in enumerate(iterations, 1):
        read.add_row(
            tables.ITERATIONS,
            position,
            session_id,
            iteration=iteration_number,
            type=iteration.type,
            model=iteration.model,
            input_tokens=iteration.input_tokens,
            output_tokens=iteration.output_tokens,
            cache_creation_tokens=iteration.cache_creation_input_tokens,
            cache_read_tokens=iteration.cache_read_input_tokens,
            cache_creation_1h_tokens=iteration.cache_creation and iteration.cache_creation.ephemeral_1h_input_tokens,
        )


def _add_cache_diagnosis(read: Read, position: int, record: Record, cache_miss: CacheMiss) -> None:
    read.add_row(
        tables.CACHE_DIAGNOSES,
        position,
        record.sessionId,
        request_id=record.requestId,
        reason=cache_miss.type,
        missed_tokens=cache_miss.cache_missed_input_tokens,
    )


def _add_spans(read: Read, records: Sequence[Record], positions: Sequence[int]) -> None:
    """Append one `SPANS` row per session in `records`, and set out-of-range timestamps in `records` to None."""
    records_by_session: defaultdict[str | None, list[Record]] = defaultdict(list)
    for session_id, consecutive_records in groupby(records, attrgetter("sessionId")):
        records_by_session[session_id] += consecutive_records
    spans = []
    for session_id, session_records in records_by_session.items():
        timestamps = [timestamp for record in session_records if (timestamp := record.timestamp)]
        first_at, last_at = min(timestamps, default=None), max(timestamps, default=None)
        if first_at and last_at and (first_at < EARLIEST or last_at >= LATEST):
            for position, record in zip(positions, records, strict=True):
                record.timestamp = read.validate_timestamp(record.timestamp, position)
            return _add_spans(read, records, positions)
        if session_id or any(record.message for record in session_records):
            first_record = next((record for record in session_records if record.cwd), session_records[0])
            team_record = next(filter(attrgetter("teamName"), session_records), first_record)
            read.add_directory(positions[0], session_id, first_record.cwd)
            spans.append(
                tables.SPANS.create_row(
                    read_id=read.id,
                    position=positions[0],
                    session_id=session_id,
                    first_at=first_at,
                    last_at=last_at,
                    is_sidechain=first_record.isSidechain,
                    cwd=first_record.cwd,
                    git_branch=first_record.gitBranch,
                    version=first_record.version,
                    entrypoint=first_record.entrypoint,
                    team=team_record.teamName,
                    teammate=team_record.teamName and team_record.agentName,
                    session_kind=first_record.sessionKind,
                )
            )
    read.rows[tables.SPANS] += spans
    if read.first_timestamp is None:
        read.first_timestamp = next((record.timestamp for record in records if record.timestamp), None)
    return None


def _is_whole_record(value: dict[str, Any]) -> bool:
    return isinstance(value.get("type"), str) and "sessionId" in value


def _matches_record(value: dict[str, Any], file_name: str) -> bool:
    record_type, has_message = str(value.get("type")), isinstance(value.get("message"), dict)
    if _is_whole_record(value):
        return (
            has_message
            or record_type in _TRANSCRIPT_ONLY_TYPES
            or not value.keys().isdisjoint(("parentUuid", "isSidechain"))
        )
    return (
        (record_type == "assistant" and has_message and "session_id" not in value)
        or (record_type == "summary" and "leafUuid" in value)
        or record_type == "file-history-snapshot"
    )


FORMAT = Format(
    kind="transcript",
    version=4,
    tables=tables.ALL_TABLES,
    matches_record=_matches_record,
    marker=re.compile(rb'"(?:parentUuid|isSidechain)"'),
    decoder=msgspec.json.Decoder(Record),
    is_own_record=lambda record: (record.sessionId and record.type) or record.type in _SESSIONLESS_TYPES,
    response_patterns=ResponsePatterns(
        usage=r'\A(?!.*"<synthetic>").*(?:"type":\s*"assistant"|"stop_reason"|"message":\s*\{\s*"(?:model|id)")',
        tool_call=r'"type":\s*"(?:server_|mcp_)?tool_use"',
        message_id=r'"message":\s*\{[^{}\[]{0,200}?"id":\s*"([^"\\]{1,128})"',
    ),
    extract_rows=extract_rows,
    known_schema=SCHEMA,
    repair_line=partial(repair_line, is_whole_record=_is_whole_record),
)
