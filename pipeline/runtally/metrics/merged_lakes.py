"""When each merged lake was last updated, and the gap that a stale one leaves. All times here are naive and in UTC."""

from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
from polars import col

from runtally.config import MachineRule
from runtally.lake.update_times import UpdateTimes
from runtally.metrics.dimensions import OWNER_DIMENSIONS
from runtally.metrics.gaps import STALE_LAKE
from runtally.metrics.population_reader import PopulationReader
from runtally.metrics.scope import Scope
from runtally.times import get_midnight, list_days

MAX_LAKE_AGE = timedelta(days=3)
_RECENT_DAY_COUNT = 28  # The missing work is taken to have the dimensions of this many days of a lake's last activity.
_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("origin_id", "path", *OWNER_DIMENSIONS), pl.String()),
        "is_attributed": pl.Boolean(),
        "updated_at": pl.Datetime("us"),
        "expected_until": pl.Datetime("us"),  # The end of the period, or of its machine's last day if that is earlier.
        "is_stale": pl.Boolean(),
    }
)


def get_scope_end(scope: Scope, now: datetime) -> datetime:
    return _to_naive_utc(min(scope.until or now, now))


def find_retirement(machines: Mapping[str, MachineRule], machine: str | None, zone: ZoneInfo) -> datetime:
    """Return the time from which nothing is expected of `machine`: `datetime.max` unless it is retired."""
    name = (machine or "").lower()
    for pattern, rule in machines.items():
        is_match = name == rule.name.lower() if rule.name else fnmatchcase(name, pattern.lower())
        if machine and rule.retired and is_match:
            if rule.retired is True:
                return datetime.min
            return _to_naive_utc(get_midnight(min(rule.retired, date(2200, 1, 1)) + timedelta(1), zone))
    return datetime.max


def find_merged_lakes(
    reader: PopulationReader, times: UpdateTimes | None, machines: Mapping[str, MachineRule], now: datetime
) -> pl.DataFrame:
    """Return one row per origin of merged reads under the scope's paths, whatever the filters.

    An origin whose newest read is also in a lake that was updated later, as after a move, takes that lake's path and
    time. `times` is None if the store has merged nothing.
    """
    rows = []
    for origin in reader.with_scope(isolation=None).run_query("coverage/origins").to_dicts() if times else ():
        assert times
        updated_at, _, path = max(_list_updates(times, origin))
        retired_at = find_retirement(machines, origin["machine"], reader.scope.zone)
        origin["is_attributed"] &= retired_at == datetime.max  # Retiring a shared name retires all of its lakes.
        end = min(get_scope_end(reader.scope, now), retired_at)
        is_stale = end - updated_at > MAX_LAKE_AGE and end > _to_naive_utc(reader.scope.since or updated_at)
        expected_until = max(end, updated_at)
        rows.append(
            origin | {"path": path, "updated_at": updated_at, "expected_until": expected_until, "is_stale": is_stale}
        )
    lakes = pl.DataFrame(rows, _SCHEMA)
    if rows and reader.scope.isolation:  # A lake's newest read can be that of someone outside the filters.
        owners = reader.run_query("coverage/origins").select("origin_id", *OWNER_DIMENSIONS)
        lakes = lakes.drop(OWNER_DIMENSIONS).join(owners, on="origin_id", maintain_order="left")
        return lakes.with_columns(col("machine").fill_null("unknown")).select(_SCHEMA.names())
    return lakes


def find_replaced_lakes(reader: PopulationReader, lakes: pl.DataFrame, times: UpdateTimes | None) -> pl.DataFrame:
    """Return a stale row like those of `lakes` for each period between a lake's end and its replacement's start."""
    scope, rows = reader.scope, []
    replacements = [
        (lake, item) for lake in lakes.to_dicts() if times for item in times.list_replacements(lake["path"])
    ]
    starts = dict(reader.with_scope(isolation=None).run_query("coverage/store_starts").rows()) if replacements else {}
    for lake, replacement in replacements:
        start, detected_at = map(_to_naive_utc, (replacement.last_updated_at, replacement.detected_at))
        end = min(starts.get(replacement.store_id) or detected_at, detected_at, lake["expected_until"])
        end = min(end, _to_naive_utc(scope.until or end))
        if end - start > MAX_LAKE_AGE and end > _to_naive_utc(scope.since or start):
            rows.append(lake | {"updated_at": start, "expected_until": end, "is_stale": True})
    return pl.DataFrame(rows, _SCHEMA)


def find_stale_lake_gaps(reader: PopulationReader, lakes: pl.DataFrame) -> pl.DataFrame:
    """Return a gap for each stale lake, each day since its last update, and each of its recent sets of dimensions."""
    if (stale_lakes := lakes.filter("is_stale")).is_empty():
        return pl.DataFrame()
    dimensions = reader.with_scope(filters={}).aggregate_population(
        "activity",
        "coverage/recent_dimensions",
        origin_ids=stale_lakes["origin_id"].to_list(),
        day_count=_RECENT_DAY_COUNT,
    )
    inactive_lakes = stale_lakes.join(dimensions, on="origin_id", how="anti").select("origin_id", *OWNER_DIMENSIONS)
    dimensions = reader.filter_frame(pl.concat([dimensions, inactive_lakes], how="diagonal_relaxed"))
    day_starts = [
        (origin_id, start)
        for origin_id, *bounds in stale_lakes.select("origin_id", "updated_at", "expected_until").rows()
        for start in _list_day_starts(reader.scope, *bounds)
    ]
    days = reader.add_day_column(pl.DataFrame(day_starts, ["origin_id", "at"], orient="row"))
    return days.join(dimensions, on="origin_id").with_columns(kind=pl.lit(STALE_LAKE))


def list_shared_names(lakes: pl.DataFrame) -> list[tuple[str, list[str]]]:
    """Return each machine name that several of `lakes` have, with their paths, unless the config assigns them all."""
    is_shared = (col("path").list.len() > 1) & ~col("is_attributed")
    names = lakes.group_by("machine").agg(col("path").unique().sort(), col("is_attributed").all())
    return [(machine, paths) for machine, paths, _ in names.filter(is_shared).sort("machine").rows()]


def _list_updates(times: UpdateTimes, origin: Mapping[str, Any]) -> Iterator[tuple[datetime, bool, str]]:
    """Yield (last update, is its own, path) for each lake that holds the newest read of `origin`."""
    for lake in origin["lakes"]:
        recorded_at = times.get_merged_time(lake["path"], None if lake["is_its_own"] else origin["store_id"])
        updated_at = max(origin["loaded_at"], _to_naive_utc(recorded_at or origin["loaded_at"]))
        yield updated_at, lake["is_its_own"], lake["path"]


def _list_day_starts(scope: Scope, start: datetime, end: datetime) -> list[datetime]:
    """Return the first instant of each local day's part of [start, end) that is in the scope's window."""
    start = max(start, _to_naive_utc(scope.since or start))
    first_day, last_day = (
        instant.replace(tzinfo=UTC).astimezone(scope.zone).date() for instant in (start, end - timedelta.resolution)
    )
    return [max(start, _to_naive_utc(get_midnight(day, scope.zone))) for day in list_days(first_day, last_day)]


def _to_naive_utc(instant: datetime) -> datetime:
    return instant.astimezone(UTC).replace(tzinfo=None) if instant.tzinfo else instant
