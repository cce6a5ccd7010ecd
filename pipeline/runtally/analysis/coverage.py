"""Which people and machines a report covers, and which of their sources have stopped. Times are naive and in UTC."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, get_args

import polars as pl
from polars import col

from runtally.config import Config, fold_name
from runtally.metrics.measurements import Measurements
from runtally.metrics.merged_lakes import find_retirement, get_scope_end

MAX_SILENCE = timedelta(days=7)
_MAX_HISTORY = timedelta(days=90)
_KEY = ("person", "team", "machine", "source_type", "source")

# In the order in which they are listed. Only `stale` is a known gap.
type State = Literal["stale", "no_data", "silent", "idle", "active", "retired"]
_STATES: tuple[State, ...] = get_args(State.__value__)


@dataclass(frozen=True, kw_only=True)
class CoverageRow:
    """One person's work on one machine, from one source. The field names are keys in `report.json`."""

    person: str | None
    team: str | None
    machine: str | None = None
    source_type: Literal["lake", "directory", "telemetry"] | None = None
    source: str | None = None  # The lake, or the directory that `[[attribution]]` matched.
    first_activity_at: datetime | None = None  # In the window.
    last_activity_at: datetime | None = None  # It can precede the window.
    active_days: int = 0  # In the window.
    updated_at: datetime | None = None  # Of a lake, its last update. Otherwise, the last load that added to this row.
    state: State


def list_coverage(measurements: Measurements, config: Config) -> list[CoverageRow]:
    """Return the rows that need attention first. A store without people or merged lakes has none."""
    has_people = config.people or config.teams or config.attribution
    if not (has_people or len(measurements.merged_lakes) or measurements.get_population("spend")["person"].count()):
        return []
    since = measurements.scope.naive_since
    omitted_columns = ("is_stale", "source") if measurements.scope.isolation else ("is_stale",)
    rows = [
        CoverageRow(**{name: source[name] for name in source if name not in omitted_columns}, state=state)
        for source in _summarise_sources(measurements, since).to_dicts()
        for state in [_get_state(measurements, source)]
    ]
    rows = [row for row in rows if not _is_obsolete(row, since)]
    rows += _list_absent_members(measurements, config, {fold_name(row.person) for row in rows if row.person})
    return sorted(rows, key=lambda row: (_STATES.index(row.state), *(getattr(row, name) or "" for name in _KEY)))


def _summarise_sources(measurements: Measurements, since: datetime | None) -> pl.DataFrame:
    reader, until = measurements.reader, measurements.scope.naive_until
    activity = reader.aggregate_population("activity", "coverage/daily_activity", since=since, until=until)
    # A lake is listed even if it has no activity in scope.
    lakes = pl.concat([measurements.stale_lakes, reader.filter_frame(measurements.merged_lakes)])
    lake_rows = lakes.select("origin_id", "person", "team", "machine", input_type=pl.lit("lake"))
    activity = pl.concat([activity, lake_rows.join(activity, on="origin_id", how="anti")], how="diagonal_relaxed").join(
        measurements.merged_lakes.select("origin_id", "path", "updated_at", "is_stale"), on="origin_id", how="left"
    )
    is_in_window = col("utc_day").is_not_null()
    local_days = [reader.add_day_column(activity.select(at=name))["day"] for name in ("first_at", "last_at")]
    return (
        activity.with_columns(
            source_type="input_type",
            source=pl.coalesce("path", "directory"),
            first_day=local_days[0],
            last_day=local_days[1],
        )
        .group_by(_KEY)
        .agg(
            first_activity_at=col("first_at").filter(is_in_window).min(),
            last_activity_at=col("last_at").max(),
            active_days=col("first_day").filter(is_in_window).append(col("last_day").filter(is_in_window)).n_unique(),
            updated_at=pl.coalesce("updated_at", "loaded_at").max(),
            is_stale=col("is_stale").any(),
        )
    )


def _get_state(measurements: Measurements, source: dict[str, Any]) -> State:
    end = get_scope_end(measurements.scope, measurements.now)
    if source["is_stale"]:
        return "stale"
    if find_retirement(measurements.machines, source["machine"], measurements.scope.zone) <= end:
        return "retired"
    last_activity_at = source["last_activity_at"]
    if source["source_type"] == "lake":  # A current lake shows that there was no work.
        return "active" if last_activity_at and end - last_activity_at <= MAX_SILENCE else "idle"
    return "silent" if last_activity_at and end - last_activity_at > MAX_SILENCE else "active"


def _is_obsolete(row: CoverageRow, since: datetime | None) -> bool:
    """Return whether `row` is of someone in no team whose source ended over `_MAX_HISTORY` before the window."""
    has_ended = row.state in ("silent", "retired") and not row.team
    return bool(has_ended and since and row.last_activity_at and since - row.last_activity_at > _MAX_HISTORY)


def _list_absent_members(measurements: Measurements, config: Config, listed_people: set[str]) -> list[CoverageRow]:
    """Return a row for each person in `[teams]` of whom nothing arrived, and who matches the filters."""
    members = {fold_name(person): (person, team) for person, team in config.list_team_members()}
    if not (absent_names := members.keys() - listed_people):
        return []
    absent_names -= set(map(fold_name, measurements.reader.run_query("coverage/people_out_of_scope")["person"]))
    frame = pl.DataFrame(
        [members[name] for name in absent_names], dict.fromkeys(("person", "team"), pl.String), orient="row"
    )
    return [CoverageRow(**member, state="no_data") for member in measurements.reader.filter_frame(frame).to_dicts()]
