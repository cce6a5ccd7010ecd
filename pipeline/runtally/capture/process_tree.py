"""Find and signal a command's descendants, including those that were orphaned or started a session of their own."""

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
lazy import ctypes

lazy import psutil

_PR_SET_CHILD_SUBREAPER = 36


class ProcessTree:
    """The processes of one command. Create it just before the command starts.

    With `adopts_orphans`, Linux makes this process the parent of the command's orphans. On other systems, and if this
    process has other children whose orphans it would adopt too, an orphan is identified by `marker`: environment
    variables that only this command was given.
    """

    def __init__(self, marker: Mapping[str, str], adopts_orphans: bool) -> None:
        self._marker = marker
        self._is_only_tree = sys.platform == "linux" and not _has_children()
        self._members: list[psutil.Process] = []
        if adopts_orphans and sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))

    def list_running(self, command_pid: int | None, watchdog_pid: int | None) -> list[psutil.Process]:
        """Return the running processes, parents first. `command_pid` is None once the command has been reaped."""
        candidates = psutil.Process().children() if sys.platform == "linux" else psutil.process_iter()
        members = dict.fromkeys(self._members)  # A process that was a member stays one when its parent exits.
        for process in candidates:
            if process.pid == command_pid or (process.pid != watchdog_pid and self._is_orphan(process)):
                members[process] = None
        for process in list(members):
            with suppress(psutil.Error):
                members |= dict.fromkeys(process.children(recursive=True))
        self._members = list(filter(_is_running, members))
        return self._members

    def _is_orphan(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return self._is_only_tree or self._marker.items() <= process.environ().items()
        return False


def send_signal(processes: Iterable[psutil.Process], signal_number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):  # psutil refuses to signal a process id that has been reused.
            process.send_signal(signal_number)


def is_in_own_group(pid: int) -> bool:
    """Return whether the process `pid` is in the process group of this process."""
    with suppress(OSError):
        return os.getpgid(pid) == os.getpgrp()
    return False


def _has_children() -> bool:
    with suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return True
    return False


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False
