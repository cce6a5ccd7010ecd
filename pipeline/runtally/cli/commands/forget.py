"""`runtally forget`: print what would change, and do it once the user confirms."""

import os
from collections.abc import Callable, Iterator

from runtally.api.forget import ForgetPlan, Targets, plan_forget, plan_undo
from runtally.api.salvage import SalvagePlan, plan_salvage
from runtally.cli.output import print_lines
from runtally.config import Config
from runtally.errors import UserError
from runtally.formatting import format_list
from runtally.store.layout import StoreLayout
from runtally.text import format_count

_MAX_LISTED = 5


def forget_targets(store: StoreLayout, config: Config, targets: Targets, confirm: Callable[[], bool]) -> None:
    with plan_forget(store, config, targets) as plan:
        print_lines(*_describe_plan(plan, targets))
        if confirm():
            plan.apply_changes()
            if unread_files := plan.erasure.unread_files:
                outcome = f"Done, except for {format_count(len(unread_files), 'file')} that cannot be read."
            else:
                is_partial = plan.retained_directories or plan.retained_sessions or plan.unused_directories
                outcome = "Done." if is_partial else "Forgotten."
            print_lines(f"{outcome} The next run regenerates reports. `runtally forget --undo` allows reloading it.")


def forget_excluded_data(store: StoreLayout, config: Config, confirm: Callable[[], bool]) -> None:
    if not config.exclude:
        raise UserError("--excluded: the config has no `exclude` pattern")
    with plan_forget(store, config, Targets(exclude_patterns=config.exclude)) as plan:
        if plan.erasure.has_changes:
            print_lines(*describe_excluded_data(plan))
            if not confirm():
                return
        plan.apply_changes()
        print_lines("Done." if plan.erasure.has_changes else "The store holds nothing that `exclude` matches.")


def undo_forget(store: StoreLayout, targets: Targets, confirm: Callable[[], bool]) -> None:
    with plan_undo(store, targets) as plan:
        if not targets.list_names():
            print_lines("This allows all forgotten paths, sessions and working directories to be loaded again.")
        if targets.list_names() or confirm():
            plan.apply_changes()
            print_lines("The data is restored by the next report that reads its files, or a lake that contains it.")


def forget_damaged_data(store: StoreLayout, config: Config, confirm: Callable[[], bool]) -> None:
    with plan_salvage(store, config) as plan:
        print_lines(
            *_describe_losses(plan),
            f"The damaged files and the database are not deleted, but moved to {store.quarantine}.",
        )
        if confirm():
            print_lines(f"Done; the discarded files are in {plan.apply_changes()}. Run a report to reload.")


def _describe_plan(plan: ForgetPlan, targets: Targets) -> Iterator[str]:
    erasure = plan.erasure
    yield f"Forgetting {', '.join(targets.list_names())} removes from the store:"
    yield _format_names("session", erasure.session_ids)
    yield _format_names("project", plan.directories)
    yield _format_names("file", erasure.removal.source_paths)
    yield from _describe_other_changes(plan)


def describe_excluded_data(plan: ForgetPlan) -> Iterator[str]:
    """Only counts are given, since no message may name what is excluded."""
    sessions = format_count(len(plan.erasure.session_ids), "session")
    files = format_count(len(plan.erasure.removal.source_paths), "file")
    yield f"`exclude` matches stored data. Forgetting it removes {sessions} and {files} from the store."
    yield from _describe_other_changes(plan)


def _describe_other_changes(plan: ForgetPlan) -> Iterator[str]:
    erasure = plan.erasure
    records = format_count(len(erasure.record_changes), "run record")
    reports = format_count(len({path.with_suffix("") for path in erasure.report_files}), "dated report")
    yield f"It also deletes {records} and {reports} that refer to it."
    if file_count := len(erasure.quarantine_changes) + len(erasure.database_drafts):
        yield f"It removes its rows from {format_count(file_count, 'file')} in {erasure.store.quarantine}."
    yield "Those cannot be restored, nor can rows that no source file or other lake still contains."
    yield "Later loads and merges will exclude it. Files that runtally did not write are not modified."
    for directory in plan.unused_directories:
        yield f"The store has no session that ran in {directory}. Later ones will be excluded."
    for path in plan.retained_directories:
        yield f"Sessions that ran in {path} stay, since their logs are elsewhere. `--project` forgets those."
    if plan.retained_sessions:
        sessions = format_list(plan.retained_sessions, _MAX_LISTED)
        yield f"Other files have these sessions too, so they stay: {sessions}. `--session` forgets one everywhere."
    if erasure.unread_files:
        yield "These files are kept, because they cannot be read and may be the only copy of other data."
        yield "They may still hold what is forgotten, so delete them if you do not need them:"
        yield from (f"  {path}" for path in erasure.unread_files)


def _describe_losses(plan: SalvagePlan) -> Iterator[str]:
    if plan.lost_reads:
        yield f"The lake lacks {plan.lost_reads}. Those that still exist will be read again."
        return
    lost_count = sum(salvaged.lost_row_count for salvaged in plan.segments)
    rows = format_count(sum(salvaged.segment.rows for salvaged in plan.segments), "row")
    yield f"Damaged: {', '.join(map(str, plan.damaged_files))}."
    yield f"{lost_count:,} of the {rows} that were stored with them cannot be read. All others are kept."
    if not plan.source_paths:
        yield "No request is known to be among them."
        return
    yield (
        f"They are from {format_count(len(plan.source_paths), 'source file')}, of which"
        f" {sum(map(os.path.exists, plan.source_paths)):,} still exist and will be read again."
        " Figures of the others become lower bounds."
    )
    if plan.maximum_loss:
        request_count, usd = plan.maximum_loss
        yield f"At most {format_count(request_count, 'request')} (${usd or 0:,.2f}) can be lost."


def _format_names(noun: str, names: set[str]) -> str:
    listed_names = ", ".join(sorted(names)[:_MAX_LISTED]) + (", ..." if len(names) > _MAX_LISTED else "")
    return f"  {format_count(len(names), noun)}" + (f": {listed_names}" if names else "")
