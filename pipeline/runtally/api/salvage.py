"""Continue with a damaged or incomplete lake: keep all that can be read, and quarantine the rest."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyConnection

from runtally.api.stages import refresh_database
from runtally.config import Config
from runtally.errors import UserError
from runtally.file_writes import create_private_directory, quarantine_files
from runtally.lake.manifest import Lake
from runtally.lake.recovery import describe_lost_reads, open_lake, recover_lake
from runtally.lake.salvage import SalvagedSegment, salvage_segment
from runtally.lake.segment_rewrite import write_segment
from runtally.lake.tables import READS
from runtally.lake.verification import read_lake
from runtally.queries import fetch_rows, read_query
from runtally.sources import get_lake_tables
from runtally.store.batch_log import create_batch_mirror
from runtally.store.database_stamp import select_latest_database
from runtally.store.layout import StoreLayout
from runtally.store.output_redaction import delete_derived_files
from runtally.store.published_database import open_published_copy


@dataclass(frozen=True)
class SalvagePlan:
    store: StoreLayout
    config: Config
    lake: Lake
    segments: list[SalvagedSegment]
    lost_reads: str | None  # If no file is damaged: a description of the reads that only the database has.
    source_paths: set[str]  # The files whose reads may have lost rows.
    maximum_loss: tuple[int, float | None] | None  # The requests and dollars of those files, if the database tells.

    @property
    def damaged_files(self) -> list[Path]:
        return [path for segment in self.segments for path in segment.damaged_files]

    def apply_changes(self) -> Path:
        """Return the directory that holds the damaged files and the previous database."""
        store, lake = self.store, self.lake
        create_batch_mirror(store)
        copies = store.scratch / "lake"
        for path in filter(Path.exists, self.damaged_files):  # The commit deletes the originals.
            create_private_directory(copies / path.parent.name)
            shutil.copy(path, copies / path.parent.name / path.name)
        databases = filter(os.path.exists, {store.database, select_latest_database(store).database})
        directory = quarantine_files([*copies.glob("*/*"), *databases], store.quarantine)
        delete_derived_files(store)
        if self.segments:
            lake.manifest.merged = {}  # Merge the other lakes again, since they may hold what was lost here.
            added = [segment for salvaged in self.segments for segment in write_segment(lake, [salvaged.rows])]
            lake.commit(added, removed=[salvaged.segment for salvaged in self.segments])
        refresh_database(store, open_lake(store, get_lake_tables), self.config)
        return directory


@contextmanager
def plan_salvage(store: StoreLayout, config: Config) -> Iterator[SalvagePlan]:
    """Provide the plan, with the store locked. Raise UserError if nothing is damaged or lost."""
    store.require_history()
    with store.acquire_lock():
        tables, (lake, _) = get_lake_tables(), read_lake(store.lake)
        with open_published_copy(select_latest_database(store)) as connection:
            modelled_reads = _fetch_modelled_reads(connection)
            results = (salvage_segment(lake, segment, tables, modelled_reads) for segment in lake.manifest.segments)
            segments = list(filter(None, results))
            paths_by_read = {
                read["read_id"]: read["path"]
                for segment in segments
                for read in segment.rows[READS.name].to_pylist()
                if read["read_id"] in segment.incomplete_read_ids
            }
            loss = fetch_rows(connection, "requests_of_reads", read_ids=list(paths_by_read))[0] if connection else None
        lost_reads = None if segments else describe_lost_reads(store, recover_lake(store, get_lake_tables))
        if not (segments or lost_reads):
            raise UserError("no file of the lake is damaged")
        yield SalvagePlan(store, config, lake, segments, lost_reads, set(paths_by_read.values()), loss)


def _fetch_modelled_reads(connection: DuckDBPyConnection | None) -> pa.Table:
    """Return the database's copy of `reads`, in place of a damaged one."""
    if not connection:
        return READS.schema.empty_table()
    has_kind = "kind" in connection.table("reads").columns
    query = read_query("forget/modelled_reads")
    if not has_kind:
        query = f"from ({query}), ({read_query('forget/format_1_read_columns')})"
    return connection.sql(query).to_arrow_table()
