"""The source definition for pi."""

import os
from collections.abc import Collection
from pathlib import Path

from runtally.sources.definition import Source
lazy from runtally.sources.pi import sessions

_DEFAULT_AGENT_DIRECTORY = os.path.join(".pi", "agent")
_CREDENTIAL_FILES = ("auth.json", "oauth.json", "models.json", "settings.json", "mcp.json")


def _list_default_directories() -> list[Path]:
    agent_directory = Path(os.environ.get("PI_CODING_AGENT_DIR") or Path("~", _DEFAULT_AGENT_DIRECTORY))
    directories = [agent_directory / "sessions", os.environ.get("PI_CODING_AGENT_SESSION_DIR")]
    return [Path(directory).expanduser() for directory in directories if directory]


def _find_exclusions(directory: str, names: Collection[str]) -> set[str]:
    """Return the `names` in `directory` that must not be opened: the parent of `sessions/` has credentials."""
    if _is_agent_directory(directory):
        return {name for name in names if name != "sessions"}
    if "sessions" in names and ("auth.json" in names or "oauth.json" in names):  # A copy under another name.
        return {name for name in _CREDENTIAL_FILES if name in names}
    return set()


def _is_agent_directory(directory: str) -> bool:
    if directory.endswith(os.sep + _DEFAULT_AGENT_DIRECTORY):
        return True
    configured_directory = os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR", ""))
    return bool(configured_directory) and os.path.realpath(directory) == os.path.realpath(configured_directory)


SOURCE = Source(
    lambda: [sessions.FORMAT],
    _list_default_directories,
    _find_exclusions,
    title="pi",
    unlogged_calls="extensions, and most compactions and branch summaries",
)
