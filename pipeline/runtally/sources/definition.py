"""What each source's `source.py` exports as `SOURCE`."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy from runtally.sources.contract import Format

type _FormatLister = Callable[[], Sequence[Format[Any]]]


@dataclass(frozen=True)
class Source:
    """The formats of one agent or tool, and where its files are."""

    # A function, so that a load that finds nothing new imports no format.
    list_formats: _FormatLister
    list_default_directories: Callable[[], Iterable[Path]] = tuple
    # Given a directory and its entry names, returns the names that must not be opened.
    find_exclusions: Callable[[str, Collection[str]], set[str]] | None = None
    title: str | None = None  # The agent's display name.
    unlogged_calls: str | None = None  # Describes the billed API calls that the agent does not log.
