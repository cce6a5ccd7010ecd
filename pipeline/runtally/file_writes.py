"""Write files privately, durably and atomically. Modes are explicit, since the umask belongs to the application."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

PRIVATE_FILE_MODE, PRIVATE_DIRECTORY_MODE = 0o600, 0o700


def create_private_directory(path: Path) -> None:
    """Create `path` and its missing parents, for their owner only. An existing directory keeps its mode."""
    for directory in reversed([path, *path.parents]):
        if not directory.is_dir():
            directory.mkdir(PRIVATE_DIRECTORY_MODE, exist_ok=True)


def write_private_file(path: Path, content: bytes | memoryview) -> None:
    """Write `content` to `path`. A new file is for its owner only."""
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, PRIVATE_FILE_MODE)) as file:
        file.write(content)


def replace_file(path: Path, content: bytes, is_private: bool = True) -> None:
    """Write `path` durably and atomically. An existing file keeps its mode. The caller holds the file's lock."""
    draft = path.with_name(f".{path.name}.tmp")
    try:
        draft.touch(PRIVATE_FILE_MODE if is_private else 0o666)
        if path.exists():
            shutil.copymode(path, draft)
        draft.write_bytes(content)
        publish_file(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def publish_file(draft: Path, path: Path) -> None:
    """Rename `draft` to `path`, so that after a power cut `path` has either its old content or all of the new."""
    sync_path(draft)
    draft.replace(path)
    sync_path(path.parent)


def quarantine_files(paths: Iterable[Path], quarantine: Path) -> Path:
    """Move unusable files that may be the only copy of some data into a new directory in `quarantine`; return it."""
    directory = quarantine / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%f}"
    for path in paths:
        create_private_directory(directory / path.parent.name)
        shutil.move(path, directory / path.parent.name / path.name)
    if directory.exists():  # The caller may delete the originals of copies next.
        for path in (*directory.rglob("*"), directory, quarantine, quarantine.parent):
            with suppress(OSError):  # An unusable file may not open.
                sync_path(path)
    return directory


def sync_path(path: Path) -> None:
    """Flush a file, or a directory's entries, to the disk."""
    is_directory = path.is_dir()
    if is_directory and os.name == "nt":  # Windows cannot open a directory, and journals its renames.
        return
    descriptor = os.open(path, os.O_RDONLY if is_directory else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
