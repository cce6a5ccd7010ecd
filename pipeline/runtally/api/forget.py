"""Remove data from a store, and undo that. Each is planned first, so that it can be confirmed."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import filterfalse

from duckdb import DuckDBPyConnection
from msgspec.structs import replace

from runtally.api.stages import connect_while_locked, refresh_database
from runtally.config import Config
from runtally.connections import connect_read_only
from runtally.errors import UserError
from runtally.lake.erasure import Erasure, StoreContents
from runtally.lake.exclusions import create_pattern_tombstone
from runtally.lake.inventory import Inventory
from runtally.lake.manifest import Lake
from runtally.lake.recovery import open_lake
from runtally.lake.removal import create_path_tombstone, remove_tombstones
from runtally.lake.tombstones import Tombstone, TombstoneIndex, create_directory_tombstone
from runtally.lake.verification import verify_segments
from runtally.lake.working_directories import list_named_spellings, list_path_spellings
from runtally.name_guards import hash_text
from runtally.queries import fetch_rows
from runtally.sources import get_lake_tables
from runtally.store.layout import StoreLayout


@dataclass(frozen=True)
class Targets:
    """What the user named."""

    paths_or_sessions: Sequence[str] = ()  # A session if the store has that id, and otherwise a path.
    session_ids: Sequence[str] = ()
    directories: Sequence[str] = ()  # Working directories.
    exclude_patterns: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not all(map(str.strip, self.list_names())):  # As from an unset variable; it would resolve to `.`.
            raise UserError("a path, session id or --project is empty")

    def list_names(self) -> list[str]:
        return [*self.paths_or_sessions, *self.session_ids, *self.directories]


@dataclass(frozen=True)
class ForgetPlan:
    config: Config
    erasure: Erasure
    directories: set[str]  # The working directories of the sessions that are removed.
    unused_directories: list[str]  # The named working directories in which nothing has run.
    retained_directories: list[str]  # The named paths that are also the working directory of a session that stays.
    retained_sessions: list[str]  # The sessions in the named files that stay, because other files have them too.

    def apply_changes(self) -> None:
        lake = self.erasure.removal.lake
        # The next load finds out whether the other patterns still match stored data.
        lake.manifest.exclusions = {key: e for key, e in lake.manifest.exclusions.items() if not e.has_stored_data}
        self.erasure.apply_changes()
        refresh_database(self.erasure.store, lake, self.config)


@dataclass(frozen=True)
class UndoPlan:
    store: StoreLayout
    lake: Lake
    tombstones: list[Tombstone]

    def apply_changes(self) -> None:
        remove_tombstones(self.store, self.lake, self.tombstones)


@contextmanager
def plan_forget(store: StoreLayout, config: Config, targets: Targets) -> Iterator[ForgetPlan]:
    """Provide the plan, with the store locked. Raise UserError if any of `targets` matches nothing."""
    store.require_history()
    with store.acquire_lock():
        lake = open_lake(store, get_lake_tables)
        verify_segments(lake, lake.manifest.segments)
        if lake.unusable_files:
            raise UserError("some files of the lake are damaged: run `runtally forget --damaged` first")
        refresh_database(store, lake, config)
        contents = StoreContents(store, lake)
        inventory = contents.inventory
        paths = [target for target in targets.paths_or_sessions if target not in inventory.session_ids]
        session_ids = [*targets.session_ids, *(target for target in targets.paths_or_sessions if target not in paths)]
        unused_directories = [path for path in targets.directories if not _is_working_directory(inventory, path)]
        if problems := list(_describe_unmatched(lake, inventory, paths, session_ids, unused_directories)):
            raise UserError(f"nothing was changed: {'. Also, '.join(problems)}")

        with connect_while_locked(store, lake, config, connect_read_only) as connection:
            tombstones = [Tombstone(sessions=_hash_sessions(connection, [id])) for id in session_ids]
            tombstones += [_create_path_tombstone(connection, lake, path) for path in paths]
            file_ids = [file_id for tombstone in tombstones for file_id in tombstone.files]
            affected_sessions = {id for (id,) in fetch_rows(connection, "forget/sessions_in_files", file_ids=file_ids)}
        tombstones += map(create_directory_tombstone, targets.directories)
        pattern_tombstones = (
            create_pattern_tombstone(lake, inventory, pattern) for pattern in targets.exclude_patterns
        )
        tombstones += filter(None, pattern_tombstones)
        spellings = [spelling + end for path in paths for spelling in list_path_spellings(path) for end in ("", os.sep)]
        erasure = Erasure(contents, lake.manifest.tombstones + tombstones, spellings)
        sessions_by_directory = inventory.sessions_by_directory
        yield ForgetPlan(
            config,
            erasure,
            directories={path for path, ids in sessions_by_directory.items() if ids & erasure.session_ids},
            unused_directories=unused_directories,
            retained_sessions=sorted(filterfalse(erasure.removal.tombstone_index.has_session, affected_sessions)),
            retained_directories=[
                path
                for path in paths
                if inventory.find_sessions(_index_directory(path).has_directory) - erasure.session_ids
            ],
        )


@contextmanager
def plan_undo(store: StoreLayout, targets: Targets) -> Iterator[UndoPlan]:
    """Provide the plan, with the store locked. Without any of `targets`, it removes every tombstone."""
    store.require_history()
    with store.acquire_lock():
        lake = open_lake(store, get_lake_tables)
        existing = [tombstone for tombstone in lake.manifest.tombstones if not tombstone.pattern]
        tombstones = [] if targets.list_names() else list(existing)
        for target in (*targets.paths_or_sessions, *targets.session_ids):
            if not (matches := _find_tombstones(existing, target)):
                if TombstoneIndex(existing).has_session(target) or _find_directory_tombstones(existing, target):
                    raise UserError(f"{target} was forgotten with --project; specify --undo --project DIR")
                if TombstoneIndex(lake.manifest.tombstones).has_session(target):
                    raise UserError("`exclude` matches that session; remove the pattern from the config")
                raise UserError(
                    f"{target} was not forgotten; specify a forgotten path or session id, or no argument to undo all"
                )
            tombstones += matches
        for directory in targets.directories:
            if not (matches := _find_directory_tombstones(existing, directory)):
                raise UserError(f"--project {directory} was not forgotten; specify the directory that was")
            tombstones += matches
        if not tombstones:
            raise UserError("nothing has been forgotten")
        yield UndoPlan(store, lake, tombstones)


def _describe_unmatched(
    lake: Lake, inventory: Inventory, paths: list[str], session_ids: list[str], unused_directories: list[str]
) -> Iterator[str]:
    """Describe each target that matches nothing. A working directory that exists can be forgotten in advance."""
    tombstones = lake.manifest.tombstones
    unmatched = [id for id in session_ids if id not in inventory.session_ids]
    for path in paths:
        path_index = TombstoneIndex([Tombstone(tuple(map(hash_text, list_path_spellings(path))))])
        unmatched += [] if any(map(path_index.has_path, inventory.paths)) else [path]
    for target in unmatched:
        if _is_working_directory(inventory, target):
            remedy = f"it is a working directory, so use `runtally forget --project {shlex.quote(target)}`"
        elif _find_tombstones(tombstones, target):
            remedy = "it is already forgotten"
        elif ids := sorted(id for id in inventory.session_ids if id.startswith(target)):
            remedy = f"a session requires its full id, such as {ids[0]}"
        else:
            remedy = "a session requires its full id, and a working directory --project"
        yield f"the store has no session and no file at {target}; {remedy}"
    for directory in unused_directories:
        if not (os.path.isdir(os.path.expanduser(directory)) or _find_directory_tombstones(tombstones, directory)):
            yield f"no session ran in or under --project {directory}, and there is no such directory"


def _index_directory(directory: str) -> TombstoneIndex:
    return TombstoneIndex([create_directory_tombstone(directory)])


def _is_working_directory(inventory: Inventory, directory: str) -> bool:
    index = _index_directory(directory)
    return any(map(index.has_directory, inventory.sessions_by_directory)) or any(
        map(index.has_directory_of_log, inventory.paths)
    )


def _find_tombstones(tombstones: Sequence[Tombstone], path_or_session: str) -> list[Tombstone]:
    digests = set(map(hash_text, [path_or_session, *list_path_spellings(path_or_session)]))
    return [t for t in tombstones if not t.directories and digests.intersection((*t.paths, *t.sessions))]


def _find_directory_tombstones(tombstones: Sequence[Tombstone], directory: str) -> list[Tombstone]:
    digests = set(map(hash_text, list_named_spellings(directory)))
    return [tombstone for tombstone in tombstones if digests.intersection(tombstone.directories)]


def _create_path_tombstone(connection: DuckDBPyConnection, lake: Lake, path: str) -> Tombstone:
    """The tombstone includes the sessions that have no log elsewhere, so that they cannot return at another path."""
    tombstone = create_path_tombstone(lake, list_path_spellings(path))
    rows = fetch_rows(connection, "forget/sessions_only_in_files", file_ids=list(tombstone.files))
    return replace(tombstone, sessions=_hash_sessions(connection, [session_id for (session_id,) in rows]))


def _hash_sessions(connection: DuckDBPyConnection, session_ids: list[str]) -> tuple[str, ...]:
    """Return the sorted digests of `session_ids`, and of their subagents' own session ids."""
    thread_ids = [id for (id,) in fetch_rows(connection, "forget/thread_ids", session_ids=session_ids)]
    return tuple(sorted(set(map(hash_text, [*session_ids, *thread_ids]))))
