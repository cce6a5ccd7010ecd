"""The entry point: set up the process, run a command, and turn any failure into one line and an exit code."""

import gc
import logging
import os
import signal
import sys
import traceback
from contextlib import suppress
from types import FrameType

from runtally.cli.output import log_to_stderr, print_notes
from runtally.errors import describe_failure
lazy from runtally.cli.app import app
lazy from runtally.cli.completion import is_completing

logger = logging.getLogger(__name__)

_INTERRUPTED = 130


class _Interrupt:
    """Native code, imports and threads can turn KeyboardInterrupt into any error, or swallow it. This records it."""

    is_received = False

    @classmethod
    def handle_signal(cls, number: int, frame: FrameType | None) -> None:
        # A native module can abort the process if its import is interrupted. The store survives any sudden exit.
        if frame and any(caller.f_code.co_name == "_find_and_load" for caller, _ in traceback.walk_stack(frame)):
            os._exit(_INTERRUPTED)
        cls.is_received = True
        sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt


def main() -> None:
    exit_code = _INTERRUPTED
    try:
        _configure_process(sys.argv[1:])
        exit_code = run_command(sys.argv[1:])
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
    except BaseException:
        if not _Interrupt.is_received:
            raise
    os._exit(exit_code)  # Everything is written and closed, and freeing the engines' memory would only take time.


def run_command(arguments: list[str]) -> int:
    """Run the command line `arguments` in this process, and return the exit code."""
    # These run inside an agent, whose behaviour they must not change: to Claude Code, exit code 2 means "continue".
    # A Claude Code version that does not know a hook's `args` runs the bare command.
    is_agent_hook = (
        arguments[:1] == ["capture"]
        or (arguments[:1] == ["hook"] and {"install", "status", "uninstall"}.isdisjoint(arguments[1:2]))
        or not (arguments or is_completing())  # fish reads the exit code of a completion.
    )
    with log_to_stderr():
        exit_code = _invoke_app(arguments, is_agent_hook)
    return 0 if is_agent_hook else _INTERRUPTED if _Interrupt.is_received else exit_code


def _configure_process(arguments: list[str]) -> None:
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _Interrupt.handle_signal)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            # The descriptor is closed. This keeps other files off its number, and a child process does not inherit it.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    gc.disable()  # A run is short, and creates few reference cycles.
    sys.setswitchinterval(0.0005)  # A thread that returns from DuckDB or polars has little to do in Python.
    if arguments[:1] != ["run"]:  # The command that `run` starts must get the user's environment.
        # Importing pyarrow starts a thread for jemalloc, which it does not use. That would prevent forking workers.
        os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")


def _invoke_app(arguments: list[str], is_agent_hook: bool) -> int:
    try:
        try:
            app(arguments, prog_name="runtally")
        except SystemExit as exit:
            sys.stdout.flush()
            return int(exit.code or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # As with `| head`.
        pass
    except Exception as error:
        if _Interrupt.is_received:
            return _INTERRUPTED
        if not (message := describe_failure(error)) and not is_agent_hook:
            raise
        print_notes(error)  # First, so that the error is the last line.
        logger.error("%s", message or f"nothing captured: unexpected {type(error).__name__}")
        return 1
    return 0
