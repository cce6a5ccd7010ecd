"""The values that shell completion offers. typer keeps those that start with the incomplete word."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

import typer

from runtally.metrics.dimensions import DIMENSIONS
from runtally.store.layout import StoreLayout
lazy from runtally.api.stored_names import LAST_SESSION, list_stored_names

type Completer = Callable[..., list[str]]


def is_completing() -> bool:
    return bool(os.environ.get("_RUNTALLY_COMPLETE"))


def create_list_completer(choices: Collection[str]) -> Completer:
    """Return a completer for the last item of a comma-separated list of distinct `choices`."""

    def complete_item(incomplete: str) -> list[str]:
        earlier_items = incomplete.split(",")[:-1]
        return [",".join([*earlier_items, choice]) for choice in choices if choice not in earlier_items]

    return complete_item


def create_name_completer(dimension: str) -> Completer:
    """Return a completer for the store's values of `dimension`."""

    def complete_name(context: typer.Context, incomplete: str) -> list[str]:
        return _list_names(context, dimension, incomplete)

    return complete_name


def complete_session(context: typer.Context, incomplete: str) -> list[str]:
    return list(dict.fromkeys([LAST_SESSION, *_list_names(context, "session", incomplete)]))


def complete_side(context: typer.Context, incomplete: str) -> list[str]:
    """Complete the name in a `DIMENSION:NAME` side of `compare`."""
    dimension, separator, prefix = incomplete.partition(":")
    if not separator or dimension not in DIMENSIONS:
        return []
    return [f"{dimension}:{name}" for name in _list_names(context, dimension, prefix)]


def _list_names(context: typer.Context, dimension: str, prefix: str) -> list[str]:
    if not prefix.isprintable():
        return []
    data = context.params.get("data")  # As typed: the shell has not expanded it.
    store = StoreLayout(Path(os.path.expandvars(data)) if data else None)
    return [name for name in list_stored_names(store, dimension, prefix) if name and name.isprintable()]
