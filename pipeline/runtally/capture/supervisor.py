"""Run a command so that it behaves as it does alone, and enforce a timeout.

The command stays in this process's group and session and inherits its descriptors, so the terminal and job control
reach it directly.
"""

import errno
import logging
import math
import os
import queue
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn
lazy import resource

lazy import psutil

from runtally.capture.process_tree import ProcessTree, is_in_own_group, send_signal
from runtally.capture.standard_streams import (
    STDERR,
    STDOUT,
    InputReplayer,
    OutputRelay,
    can_relay,
    has_lost_reader,
    is_stderr_merged,
)
from runtally.capture.watchdog import Watchdog

logger = logging.getLogger(__name__)

OutputHandlers = Mapping[int, Callable[[bytes], None]]  # By descriptor.

EXIT_WRITE_ERROR = 1
EXIT_TIMED_OUT = 124
EXIT_NOT_EXECUTABLE = 126
EXIT_NOT_FOUND = 127
GRACE_SECONDS = 5  # The delay between SIGTERM and SIGKILL.
_POLL_INTERVAL_SECONDS = 0.1
_IS_POSIX = os.name == "posix"


def _get_signals(names: str) -> set[int]:
    return {number for name in names.split() if (number := getattr(signal, f"SIG{name}", None))}


_TERMINATION_SIGNALS = _get_signals("INT TERM HUP QUIT BREAK")
# The others cannot be caught, or concern the process that gets them.
_HANDLED_SIGNALS = signal.valid_signals() - _get_signals("KILL STOP PIPE XFSZ TTIN TTOU SEGV BUS FPE ILL TRAP SYS")


@dataclass
class ProcessResult:
    return_code: int  # As in `subprocess`: -N after death by signal N.
    has_timed_out: bool = False
    error_type: str | None = None

    @property
    def exit_code(self) -> int:
        """The status as a shell reports it."""
        return 128 - self.return_code if self.return_code < 0 else self.return_code


