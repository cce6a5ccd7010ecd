"""What was read for a report's paths, whatever its window and filters, and what the user must be told about it."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from runtally.errors import UserError
from runtally.formatting import format_list
from runtally.load_result import LoadResult
from runtally.metrics.measurements import Measurements
from runtally.report.attribution_notes import describe_shared_names
from runtally.text import format_count, format_path
lazy from runtally.sources import get_sources

logger = logging.getLogger(__name__)

MAX_LISTED_PROBLEMS = 200  # Of each kind, in `report.json`. The tables have them all.
_MAX_LISTED_VALUES = 8
_NEXT_STEP = "use an agent first, or run `runtally report PATH` if your logs are elsewhere"
_PROBLEM_NOUNS = {"invalid_lines": "invalid line", "dropped_values": "dropped value"}  # By table.
_UNDATED_NOUNS = {"requests": "request", "sessions": "session", "attempts": "attempt", "runs": "run"}  # By population.


@dataclass
class InputSummary:
    measurements: Measurements
    load_result: LoadResult

    @cached_property
    def counts(self) -> dict[str, Any]:
        """The numbers of files, of lines in each class, and of dropped values."""
        return self.measurements.reader.run_query("inputs/line_counts").row(0, named=True)

    @cached_property
    def out_of_scope(self) -> dict[str, Any]:
        """The requests, dollars and files that the store holds outside the report's paths."""
        return self.measurements.reader.run_query("inputs/out_of_scope").row(0, named=True)

    def list_problems(self, table: str, row_limit: int = MAX_LISTED_PROBLEMS) -> pl.DataFrame:
        """Return the first rows in scope of `invalid_lines` or `dropped_values`."""
        if not self.counts[table]:
            return pl.DataFrame()
        return self.measurements.reader.run_query(f"inputs/{table}", row_limit=row_limit)

    def list_notes(self) -> Iterator[str]:
        """Yield what a reader of the totals has to know. Call this after the populations have been fetched."""
        if file_count := self.out_of_scope["files"]:
            requests = format_count(self.out_of_scope["requests"], "request")
            cost = f" (${usd:,.2f})" if (usd := self.out_of_scope["cost_usd"]) else ""
            yield (
                f"The store also holds {format_count(file_count, 'file')} with {requests}{cost} outside this report's"
                " paths; --all covers them."
            )
        if file_count := self.load_result.forgotten_file_count:
            files = format_count(file_count, "file")
            yield f"Left out {files} of forgotten sessions; `runtally forget --undo` lets them in."
        yield from describe_shared_names(self.measurements)
        if file_count := self.load_result.excluded_file_count:
            yield f"Left out {format_count(file_count, 'file')} of sessions that `exclude` matches or were forgotten."
        counts = self.measurements.reader.undated_counts
        if undated := [format_count(counts[name], noun) for name, noun in _UNDATED_NOUNS.items() if counts.get(name)]:
            yield f"The time window leaves out {format_list(undated)} without a date."
        if run_count := len(self.measurements.get_population("spend").filter("is_summary", pl.col("at").is_null())):
            runs = format_count(run_count, "run")
            yield f"The total includes {runs} without a timestamp. Only a budget counts such a run in a day or month."


def log_warnings(inputs: InputSummary) -> None:
    for note in inputs.list_notes():
        logger.warning("%s", note)
    log_problem_counts(inputs.counts)


def log_problem_counts(counts: dict[str, Any]) -> None:
    for table, noun in _PROBLEM_NOUNS.items():
        if counts[table]:
            logger.warning('%s; `runtally sql "from %s"` shows where and why', format_count(counts[table], noun), table)


def require_data(inputs: InputSummary) -> None:
    """Raise UserError if the paths have no data, or if the filters match nothing at any time."""
    require_input(inputs)
    measurements, scope = inputs.measurements, inputs.measurements.scope
    if scope.filters and not scope.has_window and measurements.is_empty():
        filters = " and ".join(f"--{name} {label!r}" for name, label in scope.filter_labels.items())
        raise UserError(f"nothing matches {filters}{_suggest_filter_values(measurements)}")


def require_input(inputs: InputSummary) -> None:
    """Raise UserError if the paths have no data. If they are the default directories, its notes list them."""
    if inputs.counts["lines"]:
        return
    error, scope = UserError(_explain_no_data(inputs)), inputs.measurements.scope
    if scope.paths and not scope.named_paths and not inputs.load_result.unreadable:
        for line in _describe_default_directories():
            error.add_note(line)
    raise error


def _suggest_filter_values(measurements: Measurements) -> str:
    """Return a clause that lists the values of the first filter that matches nothing by itself."""
    for name, values in measurements.scope.filters.items():
        if measurements.with_scope(filters={name: values}).is_empty():
            spend = measurements.reader.with_scope(filters={}).with_dimensions([name]).get_population("spend")
            column = spend.get_column(name, default=pl.Series(name, [])).drop_nulls().cast(pl.String)
            known_values = column.value_counts(sort=True)[name].to_list()
            if not known_values:
                return f"; no request has a known {name}"
            hint = f" (`runtally usage --by {name}` lists all)" if len(known_values) > _MAX_LISTED_VALUES else ""
            return f"; --{name} can be {format_list(known_values, _MAX_LISTED_VALUES)}{hint}"
    return " together; remove one of these filters"


def _describe_default_directories() -> Iterator[str]:
    entries = [
        (source.title or name.replace("_", "-"), directory.absolute())
        for name, source in get_sources().items()
        for directory in source.list_default_directories()
    ]
    title_width = max(len(title) for title, _ in entries)
    yield "Searched:"
    for title, directory in entries:
        remark = "" if os.path.exists(directory) else " (not found)"
        yield f"  {title:<{title_width}}  {format_path(str(directory))}{remark}"


def _explain_no_data(inputs: InputSummary) -> str:
    load_result, scope = inputs.load_result, inputs.measurements.scope
    for path, reason in load_result.unreadable:
        return f"nothing could be loaded: {path}: {reason}"
    reasons = []
    if count := load_result.skipped_file_count:
        reasons.append(f"{format_count(count, 'other file')} skipped")
    if paths := [problem.path for problem in load_result.unrecognised]:
        reasons.append(f"no supported format in {format_list(paths, 3)}")
    if count := load_result.forgotten_file_count:
        reasons.append(f"{format_count(count, 'file')} of forgotten sessions left out")
    if count := load_result.excluded_file_count:
        reasons.append(f"{format_count(count, 'file')} of excluded or forgotten sessions left out")
    if count := inputs.out_of_scope["files"]:
        reasons.append(f"the store holds {format_count(count, 'file')} from elsewhere, which --all covers")
    details = f" ({'; '.join(reasons)})" if reasons else ""
    problem = "no transcripts, exports, streams or run records"
    if scope.paths is None:
        return f"{problem} in the store{details}; `runtally report` loads your logs"
    if scope.named_paths:
        return f"{problem} in {', '.join(scope.named_paths)}{details}; specify a directory that has an agent's logs"
    return f"{problem} in the default directories{details}; {_NEXT_STEP}"
