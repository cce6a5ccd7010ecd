"""The working directory of a command that writes records, and whether anything may be recorded there."""

import os
from collections.abc import Sequence
from contextlib import suppress

from runtally.checkouts import find_checkout
from runtally.lake.tombstones import TombstoneIndex, read_tombstones
from runtally.store.layout import StoreLayout
from runtally.text import format_path


def get_working_directory() -> str | None:
    with suppress(OSError):
        return format_path(os.getcwd())
    return None


def is_directory_excluded(store: StoreLayout, exclude_patterns: Sequence[str], directory: str | None) -> bool:
    """Return whether `directory`, or the same subdirectory of its main checkout, is forgotten or excluded."""
    index = TombstoneIndex(read_tombstones(store.tombstones), exclude_patterns)
    if not (index and directory):
        return False
    checkout = find_checkout(directory)
    main_directory = checkout and checkout.main_root + directory.removeprefix(checkout.root)
    return index.has_directory(directory) or index.has_directory(main_directory)