class Supervisor:
    """Runs commands, one at a time. Construction installs this process's signal handlers."""

    def __init__(self, may_retry: bool) -> None:
        self.was_cancelled = False
        self._is_retry_unsafe = False
        self._environment = _get_original_environment()
        self._input = InputReplayer(may_retry)
        self._signals: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._ignored_signals = {number for number in _HANDLED_SIGNALS if signal.getsignal(number) is signal.SIG_IGN}
        for number in _HANDLED_SIGNALS:
            signal.signal(number, self._queue_signal)
        self._blocked_signals = signal.pthread_sigmask(signal.SIG_UNBLOCK, _HANDLED_SIGNALS) if _IS_POSIX else set()

    def can_retry(self) -> bool:
        """Return False after a cancellation, if output can no longer be delivered, or if a process survived SIGKILL."""
        return not (self._is_retry_unsafe or has_lost_reader(STDOUT, STDERR) or self.was_cancelled)

    def run_command(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        timeout: float | None,
        output_handlers: OutputHandlers,
    ) -> ProcessResult:
        """Run `command` for at most `timeout` seconds, with `variables`, which are unique to it, in its environment.

        `output_handlers` get a copy of stdout and stderr where `can_relay` allows it. If the two are
        merged, the handler of stdout gets both.
        """
        is_merged = is_stderr_merged()
        relays = {
            descriptor: OutputRelay(descriptor, handler)
            for descriptor, handler in output_handlers.items()
            if can_relay(descriptor) and not (is_merged and descriptor == STDERR)
        }
        pipes = {descriptor: relay.write_end for descriptor, relay in relays.items()}
        tree = ProcessTree(variables, adopts_orphans=timeout is not None)
        try:
            child = self._start_child(command, variables, pipes.get(STDOUT), pipes.get(STDOUT if is_merged else STDERR))
        except OSError as error:
            with suppress(OSError):
                logger.error("%s", f"{command[0]!r}: {error.strerror}")
            exit_code = EXIT_NOT_FOUND if isinstance(error, FileNotFoundError) else EXIT_NOT_EXECUTABLE
            return ProcessResult(exit_code, error_type=type(error).__name__)
        finally:
            for relay in relays.values():
                relay.start()
        job = _Job(child, tree, self._signals)
        self._input.start_replay(child.stdin)
        if has_timed_out := not job.wait_for_exit(timeout):
            self._is_retry_unsafe |= not job.terminate_tree()
        job.close()
        write_error = self._drain_output(list(relays.values()), has_timed_out)
        if has_timed_out:
            return ProcessResult(EXIT_TIMED_OUT, has_timed_out=True)
        if write_error and (child.returncode == 0 or -child.returncode in _get_signals("PIPE")):
            return ProcessResult(EXIT_WRITE_ERROR, error_type=errno.errorcode.get(write_error.errno or 0))
        signal_names = {-number: number.name for number in signal.Signals}
        return ProcessResult(child.returncode, error_type=signal_names.get(child.returncode))

    def _start_child(
        self, command: Sequence[str], variables: Mapping[str, str], stdout: int | None, stderr: int | None
    ) -> subprocess.Popen[bytes]:
        self._input.rewind_stdin()
        start_process: Callable[..., subprocess.Popen[Any]] = partial(
            subprocess.Popen,
            env={**self._environment, **variables},
            stdin=subprocess.PIPE if self._input.is_replayed else None,
            stdout=stdout,
            stderr=stderr,
            close_fds=False,
            preexec_fn=self._restore_signals if _IS_POSIX else None,
        )
        # If there is no such executable, the error of starting it tells a missing file from a forbidden one.
        executable = shutil.which(command[0]) or command[0]
        if not _IS_POSIX:  # A `.cmd` file must be named in the command line itself.
            return start_process([executable, *command[1:]])
        try:
            return start_process(command, executable=executable)
        except OSError as error:
            if error.errno != errno.ENOEXEC or b"\0" in _read_first_line(executable):
                raise
            return start_process(["/bin/sh", executable, *command[1:]])  # A script without `#!`, as a shell runs it.

    def _restore_signals(self) -> None:
        """In the child: restore the dispositions and the mask that this process started with."""
        for number in _HANDLED_SIGNALS:
            signal.signal(number, signal.SIG_IGN if number in self._ignored_signals else signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._blocked_signals)

    def _queue_signal(self, signal_number: int, _: FrameType | None) -> None:
        self.was_cancelled |= signal_number in _TERMINATION_SIGNALS - self._ignored_signals
        self._signals.put(signal_number)

    def _drain_output(self, relays: Sequence[OutputRelay], has_timed_out: bool) -> OSError | None:
        """Wait until `relays` have copied the command's output. Report and return the first write error, if any."""
        deadline = math.inf
        while not all([relay.drain(_POLL_INTERVAL_SECONDS) for relay in relays]):  # noqa: C419
            if has_timed_out or self.was_cancelled:  # A reader that has stalled must not prevent the exit.
                deadline = min(deadline, time.monotonic() + GRACE_SECONDS)
            if time.monotonic() > deadline:
                self._is_retry_unsafe = True
                break
        if error := next((relay.write_error for relay in relays if relay.write_error), None):
            self._is_retry_unsafe = True
            with suppress(OSError):
                logger.error("%s", f"cannot write the command's output: {error.strerror}")
        return error


