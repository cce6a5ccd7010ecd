"""`runtally export`."""

from pathlib import Path

from runtally.api.export import export_store
from runtally.cli.output import print_json, print_lines
from runtally.config import Config
from runtally.store.layout import StoreLayout
from runtally.store.published_database import retry_on_corruption
from runtally.text import format_count


def print_export(store: StoreLayout, config: Config, directory: Path, format: str) -> None:
    result = retry_on_corruption(store, lambda: export_store(store, config, directory))
    if format == "json":
        print_json(result)
    else:
        counts = f"{len(result.unchanged):,} unchanged, {len(result.removed):,} removed"
        print_lines(f"Wrote {format_count(len(result.written), 'file')} to {directory}; {counts}.")
