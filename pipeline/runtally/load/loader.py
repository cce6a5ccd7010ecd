"""Load what is new under some paths into a lake."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from tempfile import TemporaryDirectory

from runtally.config import Config
from runtally.errors import UserError
from runtally.lake.exclusions import apply_exclude_patterns
from runtally.lake.manifest import DRAFT_SUFFIX, Lake, Segment
from runtally.lake.recovery import enforce_tombstones
from runtally.lake.tables import READS
from runtally.lake.tombstones import TombstoneIndex, write_retractions
from runtally.lake.update_times import record_update
from runtally.load.change_detection import ChangeSet, detect_changes
from runtally.load.discovery import InputFile
from runtally.load_result import InputProblem, LoadResult
from runtally.sources import get_lake_tables, list_default_directories
from runtally.store.layout import StoreLayout
from runtally.text import format_path

# A load that finds nothing new needs none of these.
lazy from runtally.lake.compaction import compact_segments
lazy from runtally.lake.inventory import read_key_columns, update_tombstones
lazy from runtally.lake.merge import merge_lake
lazy from runtally.lake.retraction import update_retractions
lazy from runtally.lake.segment_rewrite import apply_tombstones, filter_reads, get_read_ids, write_segment
lazy from runtally.lake.segments import read_segment, read_tables
lazy from runtally.load.planning import Planner
lazy from runtally.load.reader import ReadOutcome
lazy from runtally.load.scheduling import ProgressCallback, run_read_jobs
lazy from runtally.store.alarm_log import import_acknowledgements


def load_inputs(
    store: StoreLayout, lake: Lake, roots: Sequence[str], config: Config, on_progress: ProgressCallback | None = None
) -> LoadResult:
    """Read the files under `roots` that changed, and merge the lakes there. The caller holds the store's lock."""
    apply_exclude_patterns(store, lake, config.exclude)
    result = _load_changes(store, lake, roots, config.machine, on_progress)
    if not config.exclude:
        return result
    mask_path = TombstoneIndex(lake.manifest.tombstones, config.exclude).mask_path
    return replace(
        result.mask_paths(mask_path), forgotten_file_count=0, excluded_file_count=result.forgotten_file_count
    )


def _load_changes(
    store: StoreLayout, lake: Lake, roots: Sequence[str], machine: str | None, on_progress: ProgressCallback | None
) -> LoadResult:
    tombstones = TombstoneIndex(lake.manifest.tombstones, lake.exclude_patterns)
    _record_default_directories(store, lake, tombstones)
    changes = detect_changes(roots, store.list_internal_paths(), store.processed_files, lake)
    if not (changes.changed_files or changes.lake_directories):
        record_update(lake.directory, [], is_complete=not changes.listing_result.unreadable)
        return changes.to_load_result()

    compact_segments(lake)
    forgotten_paths = _find_forgotten_paths(changes, tombstones)
    files = [file for file in changes.changed_files if file.path not in forgotten_paths]
    jobs, unverified_paths = Planner().plan_changed_files(
        lake, files, changes.unchanged_paths, store.verification_queue
    )
    try:
        outcome = run_read_jobs(lake, jobs, machine, on_progress)
    except UserError:
        lake.delete_obsolete_files()
        raise
    line_counts, forgotten_file_count = _commit_drafts(lake, outcome)
    merged_line_count, merge_problems = _merge_lakes(store, lake, changes.lake_directories, tombstones)
    enforce_tombstones(store, lake)

    unreadable = {*changes.listing_result.unreadable, *outcome.read_errors, *merge_problems}
    pending_paths = unverified_paths | {problem.path for problem in unreadable}
    merged_directories = [path for path in changes.lake_directories if path not in pending_paths]
    record_update(lake.directory, merged_directories, is_complete=not unreadable)
    changes.save_processed_files(
        store.processed_files, lake, forgotten_paths, outcome.unrecognised_paths, pending_paths
    )
    return replace(
        changes.to_load_result(),
        file_count=sum(map(bool, line_counts.values())),
        line_count=line_counts.total() + merged_line_count,
        forgotten_file_count=forgotten_file_count,
        unreadable=tuple(sorted(unreadable)),
    )


