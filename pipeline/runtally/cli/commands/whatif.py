"""`runtally whatif`."""

from collections.abc import Sequence

import polars as pl

from runtally.api.request import ReportRequest
from runtally.api.whatif import replay_settings
from runtally.cli.output import print_bytes, print_document, print_json
from runtally.report.renderers.machine_formats import render_csv
from runtally.report.whatif import build_whatif_document, build_whatif_fields, build_whatif_row
from runtally.store.published_database import retry_on_corruption


def print_replay(
    request: ReportRequest,
    format: str,
    compact_at: str | None,
    cache: str | None,
    cap_results: str | None,
    models: Sequence[str],
) -> None:
    result = retry_on_corruption(
        request.store, lambda: replay_settings(request, compact_at, cache, cap_results, models)
    )
    if format == "json":
        print_json(build_whatif_fields(result))
    elif format == "csv":
        print_bytes(render_csv(pl.DataFrame([build_whatif_row(result)])))
    else:
        print_document(build_whatif_document(result, request.now), format)
