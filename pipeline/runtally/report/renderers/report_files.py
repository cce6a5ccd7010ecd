"""Render a report in every format, and publish its files in the store."""

import logging
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path

import polars as pl

from runtally.concurrency import map_in_threads
from runtally.file_writes import create_private_directory, publish_file, quarantine_files, write_private_file
from runtally.formatting import format_list
from runtally.report.model import Report
from runtally.report.renderers import html, markdown
from runtally.report.renderers.machine_formats import (
    has_session_rows,
    render_csv,
    render_json,
    render_parquet,
    select_csv_rows,
)
from runtally.store.layout import StoreLayout
from runtally.store.own_files import find_foreign_files

logger = logging.getLogger(__name__)

_DATED_FORMATS = ("html", "md", "parquet")  # The JSON and CSV hold the Parquet file's rows at fifty times its size.


def render_report_files(report: Report, store: StoreLayout) -> dict[str, bytes]:
    """Write each file as a draft in the store's scratch directory, and return the contents by suffix."""
    renderers: dict[str, Callable[[], bytes]] = {
        "html": lambda: html.render_page(report, store.cache).encode(),
        "json": lambda: render_json(report, report.kpis, is_complete=has_session_rows(report.kpis)),
        "csv": lambda: _render_kpi_csv(report.kpis),
        "parquet": lambda: render_parquet(report.kpis),
        "md": lambda: markdown.render_report(report).encode(),
    }
    files = map_in_threads(lambda suffix: renderers[suffix](), renderers)
    for suffix, content in files.items():
        write_private_file(store.scratch / f"report.{suffix}", content)
    return files


def _render_kpi_csv(kpis: pl.DataFrame) -> bytes:
    rows, dimensions = select_csv_rows(kpis)
    if dimensions:
        logger.warning(
            "the CSV leaves out some metrics by %s, to limit its size; report.parquet has all, and so does"
            " `runtally report --by %s --format csv`",
            format_list(dimensions),
            dimensions[0],
        )
    return render_csv(rows, pl.col("segment"))


def publish_report_files(store: StoreLayout, files: Mapping[str, bytes], history_date: date | None) -> None:
    """Rename the drafts into `reports/`. With `history_date`, also keep dated copies."""
    for suffix in files:
        _publish_draft(store, store.reports / f"report.{suffix}")
    for suffix in _DATED_FORMATS if history_date else ():
        path = store.history / f"report-{history_date}.{suffix}"
        write_private_file(store.scratch / path.name, files[suffix])
        _publish_draft(store, path)


def _publish_draft(store: StoreLayout, path: Path) -> None:
    if foreign_files := find_foreign_files([path]):
        directory = quarantine_files(foreign_files, store.quarantine)
        logger.warning("%s was damaged or not written by runtally, so it was moved to %s", path, directory)
    create_private_directory(path.parent)
    publish_file(store.scratch / path.name, path)
