"""A harness that runs one SQL model, and the models upstream of it, on a few rows in an in-memory DuckDB."""

from functools import cache

import pyarrow as pa
import pytest

from runtally.config import ModelSettings
from runtally.connections import connect_writable
from runtally.model.config_tables import PRICE_COLUMNS, create_rule_tables
from runtally.model.graph import ModelGraph
from runtally.sources import get_lake_tables

GRAPH = ModelGraph()

# In production, Python fills `prices` from the price list. Tests supply their own rates.
PRICES_COLUMNS = ", ".join(f"{name} {sql_type}" for name, (sql_type, _) in PRICE_COLUMNS.items())


@pytest.fixture
def run_model(tmp_path):
    """Return a function that runs the model `name` and returns `select <columns>` from it as sorted tuples.

    Each other keyword argument names a lake table, a shape, a model or `prices`, and gives its rows as dicts. Omitted
    columns are null, and omitted tables are empty. `settings` is a `ModelSettings`, and `variables` maps the names of
    DuckDB variables to values.
    """

    def run(name, columns="*", *, settings=None, variables=None, **inputs):
        unused_inputs = inputs.keys() - find_upstream_tables(name)
        assert not unused_inputs, f"{name} does not depend on {sorted(unused_inputs)}"
        with connect_writable(None, tmp_path) as connection:
            connection.execute("set threads = 1")
            connection.execute(create_rule_tables(connection, settings or ModelSettings()))
            for variable, value in (variables or {}).items():
                connection.execute(f"set variable {variable} = ?", [value])
            create_table(connection, name, inputs, set())
            return connection.execute(f"select {columns} from {name} order by all").fetchall()

    return run


@cache
def find_upstream_tables(name):
    """Return `name` and its transitive dependencies."""
    dependencies = GRAPH.get_dependencies(GRAPH.models[name]) if name in GRAPH.models else ()
    return frozenset({name}).union(*map(find_upstream_tables, dependencies))


def list_dependencies(model, inputs):
    """Return the tables to create before `model`. A shape skips the sources that `inputs` has no rows for."""
    dependencies = GRAPH.get_dependencies(model)
    if not model.is_shape:
        return dependencies
    source_inputs = inputs.keys() - find_upstream_tables("int_reads")
    return [name for name in dependencies if source_inputs & find_upstream_tables(name)]


def create_table(connection, name, inputs, created_names):
    """Create the table `name` after its dependencies. If it is in `inputs`, it has exactly those rows."""
    if name in created_names:
        return
    created_names.add(name)
    if model := GRAPH.models.get(name):
        dependencies = list_dependencies(model, inputs)
        for dependency in dependencies:
            create_table(connection, dependency, inputs, created_names)
        query = model.sql
        if model.is_shape:
            selects = [f"({query} where false)", *(f"from {dependency}" for dependency in dependencies)]
            query = f"select {', '.join(model.columns)} from ({' union all by name '.join(selects)})"
        table = model.qualified_name if model.schema == "internal" else name
        connection.execute(f"create table {table} as from ({query}\n) {'limit 0' if name in inputs else ''}")
    elif name.startswith("lake_"):
        schema = get_lake_tables()[name.removeprefix("lake_")].schema
        connection.from_arrow(pa.Table.from_pylist([], schema)).create(name)
    elif name == "prices":
        connection.execute(f"create table prices ({PRICES_COLUMNS})")
    for row in inputs.get(name, ()):
        column_names = ", ".join(f'"{column}"' for column in row)
        connection.execute(f"insert into {name} ({column_names}) values ({', '.join('?' * len(row))})", [*row.values()])
