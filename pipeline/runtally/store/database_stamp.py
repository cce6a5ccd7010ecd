"""The stamp records what the published database was built from, and identifies its content."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
import xxhash

from runtally.store.layout import StoreLayout

# DuckDB's file format: three headers, then blocks that each start with the checksum of their content.
_HEADER_BYTES, _BLOCK_BYTES, _CHECKSUM_BYTES = 3 * 4096, 256 * 1024, 8


class DatabaseStamp(msgspec.Struct):
    file: str = ""  # From `get_file_signature`.
    blocks: str = ""  # From `compute_block_digest`.
    code: str = ""
    settings: str = ""
    segments: frozenset[str] = frozenset()
    base: str = ""  # Of a partial database: from `identify_published`, when it was built.


def read_stamp(store: StoreLayout) -> DatabaseStamp:
    """Return the published database's stamp, or an empty one."""
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(store.database_stamp.read_bytes(), type=DatabaseStamp)
    return DatabaseStamp()


def identify_published(store: StoreLayout) -> str:
    """Return a text that changes when the published database is replaced, changed or deleted, or loses its stamp."""
    with suppress(OSError):
        return f"{get_file_signature(store.database)} {read_stamp(store).blocks}"
    return "absent"


def select_latest_database(store: StoreLayout) -> StoreLayout:
    """Return the layout of the partial database if that is ahead of the published one, and otherwise `store`."""
    partial = store.with_partial_database()
    return partial if read_stamp(partial).base == identify_published(store) and partial.database.exists() else store


def get_file_signature(database: Path) -> str:
    status = database.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def compute_block_digest(database: Path) -> str:
    """Hash the headers of `database` and the stored checksum of each block.

    DuckDB verifies a block against its checksum when it reads the block. So a file that has the expected digest either
    returns the expected rows or raises a storage error.
    """
    with database.open("rb", buffering=0) as file:
        digest = xxhash.xxh3_128(file.read(_HEADER_BYTES))
        for offset in range(_HEADER_BYTES, os.fstat(file.fileno()).st_size, _BLOCK_BYTES):
            file.seek(offset)
            digest.update(file.read(_CHECKSUM_BYTES))
    return digest.hexdigest()
