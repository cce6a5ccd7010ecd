"""Run the models over a few files in an in-memory database, for the commands that use no store."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from duckdb import DuckDBPyConnection

from runtally.config import ModelSettings
from runtally.connections import connect_writable
from runtally.lake.manifest import Lake
from runtally.model.config_tables import create_price_provider, create_rule_tables
from runtally.model.runner import ModelRunner


@contextmanager
def create_temporary_database(
    lake: Lake,
    targets: Collection[str],
    variables: Sequence[str] = (),
    view_names: Collection[str] = (),
    settings: ModelSettings | None = None,
) -> Iterator[DuckDBPyConnection]:
    """Build `targets` and their dependencies, without prices or cost anatomy. Each of `variables` is set to true."""
    with connect_writable(None, lake.directory) as connection:
        setup_sql = ";".join(
            [
                create_rule_tables(connection, settings or ModelSettings()),
                *(f"set variable {name} = true" for name in variables),
            ]
        )
        runner = ModelRunner(connection, lake, {"prices": create_price_provider(None)}, setup_sql)
        runner.view_names, runner.has_anatomy = view_names, False
        runner.start_pass(lake.manifest.segments)
        runner.build_models(targets, persist=False)
        yield connection
