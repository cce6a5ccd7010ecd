"""The sessions, paths and working directories that some rows name, and the sessions that follow from a tombstone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from msgspec.structs import replace

from runtally.lake.directory_patterns import DirectoryPatterns
from runtally.lake.manifest import Lake, Segment
from runtally.lake.segments import Rows, read_table
from runtally.lake.tables import MERGED_READS, READS
from runtally.lake.tombstones import Tombstone, TombstoneIndex
from runtally.lake.working_directories import hash_directory
from runtally.name_guards import hash_text

SESSION_COLUMNS = ("session_id", "sdk_session_id")
DIRECTORY_COLUMNS = ("cwd", "folder", "directory", "root", "main_root", "worktree")
_PARENT_COLUMNS = ("parent_id", "root_id")  # Of a subagent that is logged as a session of its own.
_KEY_COLUMNS = ["read_id", *SESSION_COLUMNS, *DIRECTORY_COLUMNS, *_PARENT_COLUMNS]


class Inventory:
    def __init__(self, parts: Iterable[Rows]) -> None:
        self.session_ids: set[str] = set()
        self.paths: set[str] = set()  # Of source files and merged lakes.
        self.sessions_by_directory: defaultdict[str, set[str | None]] = defaultdict(set)
        self._subagents_by_parent: defaultdict[str, set[str]] = defaultdict(set)
        for rows in parts:
            for table in rows.values():
                self._add_table(table)

    def find_sessions(self, is_selected: Callable[[str], bool]) -> set[str]:
        """Return the sessions that ran, at any time, in a working directory for which `is_selected` holds."""
        groups = (ids for directory, ids in self.sessions_by_directory.items() if is_selected(directory))
        return {id for ids in groups for id in ids if id}

    def match_pattern(self, pattern: str) -> Tombstone:
        """Return the tombstone of the working directories that an `exclude` pattern covers, and of their sessions."""
        directories = set(filter(DirectoryPatterns([pattern]).has_directory, self.sessions_by_directory))
        return Tombstone(
            sessions=tuple(sorted(map(hash_text, self.find_sessions(directories.__contains__)))),
            directories=tuple(sorted({*map(hash_text, directories), *map(hash_directory, directories)})),
            pattern=hash_text(pattern),
        )

    def extend_tombstones(self, tombstones: Sequence[Tombstone]) -> list[Tombstone]:
        """Add to each tombstone the sessions that ran in its directory, and the subagents of its sessions.

        They are then recognised in rows that name no directory, such as a run record or the next lines of a log.
        """
        get_digest, extended = cache(hash_text), []
        subagents = {get_digest(id): set(map(get_digest, ids)) for id, ids in self._subagents_by_parent.items()}
        for tombstone in tombstones:
            digests = set(tombstone.sessions)
            if tombstone.directories:
                digests.update(map(get_digest, self.find_sessions(TombstoneIndex([tombstone]).has_directory)))
            pending = list(digests)
            while pending:
                pending += (new_digests := subagents.get(pending.pop(), set()) - digests)
                digests |= new_digests
            extended.append(replace(tombstone, sessions=tuple(sorted(digests))))
        return list(dict.fromkeys(extended))

    def _add_table(self, table: pa.Table) -> None:
        for column in (*SESSION_COLUMNS, *_PARENT_COLUMNS):
            self.session_ids |= list_distinct_values(table, column)
        self.paths |= list_distinct_values(table, "path") | list_distinct_values(table, "lake")
        for column in DIRECTORY_COLUMNS:
            for session_id, directory in _list_distinct_rows(table, "session_id", column):
                if directory:
                    self.sessions_by_directory[directory].add(session_id)
        for session_id, directory, root, main_root in _list_distinct_rows(
            table, "session_id", "directory", "root", "main_root"
        ):
            if root and main_root and directory.startswith(root):  # The same subdirectory of the main checkout.
                self.sessions_by_directory[main_root + directory.removeprefix(root)].add(session_id)
        for column in _PARENT_COLUMNS:
            for session_id, parent_id in _list_distinct_rows(table, "session_id", column):
                if session_id and parent_id:
                    self._subagents_by_parent[parent_id].add(session_id)


def read_key_columns(directory: Path, segment: Segment, suffix: str = "") -> Rows:
    """Read the columns of `segment` on which the effect of a tombstone depends."""
    return {
        table: read_table(
            segment.get_path(directory, table, suffix),
            None if table in (READS.name, MERGED_READS.name) else _KEY_COLUMNS,
        )
        for table in segment.checksums
    }


def read_lake_keys(lake: Lake) -> Iterator[Rows]:
    return (read_key_columns(lake.directory, lake.omit_unusable_files(segment)) for segment in lake.manifest.segments)


def update_tombstones(lake: Lake, new_parts: Iterable[Rows]) -> TombstoneIndex:
    """Extend the manifest's tombstones by what `new_parts` reveal, for the next commit.

    Return the index of all that new rows must not hold.
    """
    manifest = lake.manifest
    inventory = Inventory(new_parts if manifest.tombstones else ())
    matches = {hash_text(pattern): inventory.match_pattern(pattern) for pattern in lake.exclude_patterns}
    for digest, exclusion in manifest.exclusions.items():
        [stored] = inventory.extend_tombstones([Tombstone(sessions=exclusion.stored_sessions)])
        exclusion.stored_sessions = stored.sessions
        exclusion.directories = tuple(sorted({*exclusion.directories, *matches.get(digest, Tombstone()).directories}))
    known = [Tombstone(sessions=e.stored_sessions, directories=e.directories) for e in manifest.exclusions.values()]
    stored_sessions = {session for tombstone in known for session in tombstone.sessions}
    new_sessions = {digest: set(match.sessions) - stored_sessions for digest, match in matches.items()}
    extended = inventory.extend_tombstones(
        [replace(t, sessions=(*t.sessions, *new_sessions.get(t.pattern, ()))) for t in manifest.tombstones]
    )
    if extended != manifest.tombstones:
        manifest.tombstones, manifest.has_pending_erasure = extended, True
    return TombstoneIndex([*manifest.tombstones, *known], lake.exclude_patterns)


def list_distinct_values(table: pa.Table, column: str) -> set[str]:
    return set(filter(None, table[column].unique().to_pylist())) if column in table.column_names else set()


def _list_distinct_rows(table: pa.Table, *columns: str) -> set[tuple[Any, ...]]:
    if not set(columns) <= set(table.column_names):
        return set()
    return set(zip(*table.select(columns).to_pydict().values(), strict=True))
