"""Isolate a filtered report, so that its queries see nothing of what the filters leave out.

Each table gets a view of the same name in the catalog `isolated`, which `PopulationReader.open_cursor` resolves first.
A view keeps the rows of the sessions that have a matching member, by whichever key the table has. A table without such
a key is empty, so a new table or query is isolated by default.
"""

from collections.abc import Collection

from runtally.metrics.dimensions import OWNER_DIMENSIONS
from runtally.metrics.population_reader import PopulationReader
from runtally.queries import fetch_rows, read_query

_MEMBER_POPULATIONS = ("spend", "tool_calls", "sessions", "attempts")
_PUBLIC_TABLES = ("prices",)  # They hold nothing from the inputs but the names of models, which a query joins on.
_MEMBER_CONDITIONS = {
    "session_id": "session_id in (select session_id from memory.main.visible_sessions)",
    "session": "session in (select session_id from memory.main.visible_sessions)",
    "context_id": "context_id in (select context_id from memory.main.visible_contexts)",
}


def isolate_reader(reader: PopulationReader) -> PopulationReader:
    """Create the views for the filters of `reader`, and return a reader that uses them and names no input path."""
    connection = reader.connection
    tables = fetch_rows(connection, "isolation/table_columns")
    members = " union all ".join(_build_member_query(reader, name) for name in _MEMBER_POPULATIONS)
    connection.execute(f"create table filter_members as select distinct * from ({members})")
    condition = reader.build_filter_condition(connection.sql("from context_dimensions").columns)
    connection.execute(f"create table filter_contexts as select context_id from context_dimensions where {condition}")
    owner_filters = {name: values for name, values in reader.scope.filters.items() if name in OWNER_DIMENSIONS}
    condition = reader.with_scope(filters=owner_filters).build_filter_condition(OWNER_DIMENSIONS)
    connection.execute(f"create table filter_reads as select read_id from reads where {condition}")
    connection.execute(read_query("isolation/visible_keys"))
    for catalog, schema, table, columns in tables:
        connection.execute(
            f"""create view isolated.{schema}."{table}" as
            from {catalog}.{schema}."{table}" where {_build_condition(table, columns)}"""
        )
    return reader.with_scope(isolation=reader.scope.filters, paths=reader.scope.paths and (), named_paths=())


def _build_member_query(reader: PopulationReader, population: str) -> str:
    condition = reader.build_filter_condition(reader.list_columns(population))
    query = read_query(f"populations/{population}")
    return f"select session, read_id, read_ids, ({condition}) is true as is_match from ({query})"


def _build_condition(table: str, columns: Collection[str]) -> str:
    if conditions := [condition for key, condition in _MEMBER_CONDITIONS.items() if key in columns]:
        return " or ".join(conditions)
    if "file_id" in columns:  # A path can name anything in its file.
        return (
            f"file_id in (select file_id from memory.main.visible_files where is_exclusive or {'path' not in columns})"
        )
    return str(table in _PUBLIC_TABLES)
