"""Keep the results of replayed scenarios in the database, so that a night replays only the threads that changed.

The table holds hashes and dollars. A change of prices rebuilds the database, which drops it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from duckdb import DuckDBPyConnection

from runtally.analysis.replay.replayer import Replayer
from runtally.metrics.measurements import Measurements
from runtally.queries import to_frame

_TABLE = "store.internal.replay_results"
_COLUMNS = "scenario_id ubigint, saving_usd double, compaction_count bigint"


@contextmanager
def open_cached_replayer(
    connection: DuckDBPyConnection, measurements: Measurements, is_batch: bool
) -> Iterator[Replayer]:
    """Provide a replayer that has the cached results, and add its new ones to the cache on exit."""
    connection.execute(f"create table if not exists {_TABLE} ({_COLUMNS})")
    cached_results = to_frame(connection.table(_TABLE))
    yield (replayer := Replayer(measurements, cached_results))
    new_results = replayer.results[len(cached_results) :]
    # A report on a part of the store does not show which results the next batch needs.
    can_evict = is_batch or not (measurements.scope.filters or measurements.scope.has_window)
    if can_evict and len(replayer.results) > 2 * replayer.used_ids.n_unique():
        new_results = replayer.results.join(replayer.used_ids.to_frame(), on="scenario_id", how="semi")
        connection.execute(f"truncate {_TABLE}")
    if len(new_results):
        connection.register("new_results", new_results).execute(f"insert into {_TABLE} from new_results")
