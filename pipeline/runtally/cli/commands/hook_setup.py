"""`runtally hook install`, `status` and `uninstall`."""

import logging
import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from runtally.capture.destination import open_destination, resolve_destination
from runtally.capture.hook_settings import EVENTS, HookSettings
from runtally.capture.masking import mask_destination
from runtally.capture.outbox import SEND_TIMEOUT_SECONDS, list_outboxes
from runtally.cli.output import print_lines
from runtally.errors import UserError, describe_failure
from runtally.sources.claude_code.directories import list_config_directories
from runtally.store.layout import StoreLayout

logger = logging.getLogger(__name__)

_PROBE_FILE_NAME = ".runtally-probe"


def install_hooks(
    settings_path: Path | None, store: StoreLayout, destination: str | None, confirm: Callable[[], bool]
) -> None:
    settings = _open_settings(settings_path)
    # A hook runs in the session's working directory and with its PATH, so every path in the command is absolute.
    destination = destination and resolve_destination(destination)
    program = os.path.abspath(shutil.which(sys.argv[0]) or sys.argv[0])
    command = [program, "hook", "--data", str(store.directory), *(["--to", destination] if destination else [])]
    masked_destination = destination and mask_destination(destination)
    has_credentials = masked_destination != destination
    print_lines(
        f"On {', '.join(EVENTS)}, Claude Code will run: {_format_command(command)}",
        f"That writes one run record per session to {masked_destination or store.records}.",
        "Recorded: session id, task, outcome, times, token and turn counts, and names of models, tools and skills.",
        "Never recorded: prompts, replies, tool input or output, error messages.",
        f"Settings file: {settings.path}",
    )
    if has_credentials:
        print_lines("The settings file will hold the masked values. To avoid that, name a remote from `rclone config`.")
    if confirm():
        if destination:
            _check_destination_writable(destination)
        settings.install_hooks(command, is_private=has_credentials)
        print_lines(
            "Installed. Set RUNTALLY_TASK in a run's environment to name its task.", *_list_disabled_warnings(settings)
        )


def print_hook_status(settings_path: Path | None, store: StoreLayout) -> None:
    settings, store_directories = _open_settings(settings_path), {store.directory}
    if installed_commands := settings.get_installed_commands():
        print_lines(
            f"Installed in {settings.path}",
            *(f"{event}: {_format_command(installed_commands.get(event, [])) or 'not installed'}" for event in EVENTS),
        )
        store_directories |= {
            Path(arguments[arguments.index("--data") + 1])
            for arguments in installed_commands.values()
            if "--data" in arguments[:-1]
        }
        for program in sorted(
            {arguments[0] for arguments in installed_commands.values() if not shutil.which(arguments[0])}
        ):
            print_lines(f"Nothing is recorded: {program} was not found. Run `runtally hook install` again.")
        if settings.has_shell_form():
            print_lines(
                "It is installed as a shell command, which PowerShell cannot run: run `runtally hook install` again."
            )
    else:
        print_lines(f"Not installed in {settings.path}")
    outboxes = (outbox for directory in sorted(store_directories) for outbox in list_outboxes(StoreLayout(directory)))
    statuses = (outbox.format_status() for outbox in outboxes if outbox.list_pending())
    print_lines(*_list_disabled_warnings(settings), *statuses)


def uninstall_hooks(settings_path: Path | None) -> None:
    settings = _open_settings(settings_path)
    if settings.get_installed_commands():
        settings.uninstall_hooks()
        print_lines(f"Removed from {settings.path}. Existing run records are not deleted.")
    else:
        print_lines(f"Not installed in {settings.path}")


def _format_command(arguments: list[str]) -> str:
    return shlex.join(map(mask_destination, arguments))


def _check_destination_writable(destination: str) -> None:
    try:
        backend = open_destination(destination, time.monotonic() + SEND_TIMEOUT_SECONDS)
        backend.write({_PROBE_FILE_NAME: b""})
        backend.delete(_PROBE_FILE_NAME)
    except (UserError, OSError) as error:
        raise UserError(
            f"nothing was installed, as {mask_destination(destination)} cannot be written to: {describe_failure(error)}"
        ) from None


def _list_disabled_warnings(settings: HookSettings) -> Iterator[str]:
    paths = [
        settings.path,
        list_config_directories()[0] / "settings.json",
        Path(".claude/settings.json"),
        Path(".claude/settings.local.json"),
    ]
    for path in dict.fromkeys(path.resolve() for path in paths):
        try:
            if HookSettings(path).disables_hooks:
                yield f"No hook will run: {path} sets disableAllHooks."
        except UserError, OSError:
            logger.warning("%s", f"{path} could not be checked for disableAllHooks")


def _open_settings(settings_path: Path | None) -> HookSettings:
    return HookSettings(settings_path or list_config_directories()[0] / "settings.json")
