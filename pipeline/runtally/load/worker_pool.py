"""Worker processes that leave Ctrl-C to their parent, and exit when it does."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
lazy import multiprocessing
lazy from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

lazy import loky

from runtally.errors import UserError

_PARENT_POLL_SECONDS = 0.2
_SAFE_PATH_VARIABLE = "PYTHONSAFEPATH"


def can_fork() -> bool:
    """Return whether this process has a single thread, on Linux. Otherwise a child could inherit a held lock."""
    return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1


def get_max_workers() -> int:
    """Return how many workers can run at once: 1 in a daemon process, which may not have children."""
    return 1 if multiprocessing.current_process().daemon else min(os.process_cpu_count() or 1, 60)  # Windows' limit.


@contextmanager
def map_in_processes[T, R](
    function: Callable[[T], R], tasks: Sequence[T], worker_count: int, preload: Sequence[str] = ()
) -> Iterator[Iterator[R]]:
    """Start `function` on all `tasks`, and provide the results in order.

    While the workers run, this process would be idle, so it imports the engines that the later stages need, and
    the modules in `preload`.
    """
    initialize = partial(_initialize_worker, os.getpid())
    if can_fork():
        pool = ProcessPoolExecutor(worker_count, multiprocessing.get_context("fork"), initialize)
    else:  # Unlike `spawn`, loky does not run the caller's script again in each worker.
        with _enable_safe_path():  # This starts the resource trackers.
            pool = loky.ProcessPoolExecutor(worker_count, initializer=initialize)
    try:
        with _block_interrupts(), _enable_safe_path():
            futures = [pool.submit(function, task) for task in tasks]
        try:
            for module in ("duckdb", "polars", *preload):
                import_module(module)
            yield (future.result() for future in futures)
        finally:
            for future in futures:
                future.cancel()
    except BrokenProcessPool:
        raise UserError("a worker process died, possibly out of memory; nothing was loaded") from None
    finally:
        pool.shutdown()


@contextmanager
def _enable_safe_path() -> Iterator[None]:
    """Keep the working directory, which may be an untrusted checkout, out of new interpreters' `sys.path`."""
    previous_value = os.environ.get(_SAFE_PATH_VARIABLE)
    os.environ[_SAFE_PATH_VARIABLE] = "1"
    try:
        yield
    finally:
        if previous_value is None:
            os.environ.pop(_SAFE_PATH_VARIABLE, None)
        else:
            os.environ[_SAFE_PATH_VARIABLE] = previous_value


@contextmanager
def _block_interrupts() -> Iterator[None]:
    """Block SIGINT in this thread only. Workers inherit the mask, so Ctrl-C cannot interrupt their start."""
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialize_worker(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # Rows hold no cycles, and the collector would traverse millions of them.
    threading.Thread(target=_exit_with_parent, args=[parent_pid], daemon=True).start()


def _exit_with_parent(parent_pid: int) -> None:
    if sys.platform == "win32":  # There, `getppid` does not change when the parent exits.
        multiprocessing.parent_process().join()
    else:
        while os.getppid() == parent_pid:
            time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)
