"""Run a command, and record the outcome of each attempt. Recording never changes the command's result."""

import logging
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO

from msgspec import UNSET
from msgspec.structs import replace

from runtally import name_guards
from runtally.capture import attempts
from runtally.capture.current_directory import get_working_directory, is_directory_excluded
from runtally.capture.standard_streams import STDERR, STDOUT
from runtally.capture.supervisor import OutputHandlers, ProcessResult, Supervisor
from runtally.capture.transcript_files import measure_history
from runtally.checkouts import find_checkout
from runtally.config_discovery import find_exclude_patterns
from runtally.credentials import strip_credentials
from runtally.errors import UserError, describe_failure
from runtally.sources import find_agent_by_program
from runtally.sources.agent_command import AgentCommand
from runtally.sources.claude_code import command as claude_command
from runtally.sources.codex import command as codex_command
from runtally.sources.run_attempts.record import Attempt, Outcome
from runtally.store.layout import StoreLayout
from runtally.text import format_path
lazy from runtally.capture.destination import resolve_destination
lazy from runtally.capture.outbox import Outbox
lazy from runtally.capture.session_logs import add_session_logs

logger = logging.getLogger(__name__)

_MAX_OUTPUT_BYTES = 1 << 30
_MAX_HEADER_BYTES = 1 << 16


def run_task(
    store: StoreLayout,
    destination: str | None,
    task: str,
    command: Sequence[str],
    timeout: timedelta | None,
    retries: int,
) -> int:
    """Return the last attempt's return code, which is -N after death by signal N."""
    task = " ".join(strip_credentials(format_path(task)).split())
    if not task or name_guards.guard_label(task) != task:
        raise UserError("--task: expected a name of 1 to 200 characters")
    outbox = Outbox(store, resolve_destination(destination)) if destination else None
    supervisor, run_id = Supervisor(may_retry=retries > 0), str(uuid.uuid4())
    agent, directory = find_agent_by_program(Path(command[0]).stem.lower()), get_working_directory()
    is_recorded, exclude_patterns = False, []
    with _log_recording_errors():
        exclude_patterns = find_exclude_patterns(None, store)
        is_recorded = not is_directory_excluded(store, exclude_patterns, directory)
    for retry_index in range(retries + 1):
        attempt = Attempt(
            runtally_attempt=1,
            attempt_id=str(uuid.uuid4()),
            run_id=run_id,
            task=task,
            retry_index=retry_index,
            folder=directory,
            checkout=find_checkout(directory or "") or UNSET,
            started_at=_format_current_time(),
            agent=agent,
            timeout_ms=round(timeout.total_seconds() * 1000) if timeout else None,
        )
        path = attempts.get_attempt_path(attempt, outbox.directory if outbox else store.records)
        if is_recorded:
            result = _record_attempt(
                supervisor, _prepare_command(agent, command), attempt, path, store, exclude_patterns, outbox
            )
        else:
            result = _run_command(supervisor, command, attempt, path, {})
        if result.return_code == 0 or retry_index == retries or not supervisor.can_retry():
            break
    return result.return_code


def _record_attempt(
    supervisor: Supervisor,
    command: AgentCommand,
    attempt: Attempt,
    path: Path,
    store: StoreLayout,
    exclude_patterns: Sequence[str],
    outbox: Outbox | None,
) -> ProcessResult:
    """Run `command`. The record at `path` is written first, and again as each of its parts becomes known."""
    history = measure_history(attempt.agent, command)
    attempt = replace(attempt, session_ids=[command.session_id] if command.session_id else [])
    with _log_recording_errors():
        if outbox:
            outbox.write_status()
        attempts.write_attempt(attempt, path)
    attempt, result = _run_attempt(supervisor, command, attempt, path)
    with _log_recording_errors():
        logged_attempt = add_session_logs(attempt, history, store, exclude_patterns) if attempt.session_ids else attempt
        if attempt.session_ids and not logged_attempt.session_ids:  # All of them are excluded.
            path.unlink()
        elif logged_attempt != attempt:
            attempts.write_attempt(logged_attempt, path)
    with _log_recording_errors():
        if outbox:
            outbox.try_send_pending()
    return result


def _run_command(
    supervisor: Supervisor, command: Sequence[str], attempt: Attempt, path: Path, handlers: OutputHandlers
) -> ProcessResult:
    variables = {"RUNTALLY_TASK": attempt.task, attempts.ATTEMPT_VARIABLE: str(path)}
    return supervisor.run_command(command, variables, attempt.timeout_ms and attempt.timeout_ms / 1000, handlers)


def _prepare_command(agent: str | None, command: Sequence[str]) -> AgentCommand:
    if agent == "claude_code":
        return claude_command.prepare_command(command)
    return codex_command.prepare_command(command) if agent == "codex" else AgentCommand(list(command))


def _run_attempt(
    supervisor: Supervisor, command: AgentCommand, attempt: Attempt, path: Path
) -> tuple[Attempt, ProcessResult]:
    """Run `command`, and write its outcome and what its output reports to the record at `path`."""
    output: IO[bytes] | None = None
    with _log_recording_errors():
        output = tempfile.TemporaryFile()  # noqa: SIM115  (Unnamed, so it is deleted when the process exits.)
    header = bytearray()

    def save_header(chunk: bytes) -> None:
        header.extend(chunk[: _MAX_HEADER_BYTES - len(header)])

    def save_output(chunk: bytes) -> None:
        if command.prints_header:
            save_header(chunk)
        with suppress(OSError, ValueError):
            if output and output.tell() < _MAX_OUTPUT_BYTES:
                output.write(chunk)

    handlers = {STDOUT: save_output} | ({STDERR: save_header} if command.prints_header else {})
    start_time = time.monotonic()
    result = _run_command(supervisor, command.arguments, attempt, path, handlers)
    outcome: Outcome = (
        "timed_out"
        if result.has_timed_out
        else "cancelled"
        if supervisor.was_cancelled
        else "failed"
        if result.exit_code
        else "succeeded"
    )
    thread_id = codex_command.parse_header_session_id(bytes(header))
    attempt = replace(
        attempt,
        ended_at=_format_current_time(),
        duration_ms=round((time.monotonic() - start_time) * 1000),
        outcome=outcome,
        exit_code=result.exit_code,
        error_type=result.error_type,
        session_ids=[thread_id] if thread_id else attempt.session_ids,
    )
    with _log_recording_errors():
        attempt, link_files = attempts.add_linked_sessions(attempt, path)
        attempts.write_attempt(attempt, path)  # Before parsing the output, which is slow and may be interrupted.
        for link_file in link_files:
            link_file.unlink()
    with _log_recording_errors():
        if output:
            with output:
                attempt_with_usage = attempts.add_output_usage(attempt, output)
            if attempt_with_usage != attempt:
                attempts.write_attempt(attempt := attempt_with_usage, path)
    return attempt, result


@contextmanager
def _log_recording_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        with suppress(OSError):
            logger.warning(
                "%s", f"the attempt was not fully recorded: {describe_failure(error) or type(error).__name__}"
            )


def _format_current_time() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
