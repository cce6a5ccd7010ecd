"""A process in the supervisor's process group that covers the two things that a signal handler cannot observe.

A signal that was sent to the whole group, as Ctrl-C is, has already reached the command and must not be forwarded. The
watchdog blocks all signals, so such a signal stays pending in it. And if the supervisor gets SIGKILL, the watchdog
passes that on.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

lazy import psutil

# Reads signal numbers, and answers whether each was pending. End of input means that the supervisor has died.
_PROGRAM = """
import os, signal, sys
while query := os.read(0, 1):
    if is_pending := query[0] in signal.sigpending():
        signal.sigwait(query)
    os.write(1, bytes([is_pending]))
os.kill(int(sys.argv[1]), signal.SIGKILL)
"""


class Watchdog:
    def __init__(self, command_pid: int) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        with suppress(OSError):  # Without a watchdog, every signal is forwarded.
            # The command line must not contain the program's name, or `pkill -f` would look like a signal to the group.
            self._process = subprocess.Popen(
                [os.path.realpath(sys.executable), "-I", "-S", "-c", _PROGRAM, str(command_pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def consume_signal(self, signal_number: int) -> bool:
        """Return whether the process group received `signal_number` since the previous call for that signal."""
        if not (self._process and self._process.stdin and self._process.stdout):
            return False
        with suppress(OSError, psutil.Error):
            # The group got SIGSTOP, and only the supervisor was continued.
            if was_stopped := psutil.Process(self._process.pid).status() == psutil.STATUS_STOPPED:
                os.kill(self._process.pid, signal.SIGCONT)
            self._process.stdin.write(bytes([signal_number]))
            return self._process.stdout.read(1) == b"\1" and not was_stopped
        return False

    def close(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()
