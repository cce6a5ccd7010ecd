"""The source definition for OpenCode."""

import os
from collections.abc import Collection
from pathlib import Path

from runtally.sources.definition import Source
lazy from runtally.sources.opencode import rows

_PRIVATE_NAMES = ("auth.json", "mcp-auth.json", "snapshot", "tool-output")
_STORAGE_LOG_DIRECTORIES = ("session", "message", "part")


def _get_data_directory() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "opencode"


def _list_default_paths() -> list[Path]:
    database_path = os.environ.get("OPENCODE_DB")
    return [_get_data_directory(), *([_get_data_directory() / database_path] if database_path else [])]


def _has_json_storage(directory: str) -> bool:
    return all(os.path.isdir(os.path.join(directory, "storage", name)) for name in ("session", "message"))


def _find_exclusions(directory: str, names: Collection[str]) -> set[str]:
    """Return the `names` in `directory` that must not be opened: credentials, logs, diffs, snapshots, tool output."""
    if directory.endswith("opencode") and (
        "auth.json" in names or os.path.realpath(directory) == os.path.realpath(_get_data_directory())
    ):
        log_names = ("storage", os.path.basename(os.environ.get("OPENCODE_DB", "")))
        return {name for name in names if ".db" not in name and name not in log_names}
    if os.path.basename(directory) == "storage":
        parent = os.path.dirname(directory)
        if parent.endswith("opencode") or os.path.exists(f"{parent}/opencode.db") or _has_json_storage(parent):
            return {name for name in names if name not in _STORAGE_LOG_DIRECTORIES}
    if "opencode.db" in names or ("storage" in names and _has_json_storage(directory)):
        return {name for name in _PRIVATE_NAMES if name in names}
    return set()


SOURCE = Source(
    lambda: [rows.FORMAT],
    _list_default_paths,
    _find_exclusions,
    title="OpenCode",
    unlogged_calls="titles and summaries",
)
