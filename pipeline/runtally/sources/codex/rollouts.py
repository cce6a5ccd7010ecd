"""Extract rows from Codex rollouts. Each line is extracted independently; the SQL applies state from earlier lines."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import astuple

from runtally.parsing.repair import repair_line
from runtally.sources.codex import outcomes, tables
from runtally.sources.codex.records import ErrorInfo, LimitWindow, Payload, Record, Subagent, ThreadSpawn, Usage
from runtally.sources.codex.schema import SCHEMA
from runtally.sources.contract import Format, Read, ResponsePatterns

_RECORD_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "token_usage_record", "compacted")
_CALL_TYPES = {
    "function_call",
    "custom_tool_call",
    "local_shell_call",
    "tool_search_call",
    "web_search_call",
    "image_generation_call",
}
_OUTPUT_TYPES = {"function_call_output", "custom_tool_call_output", "tool_search_output"}
_THREAD_ID_IN_PATH = re.compile(r"rollout-[^/\\]*?-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})[^/\\]*$")
_NO_USAGE, _NO_WINDOW = Usage(), LimitWindow()


def extract_rows(read: Read, records: Sequence[Record], positions: Sequence[int]) -> int:
    thread_id, used_count = _get_thread_id(read), 0
    call_rows, result_rows, usage_rows = (read.rows[table] for table in (tables.CALLS, tables.RESULTS, tables.USAGE))
    for position, record in zip(positions, records, strict=True):
        if not (payload := record.payload):
            continue
        payload_type = payload.type if record.type == "response_item" or record.type == "event_msg" else record.type
        if payload_type == "reasoning" or payload_type == "message":
            continue
        row_prefix = read.id, position, thread_id, read.validate_timestamp(record.timestamp, position)
        if payload_type == "token_count":
            if (limits := payload.rate_limits) and (limits.primary or limits.secondary or limits.plan_type):
                windows = *astuple(limits.primary or _NO_WINDOW), *astuple(limits.secondary or _NO_WINDOW)
                read.rows[tables.LIMITS].append((*row_prefix, limits.limit_id, limits.plan_type, *windows))
            if not (info := payload.info):
                continue
            last, total = info.last_token_usage or _NO_USAGE, info.total_token_usage or _NO_USAGE
            usage_rows.append((*row_prefix, False, None, None, None, *astuple(last), *astuple(total), False))
        elif payload_type == "token_usage_record":
            counters = *astuple(payload.usage or _NO_USAGE), *astuple(payload.thread_token_usage or _NO_USAGE)
            usage_rows.append(
                (*row_prefix, True, payload.turn_id, payload.response_id, payload.model, *counters, False)
            )
        elif payload_type in _CALL_TYPES and record.type == "response_item":
            tool_name = payload.name or payload_type.removesuffix("_call")
            tool_name = f"{payload.namespace.removesuffix('__')}__{tool_name}" if payload.namespace else tool_name
            outcome = outcomes.classify_status(payload.status) if payload_type.endswith("_search_call") else None
            call_rows.append((*row_prefix, payload.call_id or payload.id, tool_name, outcome))
        elif payload_type in _OUTPUT_TYPES:
            outcome, result_bytes = outcomes.parse_output(payload.output)
            result_rows.append((*row_prefix, payload.call_id, outcome, False, result_bytes))
        elif (guardian := payload.guardian) and payload_type == "raw_response_completed":
            counters = *astuple(payload.token_usage or _NO_USAGE), *astuple(_NO_USAGE)
            usage_rows.append((*row_prefix, True, None, payload.response_id, guardian.model, *counters, True))
        else:
            _add_event_rows(read, position, thread_id, row_prefix[-1], payload_type, payload)
            continue
        used_count += 1
    return used_count


def _get_thread_id(read: Read) -> str:
    """Return the id in `read.header`, or the id in the file name if the header is missing or malformed."""
    header: Record | None = read.header
    if header and header.type == "session_meta" and header.payload and header.payload.id:
        return header.payload.id
    return match[1] if (match := _THREAD_ID_IN_PATH.search(read.path)) else "unknown"


def _add_event_rows(
    read: Read, position: int, thread_id: str, timestamp: datetime | None, payload_type: str | None, payload: Payload
) -> None:
    """Append the rows of a `payload` that is not usage, a tool call or a tool output."""

    def add_row(table: Any, **values: Any) -> None:
        read.add_row(table, position, thread_id, timestamp=timestamp, **values)

    if payload_type == "session_meta":
        _add_header(
            read, position, thread_id, read.validate_timestamp(payload.timestamp, position) or timestamp, payload
        )
    elif payload_type in ("task_started", "turn_started", "turn_context"):
        started_at = read.parse_epoch_ms(payload.started_at and 1000 * payload.started_at, position)
        effort = (payload.effort or "") if payload_type == "turn_context" else None
        add_row(tables.SETTINGS, turn_id=payload.turn_id, started_at=started_at, model=payload.model, effort=effort)
    elif payload_type == "thread_settings_applied" and payload.thread_settings:
        add_row(tables.SETTINGS, service_tier=payload.thread_settings.service_tier or "")
    elif payload_type == "compacted":
        is_unmetered = bytes(payload.message) == b'""' and not payload.compaction_response_id
        add_row(
            tables.EVENTS, type="compaction", detail=str(payload.window_id or "") or None, is_unmetered=is_unmetered
        )
    elif payload_type == "error" or (payload_type in ("task_complete", "turn_complete") and payload.error):
        error_code = (payload.error if isinstance(payload.error, ErrorInfo) else payload).codex_error_info
        add_row(
            tables.EVENTS,
            type="api_error",
            detail=next(iter(error_code), None) if isinstance(error_code, dict) else error_code,
        )
    elif payload_type == "collab_agent_spawn_end" or (
        payload_type == "sub_agent_activity" and payload.kind == "started"
    ):
        launched_thread_id = payload.new_thread_id or payload.agent_thread_id
        add_row(tables.EVENTS, type="launch", detail=launched_thread_id, call_id=payload.call_id or payload.event_id)
    elif (item := payload.item) and item.type == "SubAgentActivity":
        if payload_type == "item_completed" and item.kind == "started":
            add_row(tables.EVENTS, type="launch", detail=item.agent_thread_id, call_id=item.id)
    elif payload_type in outcomes.END_EVENTS and (outcome := outcomes.classify_event(payload)):
        add_row(tables.RESULTS, call_id=item.id if item else payload.call_id, outcome=outcome, is_event=True)
        if item and item.tool == "spawn_agent":
            for receiver in item.receiver_agents or ():
                add_row(tables.EVENTS, type="launch", detail=receiver.thread_id, call_id=item.id)


def _add_header(read: Read, position: int, thread_id: str, started_at: datetime | None, header: Payload) -> None:
    source, subagent = header.source, None
    if isinstance(source, dict):
        subagent = source.get("subagent")
        source = next(iter(source), None)
    subagent = subagent if isinstance(subagent, Subagent) else Subagent(other=subagent)
    spawn = subagent.thread_spawn or ThreadSpawn()
    read.first_timestamp = read.first_timestamp or started_at
    read.add_directory(position, thread_id, header.cwd, header.git.repository_url if header.git else None)
    read.add_row(
        tables.THREADS,
        position,
        thread_id,
        thread_id=header.id,
        started_at=started_at,
        cwd=header.cwd,
        git_branch=header.git and header.git.branch,
        version=header.cli_version,
        source=source,
        subagent_type=subagent.other or spawn.agent_role,
        provider=header.model_provider,
        forked_from_id=header.forked_from_id,
        parent_id=header.parent_thread_id or spawn.parent_thread_id,
        root_id=header.session_id,
    )


def _is_rollout_record(value: dict[str, Any]) -> bool:
    return value.get("type") in _RECORD_TYPES and isinstance(value.get("payload"), dict) and "timestamp" in value


FORMAT = Format(
    kind="codex_rollout",
    version=3,
    tables=tables.ALL_TABLES,
    matches_record=lambda value, _: _is_rollout_record(value),
    marker=re.compile(rb'"type":\s*"session_meta"'),
    decoder=msgspec.json.Decoder(Record),
    is_own_record=attrgetter("payload"),
    response_patterns=ResponsePatterns(
        usage=r'"type":\s*"token_(?:usage_record"|count"(?!,\s*"info":\s*null))|"(?:last_)?token_usage"',
        tool_call=rf'"type":\s*"(?:{"|".join(sorted(_CALL_TYPES))})"',
    ),
    extract_rows=extract_rows,
    repair_line=partial(repair_line, is_whole_record=_is_rollout_record),
    has_header=True,
    known_schema=SCHEMA,
)