class _Job:
    """A running command. While this process waits for it, the queued `signals` are forwarded to it."""

    def __init__(self, child: subprocess.Popen[bytes], tree: ProcessTree, signals: queue.SimpleQueue[int]) -> None:
        self._child, self._tree, self._signals = child, tree, signals
        self._watchdog = Watchdog(child.pid) if _IS_POSIX else None
        self._processes_by_signal: dict[int, list[psutil.Process]] = {}

    def wait_for_exit(self, timeout: float | None) -> bool:
        """Return whether the command exited within `timeout` seconds."""
        return self._wait_until(lambda: self._child.returncode is not None, math.inf if timeout is None else timeout)

    def terminate_tree(self) -> bool:
        """Send all descendants SIGTERM, and SIGKILL after GRACE_SECONDS. Return whether all of them have exited."""
        processes = self._list_processes()
        send_signal(processes, signal.SIGTERM)
        if _IS_POSIX:
            send_signal(processes, signal.SIGCONT)  # A stopped process cannot handle SIGTERM.

        def kill_processes() -> bool:
            send_signal(survivors := self._list_processes(), getattr(signal, "SIGKILL", signal.SIGTERM))
            return not survivors

        return self._wait_until(lambda: not self._list_processes(), GRACE_SECONDS) or self._wait_until(
            kill_processes, GRACE_SECONDS
        )

    def close(self) -> None:
        """Stop the watchdog. If a forwarded signal killed the command, pass it on to the command's process group.

        Otherwise, cancelling a wrapper script would leave its agent running.
        """
        signal_number = -(self._child.returncode or 0)
        processes = self._processes_by_signal.get(signal_number, ())
        send_signal((process for process in processes if is_in_own_group(process.pid)), signal_number)
        if self._watchdog:
            self._watchdog.close()

    def _list_processes(self) -> list[psutil.Process]:
        command_pid = self._child.pid if self._child.returncode is None else None
        return self._tree.list_running(command_pid, self._watchdog.pid if self._watchdog else None)

    def _wait_until(self, is_done: Callable[[], bool], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while True:
            self._reap_children()
            if is_done():
                return True
            if (remaining_seconds := deadline - time.monotonic()) <= 0:
                return False
            with suppress(queue.Empty):  # SIGCHLD ends the wait too.
                self._forward_signal(self._signals.get(timeout=min(remaining_seconds, _POLL_INTERVAL_SECONDS)))

    def _reap_children(self) -> None:
        """Collect the status of the command and of adopted orphans. If the command has stopped, stop too."""
        if not _IS_POSIX:
            self._child.poll()
            return
        with suppress(ChildProcessError):
            while (result := os.waitpid(-1, os.WNOHANG | os.WUNTRACED))[0]:
                pid, status = result
                if pid == self._child.pid and os.WIFSTOPPED(status):
                    _suspend_self(os.WSTOPSIG(status))
                    self._discard_stop_signals()
                elif pid == self._child.pid:
                    self._child.returncode = os.waitstatus_to_exitcode(status)

    def _discard_stop_signals(self) -> None:
        """Do to the queue what SIGCONT does to pending signals. A late SIGTSTP would stop the command again."""
        for _ in range(self._signals.qsize()):
            if (signal_number := self._signals.get()) != signal.SIGTSTP:
                self._signals.put(signal_number)

    def _forward_signal(self, signal_number: int) -> None:
        # On Windows, the console sends its events to the command too.
        if not self._watchdog or signal_number == signal.SIGCHLD or self._child.returncode is not None:
            return
        if self._watchdog.consume_signal(signal_number) and is_in_own_group(self._child.pid):
            return
        if signal_number in _TERMINATION_SIGNALS:
            self._processes_by_signal[signal_number] = self._list_processes()
        with suppress(PermissionError):
            os.kill(self._child.pid, signal_number)


def exit_by_signal(signal_number: int) -> NoReturn:
    """Die by the signal that killed the command, without a core dump. A shell stops its script only then."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal_number})
    _raise_default_signal(signal_number)
    os._exit(128 + signal_number)  # Process 1 of a container ignores its own signals.


def _raise_default_signal(signal_number: int) -> None:
    """Send this process `signal_number`, with its default action."""
    if signal_number in (signal.SIGKILL, signal.SIGSTOP):
        signal.raise_signal(signal_number)
    else:
        handler = signal.signal(signal_number, signal.SIG_DFL)
        signal.raise_signal(signal_number)
        signal.signal(signal_number, handler)


def _suspend_self(signal_number: int) -> None:
    """Stop with the command, so that the shell sees its job stop and can continue it."""
    # Outside a terminal's foreground, whoever sent SIGSTOP continues only the command.
    if signal_number != signal.SIGSTOP or _is_foreground_job():
        _raise_default_signal(signal_number)


def _is_foreground_job() -> bool:
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _get_original_environment() -> dict[str, str]:
    """Return the environment without the `LC_CTYPE` that Python sets when it starts in the C locale, as under cron."""
    environment = dict(os.environ)
    with suppress(OSError):
        entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
        environment.pop("LC_CTYPE", None)
        environment |= dict(entry.split("=", 1) for entry in entries if entry.startswith("LC_CTYPE="))
    return environment


def _read_first_line(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.readline(1024)
