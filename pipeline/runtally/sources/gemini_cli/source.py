"""The source definition for Gemini CLI."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from runtally.sources.definition import Source
from runtally.sources.gemini_cli import PROJECT_ROOT_FILE
lazy from runtally.sources.gemini_cli import chats

_PROJECT_DIRECTORY = re.compile(r"[/\\](?:\.gemini[/\\]tmp[/\\][^/\\]+|tmp[/\\][0-9a-f]{64})$")
# The entries of a project directory that have prompts or tool output.
_CONTENT_ENTRY = re.compile(r"logs\.json|shell_history|checkpoints|checkpoint(?:-.*)?\.json|tool[-_]outputs")
_TELEMETRY_FILE = "telemetry.log"  # The `outfile` that its documentation suggests.


def _list_default_directories() -> list[Path]:
    home_directory = Path(os.environ.get("GEMINI_CLI_HOME") or "~").expanduser()
    return [
        home_directory / ".gemini/tmp",
        home_directory / ".cache/.gemini/tmp",
    ]  # The second is for the macOS sandbox.


def _find_exclusions(directory: str, names: Collection[str]) -> set[str]:
    """Return the `names` in `directory` that must not be opened.

    `.gemini` has credentials, and a project directory has prompts and tool output. Other tools write a
    `PROJECT_ROOT_FILE` too, so that file alone excludes nothing.
    """
    if os.path.basename(directory) == ".gemini":
        return {name for name in names if name not in ("tmp", _TELEMETRY_FILE)}
    if _PROJECT_DIRECTORY.search(directory):
        return {name for name in names if name != "chats"}
    if PROJECT_ROOT_FILE in names and "chats" in names:  # A project directory that was copied elsewhere.
        return {name for name in names if _CONTENT_ENTRY.fullmatch(name) or name == "oauth_creds.json"}
    return {"oauth_creds.json"}.intersection(names)


SOURCE = Source(
    lambda: [chats.FORMAT],
    _list_default_directories,
    _find_exclusions,
    title="Gemini CLI",
    unlogged_calls="routing, compression, loop checks and discarded attempts",
)
