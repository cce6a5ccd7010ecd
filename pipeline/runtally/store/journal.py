"""Append-only sets of records that are not derived from the inputs, such as the nightly batches.

A journal has two copies with one JSON line per record: `lake/<name>.jsonl`, which is backed up with the lake, and a
mirror outside the lake, which a restored backup does not overwrite. Its content is the union of both. A removed record
leaves a tombstone line with its digest, so that it does not return from an older copy. Writers hold the store's lock.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from runtally.file_writes import create_private_directory, replace_file
from runtally.store.layout import StoreLayout

_KNOWN_FILES = ("batches.jsonl", "alarms.jsonl", "deliveries.jsonl")  # A restored lake can have these without a mirror.
_TOMBSTONE = re.compile(rb'\{"removed":"[0-9a-f]{32}"\}')


class Journal[T: msgspec.Struct]:
    """Equal records are stored once, so a record of an event needs a timestamp."""

    def __init__(self, name: str, record_type: type[T]) -> None:
        self._file_name = f"{name}.jsonl"
        self._record_type = record_type

    def read(self, store: StoreLayout) -> list[T]:
        """Return the records in the order in which they reached this store. This needs no lock."""
        return self._decode_records(_read_lines(_list_copies(store, self._file_name)))

    def read_lake_copy(self, lake_directory: Path) -> list[T]:
        """Return the records in another store's lake."""
        return self._decode_records(_read_lines([lake_directory / self._file_name]))

    def read_mirror(self, store: StoreLayout) -> list[T]:
        """Return the records except those that only the lake's copy has."""
        return self._decode_records(_read_lines([store.journal_mirrors / self._file_name]))

    def has_mirror(self, store: StoreLayout) -> bool:
        return (store.journal_mirrors / self._file_name).exists()

    def append(self, store: StoreLayout, records: Iterable[T]) -> None:
        self._write_records(store, records, is_replacing=False)

    def replace(self, store: StoreLayout, records: Iterable[T]) -> None:
        """Add `records`, and remove every other record. Lines that this version cannot decode are kept."""
        self._write_records(store, records, is_replacing=True)

    def _write_records(self, store: StoreLayout, records: Iterable[T], is_replacing: bool) -> None:
        lines = _read_lines(_list_copies(store, self._file_name))
        encodings = dict.fromkeys(map(msgspec.json.encode, records))
        # A stored line differs from its record's encoding if another version wrote it. It is kept as it is.
        stored = {line: msgspec.json.encode(record) for line, record in self._decode_lines(lines)}
        removed = {line for line, encoding in stored.items() if is_replacing and encoding not in encodings}
        stored_encodings = set(stored.values())
        added = [encoding for encoding in encodings if encoding not in stored_encodings]
        obsolete = removed.union(map(_build_tombstone, added))
        kept = (line for line in lines if line not in obsolete)
        _write_lines(store, self._file_name, [*kept, *sorted(map(_build_tombstone, removed)), *added])

    def _decode_records(self, lines: Iterable[bytes]) -> list[T]:
        return list({msgspec.json.encode(record): record for _, record in self._decode_lines(lines)}.values())

    def _decode_lines(self, lines: Iterable[bytes]) -> Iterator[tuple[bytes, T]]:
        decoder = msgspec.json.Decoder(self._record_type)
        for line in lines:
            if not _TOMBSTONE.fullmatch(line):
                with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                    yield line, decoder.decode(line)


def merge_journals(store: StoreLayout, *other_stores: StoreLayout) -> None:
    """Write to both copies of each journal of `store` the union of its copies in `store` and `other_stores`."""
    sources = (store, *other_stores)
    for name in set().union(*map(list_journal_files, sources)):
        _write_lines(store, name, _read_lines(path for source in sources for path in _list_copies(source, name)))


def list_journal_files(store: StoreLayout) -> set[str]:
    """Return the journals' file names. Any other `.jsonl` file in the lake's directory is the user's."""
    paths = [*store.journal_mirrors.glob("*.jsonl"), *(store.lake / name for name in _KNOWN_FILES)]
    return {path.name for path in paths if path.exists()}


def _list_copies(store: StoreLayout, file_name: str) -> list[Path]:
    return [store.journal_mirrors / file_name, store.lake / file_name]


def _read_lines(paths: Iterable[Path]) -> list[bytes]:
    """Return the distinct lines of `paths`, except those that have a tombstone."""
    lines: dict[bytes, None] = {}
    for path in paths:
        with suppress(FileNotFoundError):
            lines |= dict.fromkeys(path.read_bytes().splitlines())
    return [line for line in lines if line and _build_tombstone(line) not in lines]


def _write_lines(store: StoreLayout, file_name: str, lines: list[bytes]) -> None:
    """Replace each copy that has other lines. A missing lake is not created."""
    create_private_directory(store.journal_mirrors)
    for path in _list_copies(store, file_name):
        if set(path.read_bytes().splitlines()) != set(lines) if path.exists() else path.parent.is_dir():
            replace_file(path, b"".join(line + b"\n" for line in lines))


def _build_tombstone(line: bytes) -> bytes:
    return b'{"removed":"%s"}' % hashlib.blake2b(line, digest_size=16).hexdigest().encode()
