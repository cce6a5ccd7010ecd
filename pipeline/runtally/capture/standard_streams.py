"""Copy a command's output on its way to this process's own, and give each attempt the same input."""

import os
import select
import shutil
import stat
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO
lazy import fcntl

STDIN, STDOUT, STDERR = range(3)
_BLOCK_BYTES = 1 << 20  # The largest capacity of a pipe, so that one read empties it.
_POLL_INTERVAL_MS = 50
_READER_EXIT_TIMEOUT_MS = 200  # A reader such as `head` exits shortly after the output that it needs.


def can_relay(descriptor: int) -> bool:
    """Return whether a pipe can stand in for `descriptor`: it is open for writing, and no terminal or other device."""
    if not os.get_inheritable(descriptor):  # It was closed when this process started.
        return False
    if os.name != "posix":
        return not os.isatty(descriptor)
    if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
        return False
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
        return _is_null_device(descriptor)
    return not has_lost_reader(descriptor, timeout_ms=0)


def is_stderr_merged() -> bool:
    """Return whether stderr is the same file or pipe as stdout, so that the order of their writes is visible."""
    is_same_file = os.name == "posix" and os.path.sameopenfile(STDOUT, STDERR)
    return is_same_file and can_relay(STDERR) and not _is_null_device(STDERR)


def has_lost_reader(*descriptors: int, timeout_ms: int = _READER_EXIT_TIMEOUT_MS) -> bool:
    """Return whether one of `descriptors` is a pipe or socket whose other end closes within `timeout_ms`."""
    if os.name != "posix" or not (pipes := list(filter(_is_pipe, descriptors))):
        return False
    poller = select.poll()
    for descriptor in pipes:
        poller.register(descriptor, select.POLLHUP)
    return bool(poller.poll(timeout_ms))


class OutputRelay:
    """A pipe whose content a thread copies to the descriptor `target` and to `on_output`."""

    def __init__(self, target: int, on_output: Callable[[bytes], None]) -> None:
        self.write_error: OSError | None = None
        self._target, self._on_output = target, on_output
        self._read_end, self.write_end = os.pipe()
        self._has_command_exited = False
        self._thread = threading.Thread(target=self._copy_output, daemon=True)

    def start(self) -> None:
        """Start copying. Call it once the command has inherited `write_end`."""
        os.close(self.write_end)
        self._thread.start()

    def drain(self, timeout: float) -> bool:
        """Wait at most `timeout` seconds for what the exited command wrote. Return whether all of it was copied."""
        self._has_command_exited = True
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _copy_output(self) -> None:
        try:
            if os.name == "posix":
                self._copy_until_exit()
            else:
                while self._copy_block():
                    pass
        except ConnectionError:
            pass
        except OSError as error:
            self.write_error = error
        finally:
            os.close(self._read_end)  # The command's next write fails, as one to `target` would.

    def _copy_until_exit(self) -> None:
        poller = select.poll()
        poller.register(self._read_end, select.POLLIN)
        if _is_pipe(self._target):
            poller.register(self._target, select.POLLHUP)
        is_last_block = False
        while not is_last_block:
            is_last_block = self._has_command_exited
            events = dict(poller.poll(0 if is_last_block else _POLL_INTERVAL_MS))
            if self._target in events or (self._read_end in events and not self._copy_block()):
                return
        if dict(poller.poll(0)).get(self._read_end) != select.POLLHUP:
            # A descendant has outlived the command. `cat` copies its output, also after this process has exited.
            cat = shutil.which("cat", path=os.defpath) or "cat"
            subprocess.Popen(
                [cat], stdin=self._read_end, stdout=self._target, stderr=subprocess.DEVNULL, start_new_session=True
            )

    def _copy_block(self) -> bool:
        """Copy one block. Return False at the end of the output."""
        self._on_output(block := os.read(self._read_end, _BLOCK_BYTES))
        unwritten = memoryview(block)
        while unwritten:
            try:
                unwritten = unwritten[os.write(self._target, unwritten) :]
            except BlockingIOError:  # Another process made the descriptor non-blocking.
                select.select([], [self._target], [])
        return bool(block)


class InputReplayer:
    """Gives each attempt the same stdin, by rewinding a regular file or replaying what was read from a pipe."""

    def __init__(self, may_retry: bool) -> None:
        is_file = stat.S_ISREG(os.fstat(STDIN).st_mode)
        self._start_offset = os.lseek(STDIN, 0, os.SEEK_CUR) if may_retry and is_file else None
        self.is_replayed = may_retry and _is_pipe(STDIN)
        self._blocks: list[bytes] = []  # An empty block marks EOF.
        self._read_lock = threading.Lock()

    def rewind_stdin(self) -> None:
        if self._start_offset is not None:
            os.lseek(STDIN, self._start_offset, os.SEEK_SET)

    def start_replay(self, pipe: IO[bytes] | None) -> None:
        if pipe:
            threading.Thread(target=self._replay_blocks, args=(pipe,), daemon=True).start()

    def _replay_blocks(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            index = 0
            while block := self._get_block(index):
                pipe.write(block)
                pipe.flush()
                index += 1

    def _get_block(self, index: int) -> bytes:
        if index == len(self._blocks):
            with self._read_lock:
                while index == len(self._blocks):
                    try:
                        self._blocks.append(os.read(STDIN, _BLOCK_BYTES))
                    except BlockingIOError:
                        select.select([STDIN], [], [])
        return self._blocks[index]


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


def _is_null_device(descriptor: int) -> bool:
    return os.path.samestat(os.fstat(descriptor), os.stat(os.devnull))
