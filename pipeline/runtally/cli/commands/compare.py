"""`runtally compare`: its output and exit code."""

import logging

from runtally.analysis.verdict import GateStatus
from runtally.api.comparison import compare_scopes
from runtally.api.request import ReportRequest
from runtally.cli.commands.nightly import CHECK_FIRED
from runtally.cli.output import print_bytes, print_document, print_json
from runtally.report.renderers.machine_formats import render_csv
from runtally.report.verdict_text import describe_gate
from runtally.store.published_database import retry_on_corruption

logger = logging.getLogger(__name__)


def print_comparison(request: ReportRequest, first: str, second: str, format: str, max_increase: str | None) -> int:
    """Print the comparison, and return the exit code."""
    comparison = retry_on_corruption(request.store, lambda: compare_scopes(request, first, second, max_increase))
    costs = comparison.costs
    if format == "json":
        print_json(
            {
                "schema_version": 1,
                "sides": [first, second],
                "daily_change_ratio": costs.per_day.change_ratio if costs.is_of_periods else None,
                "monthly_change_usd": costs.monthly_change_usd,
                "per_day": costs.per_day,
                "per_run": costs.per_run,
                "run_basis": costs.run_basis,
                "gate": costs.gate,
                "cost_change": comparison.cost_change,
                "movers": comparison.largest_changes,
                "metrics": comparison.kpis.to_dicts(),
            }
        )
    elif format == "csv":
        print_bytes(render_csv(comparison.kpis))
    else:
        print_document(comparison.document, format)
    if costs.gate is None or costs.gate.status is GateStatus.PASSED:
        return 0
    logger.error("%s", describe_gate(costs.gate))
    return CHECK_FIRED if costs.gate.status is GateStatus.EXCEEDED else 1
