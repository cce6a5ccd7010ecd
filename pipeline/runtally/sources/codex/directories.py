"""Codex's session directories, and the files beside them that are excluded."""

import os
from collections.abc import Collection
from pathlib import Path

_SESSION_DIRECTORIES = ("sessions", "archived_sessions")


def _get_home_directory() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def list_session_directories() -> list[Path]:
    return [_get_home_directory() / name for name in _SESSION_DIRECTORIES]


def find_exclusions(directory: str, names: Collection[str]) -> set[str]:
    """Return the `names` in `directory` that must not be opened: the Codex home also has credentials and prompts."""
    if "sessions" not in names and "archived_sessions" not in names:
        return set()
    if os.path.basename(directory) == ".codex" or directory == os.path.realpath(_get_home_directory()):
        return {name for name in names if name not in _SESSION_DIRECTORIES}
    return {name for name in ("auth.json", "history.jsonl") if name in names}
