"""Decide whether the published database can be updated incrementally, or must be rebuilt from the lake."""

from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec

from runtally import locations
from runtally.config import ModelSettings
from runtally.lake.manifest import Lake, compute_checksum
from runtally.model.graph import list_model_files
from runtally.store.database_stamp import DatabaseStamp, compute_block_digest, get_file_signature, read_stamp
from runtally.store.layout import StoreLayout


def compute_stamp(database: Path, lake: Lake, settings: ModelSettings) -> DatabaseStamp:
    return DatabaseStamp(
        file=get_file_signature(database),
        blocks=compute_block_digest(database),
        code=compute_code_checksum(),
        settings=compute_checksum(msgspec.json.encode([get_price_list_version(), settings])),
        segments=frozenset(segment.name for segment in lake.manifest.segments),
    )


def is_reusable(store: StoreLayout, lake: Lake, settings: ModelSettings) -> bool:
    """Return False if the file is missing or not as stamped, or was built by other models or `settings`."""
    with suppress(OSError):
        actual, expected = read_stamp(store), compute_stamp(store.database, lake, settings)
        return msgspec.structs.replace(actual, segments=expected.segments, base=expected.base) == expected
    return False


def has_segments(store: StoreLayout, lake: Lake) -> bool:
    return read_stamp(store).segments == {segment.name for segment in lake.manifest.segments}


@cache
def compute_code_checksum() -> str:
    """Hash all code that the marts depend on, and DuckDB's version, since `links` holds its hashes."""
    package = locations.PACKAGE_DIRECTORY
    paths = [locations.SQL_DIRECTORY / "macros.sql", *list_model_files(), *sorted(package.glob("model/*.py"))]
    contents = (path.name.encode() + path.read_bytes() for path in paths)
    return compute_checksum(b"".join([version("duckdb").encode(), *contents]))


@cache
def get_price_list_version() -> str:
    return f"genai-prices {version('genai-prices')}"
