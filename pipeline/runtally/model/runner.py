"""Run models over a subset of the lake, and replace that subset's rows in the database with the result."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import duckdb
from duckdb import DuckDBPyConnection

from runtally.concurrency import get_thread_count
from runtally.connections import build_lake_select, create_cursor, is_storage_error
from runtally.errors import UserError
from runtally.lake.manifest import Lake, Segment
from runtally.lake.tables import MERGED_READS
from runtally.model.graph import Model, ModelGraph
from runtally.model.scheduler import run_steps
from runtally.sources import get_lake_tables, get_sources

_ANATOMY_MODEL = "int_context_growth"  # The start of cost anatomy, on which no total depends.
# In a pass of fewer lines, planning takes most of the time. So each query has one thread, and working views become
# tables, which are not planned again at each use.
_SMALL_PASS_LINES = 100_000


class TableProvider(NamedTuple):
    """Creates a table from Python instead of from a SQL model."""

    dependencies: Sequence[str]
    create: Callable[[DuckDBPyConnection], None]


class _Step(NamedTuple):
    name: str
    is_persisting: bool = False  # Checks a model's key and stores a mart's rows. No other step depends on it.


class ModelRunner:
    """Builds models in the schema `part`, which precedes the database's schemas in the search path."""

    def __init__(
        self, connection: DuckDBPyConnection, lake: Lake, providers: Mapping[str, TableProvider], setup_sql: str
    ) -> None:
        self.connection, self.lake, self.providers, self.graph = connection, lake, providers, ModelGraph()
        query = "select table_name from duckdb_tables() union select view_name from duckdb_views() where not internal"
        self.existing_names = {name for (name,) in connection.execute(query).fetchall()}
        self.created_models: list[Model] = []
        self.view_names: Collection[str] = ()  # Marts to treat as working views, and not to store.
        self.has_anatomy = True  # If False, `_ANATOMY_MODEL` has no rows.
        cursors = (create_cursor(connection) for _ in range(get_thread_count() - 1))
        self._connections = [cursor.execute(setup_sql) for cursor in (connection, *cursors)]
        self._segments: Sequence[Segment] = ()
        self._active_sources: set[str] = set()
        self._file_ids: str | None = None
        self._is_replacing = self._is_small = False

    def start_pass(
        self,
        segments: Sequence[Segment],
        read_filter: str = "true",
        file_ids: str | None = None,
        is_replacing: bool = False,
    ) -> None:
        """Bind `lake_<table>` to the rows of `segments`, and `lake_reads` to the reads that match `read_filter`.

        Except for the models that link files, the pass must have complete groups. The query `file_ids` selects
        their files and partitions. `is_replacing` means that the database already has rows from some of them.
        """
        self.finish_pass()
        self._segments, self._file_ids, self._is_replacing = segments, file_ids, is_replacing
        self.connection.execute(
            f"create table part.lake_reads as from ({self._build_lake_select('reads')}) where {read_filter}"
        )
        line_counts = dict(self.connection.execute("select kind, sum(lines) from lake_reads group by kind").fetchall())
        self._is_small = sum(line_counts.values()) < _SMALL_PASS_LINES
        self._active_sources = {
            name
            for name, source in get_sources().items()
            if any(format.kind in line_counts for format in source.list_formats())
        }

    def finish_pass(self) -> None:
        """Empty the schema `part`, so that the marts' names resolve to the stored tables again."""
        self.connection.execute("drop schema memory.part cascade; create schema memory.part")

    def build_models(self, names: Iterable[str], persist: bool = True) -> None:
        """Build the models in `names` and their dependencies. With `persist`, check keys and store the marts.

        A source that has no rows in this pass is skipped, unless its marts do not exist yet.
        """
        steps: dict[_Step, list[_Step]] = {}
        pending_names = list(filter(self._needs_build, names))
        while pending_names:
            if (step := _Step(name := pending_names.pop())) not in steps:
                pending_names += (dependencies := self._get_dependencies(name))
                steps[step] = list(map(_Step, dependencies))
                model = self.graph.models.get(name)
                if model and persist and (model.key or model.is_mart) and name not in self.view_names:
                    steps[_Step(name, is_persisting=True)] = [step]
        if self._is_small:
            self.connection.execute("set threads = 1")
        run_steps(steps, self._run_step, self._connections)
        self.connection.execute(f"set threads = {get_thread_count()}")
        built_marts = (
            model for model in self.graph.models.values() if model.is_mart and _Step(model.name, True) in steps
        )
        self.created_models += [model for model in built_marts if model.name not in self.existing_names]
        self.existing_names.update(model.name for model in self.created_models)

    def _has_inactive_source(self, name: str) -> bool:
        """Return whether this pass has no file of the source of the model `name`, or of the table that it requires."""
        if not (model := self.graph.models.get(name)):
            return False
        if model.required_table:
            return not self.lake.list_files(model.required_table, self._segments)
        return bool(model.source and model.source not in self._active_sources)

    def _needs_build(self, name: str) -> bool:
        return name not in self.existing_names or not (
            self._has_inactive_source(name) or self.graph.models[name].is_view
        )

    def _get_dependencies(self, name: str) -> Sequence[str]:
        if not (model := self.graph.models.get(name)):
            return self.providers[name].dependencies if name in self.providers else ()
        return [
            dependency
            for dependency in self.graph.get_dependencies(model)
            if not (model.is_shape and self._has_inactive_source(dependency))
        ]

    def _run_step(self, connection: DuckDBPyConnection, step: _Step) -> None:
        name = step.name
        if model := self.graph.models.get(name):
            with _wrap_model_errors(model):
                (self._persist_model if step.is_persisting else self._create_model)(connection, model)
        elif name in self.providers:
            self.providers[name].create(connection)
        elif name.startswith("lake_") and name != "lake_reads":
            query = self._build_lake_select(name.removeprefix("lake_"))
            if self._is_small:  # A segment can be far larger than the pass.
                connection.execute(f"create table part.{name} as from ({query}) semi join lake_reads using (read_id)")
            else:
                connection.execute(f"create view part.{name} as {query}")

    def _create_model(self, connection: DuckDBPyConnection, model: Model) -> None:
        query, kind = model.sql, "view" if self._is_view(model) else "table"
        if kind == "table" and self._is_known_empty(connection, model):
            query = f"from {model.qualified_name if model.name in self.existing_names else f'({query})'} limit 0"
        if model.is_shape:
            selects = [
                f"({query} where false)",
                *(f"from {dependency}" for dependency in self._get_dependencies(model.name)),
            ]
            query = f"select {', '.join(model.columns)} from ({' union all by name '.join(selects)})"
        elif model.is_mart and model.name not in self.existing_names and model.name not in self.view_names:
            connection.execute(f"create {kind} {model.qualified_name} as {query}")
            if kind == "table":  # The new table holds only this pass's rows, so it needs no copy in `part`.
                return
        connection.execute(f"create {kind} part.{model.name} as {query}")

    def _is_view(self, model: Model) -> bool:
        if model.is_mart and model.is_view:
            return True
        return not self._is_small and (model.is_view or model.is_shape or model.name in self.view_names)

    def _is_known_empty(self, connection: DuckDBPyConnection, model: Model) -> bool:
        """Return whether `model` can have no rows. DuckDB then only derives its columns, and plans nothing."""
        if (model.name == _ANATOMY_MODEL and not self.has_anatomy) or self._has_inactive_source(model.name):
            return True
        return bool(
            model.driving_model and not connection.execute(f"select 1 from {model.driving_model} limit 1").fetchall()
        )

    def _persist_model(self, connection: DuckDBPyConnection, model: Model) -> None:
        if model.key:
            _check_key(connection, model)
        if model.name in self.existing_names and not model.is_view:
            if self._is_replacing:
                connection.execute(f"delete from {model.qualified_name} where file_id in ({self._file_ids})")
            connection.execute(f"insert into {model.qualified_name} from part.{model.name}")

    def _build_lake_select(self, table: str) -> str:
        segments = None if table == MERGED_READS.name else self._segments  # A read's origins can be in any segment.
        sql_types = get_lake_tables()[table].sql_types
        query = build_lake_select(sql_types, self.lake.list_files(table, segments))
        is_partitioned = self._file_ids and "partition_id" in sql_types
        return f"from ({query}) where partition_id in ({self._file_ids})" if is_partitioned else query


def _check_key(connection: DuckDBPyConnection, model: Model) -> None:
    # Comparing hashes is faster. The keys themselves are compared only if two hashes are equal.
    for function in ("hash", "row"):
        query = f"select count(*) - count(distinct {function}({model.key})) from {model.name}"
        if not (duplicate_count := connection.execute(query).fetchall()[0][0]):
            return
    raise UserError(
        f"model {model.name} declares the key ({model.key}), but {duplicate_count} of its rows have a duplicate key"
    )


@contextmanager
def _wrap_model_errors(model: Model) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if is_storage_error(error) or isinstance(error, duckdb.InterruptException):  # Not caused by the model.
            raise
        raise UserError(f"model {model.name} failed: {str(error).partition(chr(10))[0]}") from None
