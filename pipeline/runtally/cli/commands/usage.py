"""`runtally usage`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from runtally.api.read_operations import measure_usage
from runtally.api.request import ReportRequest
from runtally.api.stages import load_store
from runtally.api.usage_cache import get_cached_answer
from runtally.api.usage_dimensions import allows_partial_database
from runtally.cli.exclusion_prompt import offer_to_forget
from runtally.cli.output import print_bytes, print_document, show_progress
from runtally.load_result import log_input_problems
from runtally.report.usage_document import UsageCells, build_usage_cells, build_usage_document
from runtally.store.published_database import retry_on_corruption
lazy from runtally.metrics.usage import UsageTable
lazy from runtally.report.renderers.machine_formats import render_csv


def print_usage(request: ReportRequest, format: str, by: Sequence[str]) -> None:
    offer_to_forget(request.store, request.config)
    with show_progress() as on_progress:
        load_result = retry_on_corruption(
            request.store, lambda: load_store(request, on_progress, allows_partial_database(by))
        )
    request = replace(request, missing_paths=())  # The load has checked them.

    def get_answer[T](answer_type: type[T], convert: Callable[[UsageTable], T]) -> T:
        def compute() -> T:
            return convert(measure_usage(request, by, load_result))

        answer = retry_on_corruption(
            request.store, lambda: get_cached_answer(request, load_result, (format, by), answer_type, compute)
        )
        log_input_problems(load_result)
        return answer

    if format == "json":
        print_bytes(get_answer(bytes, lambda usage: usage.rows.write_json().encode() + b"\n"))
    elif format == "csv":
        print_bytes(get_answer(bytes, lambda usage: render_csv(usage.rows)))
    else:
        cells = get_answer(UsageCells, build_usage_cells)
        print_document(build_usage_document(cells, request.scope, request.now), format)