@contextmanager
def create_temporary_lake(files: Sequence[InputFile], kind: str | None = None) -> Iterator[tuple[Lake, list[int]]]:
    """Load `files` in order, for a command that keeps no store. Provide the lake and each file's `file_id`."""
    with TemporaryDirectory(prefix="runtally-") as directory:
        lake, planner = Lake.create_empty(Path(directory)), Planner()
        jobs_by_file = [planner.plan_whole_file(file, kind) for file in files]
        outcome = run_read_jobs(lake, [job for jobs in jobs_by_file for job in jobs])
        for problem in outcome.read_errors:
            raise UserError(f"cannot read {problem.path}: {problem.reason}")
        lake.add_segments(outcome.segments)
        yield lake, [jobs[0].file_id for jobs in jobs_by_file]


def _record_default_directories(store: StoreLayout, lake: Lake, tombstones: TombstoneIndex) -> None:
    """Remember where the default directories are, so that a report still covers their history after they move."""
    directories = [*map(os.path.realpath, list_default_directories()), *store.list_record_directories()]
    paths = {format_path(directory) for directory in directories if os.path.exists(directory)}
    if new_paths := set(filterfalse(tombstones.has_input_directory, paths)) - set(lake.manifest.default_directories):
        lake.manifest.default_directories += sorted(new_paths)
        lake.commit()


def _find_forgotten_paths(changes: ChangeSet, tombstones: TombstoneIndex) -> set[str]:
    files = changes.changed_files if tombstones else ()
    return {file.path for file in files if tombstones.has_path(format_path(file.path))}


def _commit_drafts(lake: Lake, outcome: ReadOutcome) -> tuple[Counter[int], int]:
    """Commit the segments of `outcome`, without forgotten sessions and the rows of reads that failed midway.

    Return the new lines by `file_id`, and the dropped file count.
    """
    segments = drafts = outcome.segments
    line_counts = draft_line_counts = _count_lines(lake, drafts)
    tombstones = update_tombstones(lake, (read_key_columns(lake.directory, draft, DRAFT_SUFFIX) for draft in drafts))
    if tombstones or outcome.read_errors:
        draft_rows = (read_segment(lake.directory, draft, DRAFT_SUFFIX) for draft in drafts)
        kept_rows = (apply_tombstones(filter_reads(rows, get_read_ids(rows)), tombstones) for rows in draft_rows)
        segments = [segment for rows in kept_rows for segment in write_segment(lake, [rows])]
        line_counts = _count_lines(lake, segments)
    if segments:
        lake.commit(segments)
    elif drafts:
        lake.delete_obsolete_files()
    return line_counts, len(draft_line_counts.keys() - line_counts.keys())


def _count_lines(lake: Lake, drafts: Sequence[Segment]) -> Counter[int]:
    paths = [draft.get_path(lake.directory, READS.name, DRAFT_SUFFIX) for draft in drafts]
    line_counts: Counter[int] = Counter()
    for file_id, line_count in zip(*read_tables(READS, paths, ["file_id", "lines"]).to_pydict().values(), strict=True):
        line_counts[file_id] += line_count
    return line_counts


def _merge_lakes(
    store: StoreLayout, lake: Lake, directories: Sequence[str], tombstones: TombstoneIndex
) -> tuple[int, list[InputProblem]]:
    """Return the number of merged lines, and the lakes that could not be merged."""
    line_count, problems, load_number = 0, [], lake.manifest.sequence
    for directory in directories:
        if not tombstones.has_path(format_path(directory)):
            try:
                line_count += merge_lake(lake, Path(directory), get_lake_tables(), load_number)
                import_acknowledgements(store, Path(directory))
            except (UserError, PermissionError, FileNotFoundError) as error:
                problems.append(InputProblem(directory, str(error)))
    write_retractions(store.retractions, lake.manifest.retractions)  # A merge can lift some.
    update_retractions(lake)
    return line_count, problems
