"""Install or remove runtally's hooks in a Claude Code settings file, preserving its other content."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from runtally.errors import UserError
from runtally.file_writes import PRIVATE_FILE_MODE, replace_file
from runtally.text import decode_text

EVENTS = ("Stop", "StopFailure", "SessionEnd")
_HOOK_TIMEOUT_SECONDS = 30  # The default for SessionEnd is only 1.5 seconds.
_RUNTALLY_HOOK_COMMAND = re.compile(r"""(?:^|[/\\\s'"])runtally(?:\.exe)?['"]? hook(?: |$)""", re.IGNORECASE)


class HookSettings:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()  # The file is often a symbolic link into a dotfiles repository.
        try:
            self._text = decode_text(self.path.read_bytes()) if self.path.exists() else ""
            self._settings: dict[str, Any] = json.loads(self._text.strip() or "{}")
            self.get_installed_commands()
        except ValueError as error:
            raise UserError(f"{path} is not valid JSON, so it was not modified: {error}") from None
        except AttributeError, TypeError:
            raise UserError(f"{path} does not match the settings file schema, so it was not modified") from None

    @property
    def disables_hooks(self) -> bool:
        return self._settings.get("disableAllHooks") is True

    def get_installed_commands(self) -> dict[str, list[str]]:
        """Return the argument list of runtally's hook command for each event that has one."""
        return {
            event: [hook["command"], *hook["args"]] if "args" in hook else shlex.split(hook["command"])
            for event, hook in self._list_runtally_hooks()
        }

    def has_shell_form(self) -> bool:
        """Return whether any runtally hook is a shell command line, without `args`."""
        return any("args" not in hook for _, hook in self._list_runtally_hooks())

    def _list_runtally_hooks(self) -> list[tuple[str, dict[str, Any]]]:
        groups = ((event, group) for event in EVENTS for group in self._settings.get("hooks", {}).get(event, []))
        return [(event, hook) for event, group in groups for hook in group.get("hooks", []) if _is_runtally_hook(hook)]

    def install_hooks(self, command: list[str], is_private: bool = False) -> None:
        """Replace runtally's hooks with `command` for all EVENTS, and save the file.

        The hooks use `args`, which bypasses the shell, so they are the same on every platform.
        `is_private` makes the file readable by its owner only.
        """
        self._remove_hooks()
        for event in EVENTS:
            hook = {"type": "command", "command": command[0], "args": command[1:], "timeout": _HOOK_TIMEOUT_SECONDS}
            self._settings.setdefault("hooks", {}).setdefault(event, []).append({"hooks": [hook]})
        self._save_settings()
        if is_private:
            self.path.chmod(PRIVATE_FILE_MODE)

    def uninstall_hooks(self) -> None:
        self._remove_hooks()
        if not self._settings["hooks"]:
            del self._settings["hooks"]
        self._save_settings()

    def _remove_hooks(self) -> None:
        for event in self.get_installed_commands():
            events, remaining_groups = self._settings["hooks"], []
            for group in events[event]:
                other_hooks = [hook for hook in group.get("hooks", []) if not _is_runtally_hook(hook)]
                if other_hooks == group.get("hooks", []):
                    remaining_groups.append(group)
                elif other_hooks:
                    remaining_groups.append(group | {"hooks": other_hooks})
            events[event] = remaining_groups
            if not remaining_groups:
                del events[event]

    def _save_settings(self) -> None:
        """Write the settings with the original file's indentation and line endings."""
        indent = re.search(r"^[ \t]+", self._text, re.MULTILINE)
        text = json.dumps(self._settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(self.path, text.replace("\n", "\r\n" if "\r\n" in self._text else "\n").encode(), is_private=False)


def _is_runtally_hook(hook: dict[str, Any]) -> bool:
    return bool(_RUNTALLY_HOOK_COMMAND.search(" ".join(map(str, [hook.get("command"), *hook.get("args", ())]))))
