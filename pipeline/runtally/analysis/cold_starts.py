"""Compare the median cold start between consecutive agent versions, and split a change by the items in the context."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

import polars as pl
from msgspec import Struct, convert, to_builtins
from polars import col

from runtally.metrics.aggregation import ENGINE
from runtally.metrics.population_reader import PopulationReader

type _ItemTokens = Mapping[tuple[str, str], int]  # By kind and name.

_SERIES_KEYS = ["subject", "surface", "cold_start_model"]
MIN_RELATIVE_GROWTH = 0.1  # The smallest increase of the median that is a finding.
MIN_RUNS_PER_VERSION = 3  # Two versions are compared only if both have this many measured runs.
_COLD_START_TOKENS = col("cold_start_context_total")
_MAX_SPLIT_CHANGES = 60
_MAX_SAMPLE_SIZE = 7  # The items of this many runs, those nearest to the median, represent all runs.
_MIN_ITEM_CHANGE = 5  # In tokens. A smaller change is left unexplained.
_MAX_ESTIMATE_RATIO = 1.5  # How far an estimate from bytes can exceed the real number of tokens.

_CHANGE_TYPE = pl.Struct(
    {"kind": pl.String, "name": pl.String, "previous_token_count": pl.Int64, "token_count": pl.Int64}
)
_SPLIT_TYPE = pl.Struct({"changes": pl.List(_CHANGE_TYPE), "unexplained_tokens": pl.Int64})


class ItemChange(Struct, frozen=True):
    kind: str
    name: str
    previous_token_count: int
    token_count: int

    @property
    def token_change(self) -> int:
        return self.token_count - self.previous_token_count


class ColdStartSplit(Struct, frozen=True):
    """A change of the median cold start. Its parts add up to it."""

    changes: list[ItemChange]  # From the largest in the direction of the total.
    unexplained_tokens: int  # The system prompt, tool definitions, memory files and the first prompt.


def split_cold_start_changes(
    reader: PopulationReader, comparisons: Sequence[tuple[pl.DataFrame, pl.DataFrame]]
) -> list[ColdStartSplit | None]:
    """Split the change between each pair of earlier and later runs. It is None if their logs list no items."""
    if not comparisons or reader.run_query("context_items/first_listing").is_empty():
        return [None] * len(comparisons)
    samples = [[_select_typical_sessions(runs) for runs in pair] for pair in comparisons]
    tokens_by_session: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)
    session_ids = list({id for pair in samples for sample in pair for id in sample})
    rows = reader.run_query("context_items/cold_starts", session_ids=session_ids)
    for session_id, kind, name, token_count in rows.iter_rows():
        tokens_by_session[session_id][kind, name] = token_count
    splits: list[ColdStartSplit | None] = []
    for pair, sample_pair in zip(comparisons, samples, strict=True):
        earlier, later = (_compute_item_medians([tokens_by_session[id] for id in sample]) for sample in sample_pair)
        earlier_total, later_total = (runs.select(_COLD_START_TOKENS.median()).item() for runs in pair)
        splits.append(_split_change(earlier, later, round(later_total - earlier_total)) if earlier or later else None)
    return splits


def _select_typical_sessions(runs: pl.DataFrame) -> list[str]:
    distance = (_COLD_START_TOKENS - _COLD_START_TOKENS.median()).abs()
    measured_runs = runs.drop_nulls(["session", "cold_start_context_total"])
    return measured_runs.sort(distance, "session")["session"].head(_MAX_SAMPLE_SIZE).to_list()


def _compute_item_medians(sessions: Sequence[_ItemTokens]) -> _ItemTokens:
    items = {item for session in sessions for item in session}
    medians = {item: round(median(session.get(item, 0) for session in sessions)) for item in items}
    return {item: token_count for item, token_count in medians.items() if token_count}


def _split_change(earlier: _ItemTokens, later: _ItemTokens, total_change: int) -> ColdStartSplit | None:
    changes = [ItemChange(*item, earlier.get(item, 0), later.get(item, 0)) for item in {*earlier, *later}]
    shared_kinds = {kind for kind, _ in earlier} & {kind for kind, _ in later}
    known_changes = [change for change in changes if change.kind in shared_kinds]
    # Earlier versions sent some kinds without logging them. So a kind that only one side lists counts as a change only
    # if the total changed by about as much.
    for kind in sorted({change.kind for change in changes} - shared_kinds):
        kind_changes = [change for change in changes if change.kind == kind]
        remainder = total_change - _sum_changes(known_changes)
        if remainder / _sum_changes(kind_changes) >= 1 / _MAX_ESTIMATE_RATIO:
            known_changes += kind_changes
    if not known_changes:
        return None
    direction = 1 if total_change < 0 else -1
    known_changes = [change for change in known_changes if abs(change.token_change) >= _MIN_ITEM_CHANGE]
    known_changes.sort(key=lambda change: (direction * change.token_change, change.kind, change.name))
    return ColdStartSplit(known_changes, total_change - _sum_changes(known_changes))


def _sum_changes(changes: Sequence[ItemChange]) -> int:
    return sum(change.token_change for change in changes)


def find_cold_start_changes(history: pl.DataFrame) -> pl.DataFrame:
    """Return one row per series and version, ordered by first run, for each series with a run in the window.

    `rows` and `previous_rows` list the `row` of each run of the version and of the one before.
    """
    return (
        history.lazy()
        .filter(col("cold_start_model").is_not_null())
        .group_by(*_SERIES_KEYS, "version")
        .agg(
            first_at=col("at").min(),
            name=col("name").last(),
            rows=col("row"),
            sample=pl.len(),
            missing=_COLD_START_TOKENS.null_count(),
            median=_COLD_START_TOKENS.median(),
            is_in_window=col("is_in_window").any(),
        )
        .filter(col("median").is_not_null())
        .filter(col("is_in_window").any().over(_SERIES_KEYS))
        .sort(*_SERIES_KEYS, "first_at", "version")
        .with_columns(
            previous_version=col("version").shift().over(_SERIES_KEYS),
            previous_rows=col("rows").shift().over(_SERIES_KEYS),
            previous_median=col("median").shift().over(_SERIES_KEYS),
            previous_runs=(col("sample") - col("missing")).shift().over(_SERIES_KEYS),
        )
        .with_columns(change=pl.when(col("previous_median") > 0).then(col("median") / col("previous_median") - 1))
        .with_columns(
            is_compared=(
                col("is_in_window")
                & col("change").is_not_null()
                & (pl.min_horizontal("previous_runs", col("sample") - col("missing")) >= MIN_RUNS_PER_VERSION)
            )
        )
        .with_columns(grew=col("is_compared") & (col("change") >= MIN_RELATIVE_GROWTH))
        .collect(engine=ENGINE)
    )


def add_item_splits(changes: pl.DataFrame, runs: pl.DataFrame, reader: PopulationReader) -> pl.DataFrame:
    """Replace the run lists of `find_cold_start_changes` with `split`, which `parse_split` reads.

    It is null except in the first `_MAX_SPLIT_CHANGES` compared rows: those that grew, then the latest.
    """
    compared = changes.with_row_index().filter("is_compared").sort("grew", "first_at", descending=True)
    compared = compared.head(_MAX_SPLIT_CHANGES)
    runs = runs.select("session", _COLD_START_TOKENS)
    comparisons = [(runs[change["previous_rows"]], runs[change["rows"]]) for change in compared.iter_rows(named=True)]
    splits = dict(zip(compared["index"], split_cold_start_changes(reader, comparisons), strict=True))
    column = pl.Series("split", to_builtins([splits.get(index) for index in range(len(changes))]), _SPLIT_TYPE)
    return changes.drop("previous_rows", "rows").with_columns(column)


def parse_split(change: Mapping[str, object]) -> ColdStartSplit | None:
    return convert(change["split"], ColdStartSplit) if change["split"] else None
