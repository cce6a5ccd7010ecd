"""Keep the last answer of `usage`, so that repeating the question with nothing new needs neither DuckDB nor polars."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from runtally import locations
from runtally.api.request import ReportRequest
from runtally.file_writes import write_private_file
from runtally.lake.manifest import compute_checksum
from runtally.lake.tables import MERGED_READS
from runtally.lake.verification import read_lake
from runtally.load_result import LoadResult
from runtally.store.database_stamp import get_file_signature, read_stamp, select_latest_database
from runtally.version import __version__

logger = logging.getLogger(__name__)


def get_cached_answer[T](
    request: ReportRequest, load_result: LoadResult, question: object, answer_type: type[T], compute: Callable[[], T]
) -> T:
    """Return the result of `compute` and log its warnings. The caller has just made the database current."""
    store, key = request.store, _compute_key(request, load_result, question)
    with suppress(OSError, msgspec.DecodeError):
        digest, _, content = store.usage_answer.read_bytes().partition(b"\n")
        if key and digest == _compute_digest(key, content):
            warnings, answer = msgspec.msgpack.decode(content, type=tuple[list[str], msgspec.Raw])
            for warning in warnings:
                logger.warning("%s", warning)
            return msgspec.msgpack.decode(answer, type=answer_type)
    with _record_warnings() as warnings:
        result = compute()
    if key:
        content = msgspec.msgpack.encode([warnings, result])
        with suppress(OSError):  # Neither a full disk nor another run's lock may delay or prevent the answer.
            write_private_file(store.usage_answer, _compute_digest(key, content) + b"\n" + content)
            if key != _compute_key(request, load_result, question):  # Another run may have erased what it names.
                store.usage_answer.unlink()
    return result


def _compute_key(request: ReportRequest, load_result: LoadResult, question: object) -> bytes | None:
    """Describe everything that the answer depends on. Return None if that includes the current time."""
    lake, _ = read_lake(request.store.lake)
    if request.config.schedules or lake.list_files(MERGED_READS.name):  # A run can be missed, or a lake go stale.
        return None
    stamp = read_stamp(select_latest_database(request.store))
    inputs = (
        question,
        request.scope,
        request.covers_default_directories,
        request.config,
        replace(load_result, file_count=0, line_count=0),
        (stamp.file, stamp.blocks, stamp.code, stamp.settings),
        __version__,
        sorted(_list_code_signatures()),
    )
    return repr(inputs).encode() + msgspec.json.encode(lake.manifest)


def _compute_digest(key: bytes, content: bytes) -> bytes:
    return compute_checksum(key + content).encode()


def _list_code_signatures() -> Iterator[str]:
    """Yield the size and time of each source file, since a checkout can be updated without a new version."""
    for root in (locations.PACKAGE_DIRECTORY, locations.SQL_DIRECTORY):
        for directory, directory_names, file_names in os.walk(root):
            directory_names[:] = (name for name in directory_names if name != "__pycache__")
            yield from (get_file_signature(Path(directory, name)) for name in file_names)


class _WarningRecorder(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def _record_warnings() -> Iterator[list[str]]:
    package_logger, recorder = logging.getLogger("runtally"), _WarningRecorder()
    package_logger.addHandler(recorder)
    try:
        yield recorder.messages
    finally:
        package_logger.removeHandler(recorder)
