"""What a command or library call asks for, with the config and the defaults applied."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from runtally.capture.masking import mask_destination
from runtally.config import Config, fold_name
from runtally.errors import UserError
from runtally.metrics.dimensions import parse_filters
from runtally.metrics.scope import Scope
from runtally.sources import list_default_directories
from runtally.store.layout import StoreLayout
from runtally.text import format_path
from runtally.times import parse_instant, parse_zone


@dataclass(frozen=True)
class ReportRequest:
    store: StoreLayout
    config: Config
    scope: Scope
    now: datetime
    roots: Sequence[str] = ()  # The paths to scan.
    missing_paths: Sequence[str] = ()  # Paths that the user gave, and that do not exist now.
    # The scope also has all that was loaded from the default directories, wherever they were at the time.
    covers_default_directories: bool = False
    review_file: Path | None = None
    output_directory: Path | None = None  # Receives the report instead of the store. With filters, it is isolated.


def create_request(
    store: StoreLayout,
    config: Config,
    *,
    since: str | None = None,
    until: str | None = None,
    timezone: str | None = None,
    filters: Mapping[str, str | Sequence[str] | None] | None = None,
    review_file: Path | None = None,
) -> ReportRequest:
    """Return a request that covers the whole store and loads nothing."""
    now, zone = datetime.now(UTC), parse_zone(config.timezone if timezone is None else timezone)
    start = None if since is None else parse_instant(since, "--since", zone, now)
    end = None if until is None else parse_instant(until, "--until", zone, now, is_end=True)
    if start and end and start >= end:
        raise UserError(f"--since {since} is not before --until {until}")
    scope = Scope(zone, since=start, until=end, filters=parse_filters(filters or {}))
    for team in scope.filters.get("team", ()):
        if fold_name(team) not in map(fold_name, [*config.teams, "unknown"]):
            hint = f"choose from {', '.join(config.teams)}" if config.teams else "the config has no [teams]"
            raise UserError(f"--team: unknown team {team!r}; {hint}")
    review_file = review_file or (Path(config.supplied) if config.supplied else None)
    return ReportRequest(store, config, scope, now, review_file=review_file)


def add_input_paths(request: ReportRequest, paths: Sequence[Path], covers_whole_store: bool = False) -> ReportRequest:
    """Return `request` with `paths` as its inputs and, unless it `covers_whole_store`, as its scope.

    Without `paths`, these are the config's sources, or else the agents' default directories.
    """
    store = request.store
    default_paths = [os.path.realpath(directory) for directory in list_default_directories()]
    named_paths = [os.path.realpath(os.path.expanduser(path)) for path in paths or request.config.sources]
    missing_paths = [path for path in named_paths if not os.path.exists(path)] if paths else []
    if missing_paths and not store.has_history():
        raise UserError(f"no such file or directory: {mask_destination(missing_paths[0])}")

    # A configured source that is absent, such as an unmounted disk, stays a root: the scan lists it as unreadable.
    roots = named_paths if named_paths and not paths else list(filter(os.path.exists, named_paths or default_paths))
    scope = request.scope
    if not covers_whole_store:
        covered_paths = (named_paths or default_paths) + ([] if paths else store.list_record_directories())
        scope = replace(
            scope, paths=tuple(map(format_path, covered_paths)), named_paths=tuple(map(format_path, named_paths))
        )
    return replace(
        request,
        scope=scope,
        roots=[*roots, *filter(os.path.isdir, store.list_record_directories())],
        missing_paths=missing_paths,
        covers_default_directories=not paths and (not named_paths or not set(named_paths).isdisjoint(default_paths)),
    )
