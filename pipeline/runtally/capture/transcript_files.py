"""Find the files that make up one session."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from runtally.errors import UserError
from runtally.sources.agent_command import AgentCommand

# `runtally run` must not load these before it starts its command.
lazy from runtally.load.discovery import InputFile, discover_files
lazy from runtally.parsing.repair import repair_line
lazy from runtally.sources.claude_code.directories import list_config_directories
lazy from runtally.sources.codex.directories import list_session_directories

_SESSION_ID = re.compile(r"\w[\w.-]{0,127}", re.ASCII)  # Restricted because it is used in paths and glob patterns.
_ROLLOUT_NAME = re.compile(r"rollout-.*?(?P<thread_id>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_FILE_TIME_TOLERANCE_SECONDS = 0.05  # The kernel stamps files with a coarse clock.


class _Line(msgspec.Struct):
    sessionId: str | None = None


class History(NamedTuple):
    """What is known about the logs from before an attempt."""

    is_empty: bool  # The attempt's sessions are new.
    resumed_id: str | None
    file_sizes: dict[str, int] | None = None  # By path. None if they were not measured.


def is_session_id(text: str) -> bool:
    return bool(_SESSION_ID.fullmatch(text))


def find_session_files(session_id: str, transcript: Path | None = None) -> list[InputFile]:
    """Return a Claude Code session's main transcript and its subagents' files, in any directory layout.

    The main transcript is `transcript` if that file exists, and is otherwise found by `session_id`.
    """
    if not is_session_id(session_id):
        raise UserError("the session id is not a valid Claude Code session id")
    if not (paths := _find_transcript_paths(session_id, transcript)):
        raise UserError(f"no transcript of session {session_id} in {list_config_directories()[0] / 'projects'}")
    return _list_files(paths)


def find_log_files(session_id: str, start_time: datetime) -> list[InputFile]:
    """Return the files of a Claude Code or Codex session. Codex subagents must have been active since `start_time`."""
    if not is_session_id(session_id):
        return []
    return _list_files(_find_transcript_paths(session_id) or _find_rollout_paths(session_id, start_time))


def measure_history(agent: str | None, command: AgentCommand) -> History:
    """Return the state of the logs that `command` may continue. Call it before the command starts."""
    history = History(command.is_new, command.resumed_id)
    with suppress(OSError):
        if agent == "codex" and not command.is_new:
            paths = _list_rollout_paths()
        elif command.resumed_id:
            roots = _find_transcript_paths(command.resumed_id)
            paths = [str(path) for root in roots for path in (root, *root.rglob("*"))]
        else:
            return history
        return history._replace(file_sizes={path: os.path.getsize(path) for path in paths})
    return history


def has_changed_since(path: str, instant: datetime) -> bool:
    with suppress(FileNotFoundError):
        status = os.stat(path)
        return max(status.st_mtime, status.st_ctime) >= instant.timestamp() - _FILE_TIME_TOLERANCE_SECONDS
    return False


def _list_files(paths: Iterable[Path | str]) -> list[InputFile]:
    listing = discover_files(map(str, paths))
    for problem in listing.read_errors:
        raise UserError(f"cannot read {problem.path}: {problem.reason}")
    return listing.files


def _find_transcript_paths(session_id: str, transcript: Path | None = None) -> list[Path]:
    if transcript and os.path.isfile(transcript):
        main_paths = [transcript]
    else:
        pattern = f"projects/*/{session_id}.jsonl"
        main_paths = [path for directory in list_config_directories() for path in directory.glob(pattern)]
    return [
        path for main_path in main_paths for path in (main_path, *_find_related_paths(main_path.parent, session_id))
    ]


def _list_rollout_paths() -> list[str]:
    return [
        os.path.join(directory, name)
        for root in list_session_directories()
        for directory, _, names in os.walk(root)
        for name in names
        if name.startswith("rollout-")
    ]


def _find_rollout_paths(thread_id: str, start_time: datetime) -> list[str]:
    """Return the thread's rollouts, and those changed since `start_time` whose header names it or such a thread.

    That includes forks. The models tell them from subagents.
    """
    all_paths = _list_rollout_paths()
    headers = {}
    for path in all_paths:
        if has_changed_since(path, start_time):
            with suppress(FileNotFoundError), open(path, "rb") as file:
                headers[path] = file.readline()
    paths, thread_ids = [path for path in all_paths if thread_id in os.path.basename(path)], [thread_id]
    for parent_id in thread_ids:  # The list grows during the loop.
        for path in [path for path, header in headers.items() if parent_id.encode() in header]:
            del headers[path]
            paths.append(path)
            if match := _ROLLOUT_NAME.match(os.path.basename(path)):
                thread_ids.append(match["thread_id"])
    return paths


def _find_related_paths(project_directory: Path, session_id: str) -> Iterator[Path]:
    """Yield the paths of the session's subagent and orphaned transcripts in `project_directory`."""
    yield from project_directory.glob(f"{session_id}/subagents")
    yield from project_directory.glob(f"{session_id}.orphaned-*.jsonl")
    # Claude Code 2.0 wrote all subagent files to the project directory, so only their lines identify the session.
    for path in project_directory.glob("agent-*.jsonl"):
        with suppress(OSError), path.open("rb") as file:
            if _find_first_session_id(islice(file, 10)) == session_id:
                yield path


def _find_first_session_id(lines: Iterable[bytes]) -> str | None:
    for line in lines:
        if session_id := next((record.sessionId for record in repair_line(line, _DECODER).records), None):
            return session_id
    return None


_DECODER = msgspec.json.Decoder(_Line)
