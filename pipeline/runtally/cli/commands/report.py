"""`runtally report`."""

import logging
from collections.abc import Sequence

lazy import polars as pl

from runtally.api.request import ReportRequest
from runtally.api.stages import run_report
from runtally.cli.exclusion_prompt import offer_to_forget
from runtally.cli.output import print_bytes, print_document, print_text, show_progress
from runtally.load_result import log_input_problems
from runtally.store.published_database import retry_on_corruption
lazy from runtally.api.results import ReportResult
lazy from runtally.cli.browser import open_page
lazy from runtally.report.input_summary import log_problem_counts
lazy from runtally.report.renderers import markdown, terminal
lazy from runtally.report.renderers.machine_formats import render_csv, render_json
lazy from runtally.report.tables import build_breakdown_document

logger = logging.getLogger(__name__)

_MAX_ROWS = {"text": 40, "markdown": 400}


def print_report(request: ReportRequest, format: str, by: Sequence[str], details: bool, opens_page: bool) -> None:
    offer_to_forget(request.store, request.config)
    with show_progress() as on_progress:
        result = retry_on_corruption(request.store, lambda: run_report(request, by, on_progress=on_progress))
    report = result.report
    page = request.output_directory / "report.html" if request.output_directory else request.store.report_page
    log_report_notes(result)
    log_problem_counts(report.json_fields["inputs"])

    if format in ("json", "csv") and by:
        kpis = report.kpis.filter(pl.col("dimension").is_in(["all", *by]))
        print_bytes(render_json(report, kpis, is_complete=True) if format == "json" else render_csv(kpis))
    elif format in ("json", "csv"):
        print_bytes(result.files[format])
    elif by:
        print_document(build_breakdown_document(report, by, _MAX_ROWS[format]), format)
    elif format == "markdown":
        print_text(markdown.render_report(report, details))
    elif details:
        print_text(terminal.render_report(report))
    else:
        footer = f"Report: {page} (also .md, .json, .csv, .parquet)"
        print_text(terminal.render_summary(report, footer))
    if opens_page:
        open_page(page)


def log_report_notes(result: ReportResult) -> None:
    log_input_problems(result.load_result)
    for note in result.report.notes:
        logger.warning("%s", note)
