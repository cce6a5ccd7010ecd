"""Save run records to a directory or an rclone remote, keeping one file per session across repeated writes."""

import json
import os
import re
import tempfile
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

lazy from filelock import FileLock

from runtally.capture.labels import LabelPolicy, Record, get_file_name, merge_labels
from runtally.file_writes import create_private_directory, replace_file
from runtally.name_guards import hash_text
from runtally.text import decode_text
lazy from runtally.capture.rclone import RemoteDestination
lazy from runtally.store.own_files import RECORD_NAME, encode_record

# rclone's remote syntax: `name:path` or `:backend:path`.
_REMOTE_PREFIX = re.compile(r"(?:[\w.+@ -]+|:\w+)(?:,[^:]*)?:")
_LOCK_TIMEOUT_SECONDS = 5  # Short, so that a capture does not block the run that it records.


class Destination(Protocol):
    def list_names(self) -> list[str]: ...
    def read(self, names: Collection[str]) -> dict[str, bytes]: ...
    def write(self, files: Mapping[str, bytes]) -> None: ...
    def rename(self, old_name: str, new_name: str) -> None: ...
    def delete(self, name: str) -> None: ...


class DirectoryDestination:
    def __init__(self, path: Path, is_private: bool = False) -> None:
        self.path, self.is_private = path, is_private

    def list_names(self) -> list[str]:
        return os.listdir(self.path) if self.path.exists() else []

    def read(self, names: Collection[str]) -> dict[str, bytes]:
        return {name: (self.path / name).read_bytes() for name in names}

    def write(self, files: Mapping[str, bytes]) -> None:
        if self.is_private:
            create_private_directory(self.path)
        else:
            self.path.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            replace_file(self.path / name, content, self.is_private)

    def rename(self, old_name: str, new_name: str) -> None:
        (self.path / old_name).rename(self.path / new_name)

    def delete(self, name: str) -> None:
        (self.path / name).unlink()


def is_remote(destination: str) -> bool:
    return bool(_REMOTE_PREFIX.match(destination)) and not os.path.splitdrive(destination)[0]


def resolve_destination(destination: str) -> str:
    return destination if is_remote(destination) else os.path.realpath(os.path.expanduser(destination))


def open_destination(destination: str, deadline: float | None = None, is_private: bool = False) -> Destination:
    if is_remote(destination):
        return RemoteDestination(destination, deadline)
    return DirectoryDestination(Path(resolve_destination(destination)), is_private)


def save_records(
    destination: str,
    records: Sequence[Record],
    policy: LabelPolicy,
    deadline: float | None = None,
    is_private: bool = False,
) -> dict[str, Record]:
    """Merge each of `records` into its session's file at `destination`, or create that file.

    Return the saved records by file name. `deadline` is a `time.monotonic` value. `is_private` is for a
    destination inside the store.
    """
    backend = open_destination(destination, deadline, is_private)
    # The lock file is in the temporary directory, because other tools read the destination, and because even a
    # sandboxed process can write there.
    lock_id = hash_text(os.path.expanduser("~") + resolve_destination(destination))
    lock_path = Path(tempfile.gettempdir(), f"runtally-{lock_id}.lock")
    with FileLock(lock_path, timeout=max(deadline - time.monotonic(), 0) if deadline else _LOCK_TIMEOUT_SECONDS):
        records_by_session = _read_existing_records(backend, [record["session_id"] for record in records])
        saved_records, changed_files, renames, duplicate_names = {}, {}, [], []
        for record in records:
            previous_records = records_by_session.get(record["session_id"], {})
            merged_record = merge_labels(record, list(previous_records.values()), policy)
            name = get_file_name(merged_record)
            saved_records[name] = merged_record
            # Overwrite the existing file and rename it afterwards, so that a session never has two files.
            current_name = name if name in previous_records or not previous_records else next(iter(previous_records))
            if previous_records.get(current_name) != merged_record:
                changed_files[current_name] = encode_record(merged_record)
            if current_name != name:
                renames.append((current_name, name))
            duplicate_names += [other_name for other_name in previous_records if other_name != current_name]
        if changed_files:
            backend.write(changed_files)
        for other_name in duplicate_names:
            backend.delete(other_name)
        for old_name, new_name in renames:
            backend.rename(old_name, new_name)
    return saved_records


def _read_existing_records(backend: Destination, session_ids: Iterable[str]) -> dict[str, dict[str, Record]]:
    """Return the existing records of `session_ids`, by session id and then by file name, latest date first."""
    requested_ids = set(session_ids)
    candidate_ids_by_name: dict[str, list[str]] = {}
    for name in sorted(backend.list_names(), reverse=True):
        if RECORD_NAME.fullmatch(name):  # Any other file is not ours to replace.
            stem = name.removesuffix(".json")
            suffixes = (stem[dash.end() :] for dash in re.finditer("-", stem))
            if ids := [suffix for suffix in suffixes if suffix in requested_ids]:
                candidate_ids_by_name[name] = ids
    contents = backend.read(candidate_ids_by_name) if candidate_ids_by_name else {}
    records_by_session: dict[str, dict[str, Record]] = {}
    for name, ids in candidate_ids_by_name.items():
        record: Record = {}
        with suppress(ValueError, TypeError, RecursionError):  # A damaged record is replaced.
            record = dict(json.loads(decode_text(contents[name])))
        # One id can be a suffix of another, so the record's `session_id` takes precedence over the file name.
        if (session_id := record.get("session_id", ids[0])) in ids:
            records_by_session.setdefault(session_id, {})[name] = record
    return records_by_session
