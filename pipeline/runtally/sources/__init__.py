"""The input sources. Each subpackage defines one: its default directories, file detection and field extraction.

A source's counting rules are in the directory of the same name under `sql/sources/`. An agent's `__init__.py`
declares `PROGRAM`, the name of its executable, and imports nothing.
"""

from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

lazy from runtally.lake.tables import COMMON_TABLES, Tables
lazy from runtally.sources.contract import Format
lazy from runtally.sources.definition import Source


@cache
def get_sources() -> dict[str, Source]:
    """Return every source by the name of its package."""
    return {name: import_module(f"{__name__}.{name}.source").SOURCE for name in _list_source_names()}


@cache
def get_formats() -> dict[str, Format[Any]]:
    """Return the formats of all sources by `Format.kind`."""
    return {format.kind: format for source in get_sources().values() for format in source.list_formats()}


@cache
def get_lake_tables() -> Tables:
    """Return the common lake tables and those of all formats, by name."""
    source_tables = (table for format in get_formats().values() for table in format.tables)
    return {table.name: table for table in (*COMMON_TABLES, *source_tables)}


def list_default_directories() -> list[Path]:
    """Return the paths that are read when no input path is given, including those that do not exist."""
    return [directory for source in get_sources().values() for directory in source.list_default_directories()]


def find_agent_by_program(program: str) -> str | None:
    """Return the name of the source whose `PROGRAM` is `program`, or None. No format is imported."""
    return next((name for name in list_agents() if program == _import_package(name).PROGRAM), None)


def list_agents() -> list[str]:
    """Return the names of the sources that declare a `PROGRAM`."""
    return [name for name in _list_source_names() if hasattr(_import_package(name), "PROGRAM")]


def _import_package(name: str) -> Any:
    return import_module(f"{__name__}.{name}")


def _list_source_names() -> list[str]:
    return [module.name for module in iter_modules(__path__) if module.ispkg]
