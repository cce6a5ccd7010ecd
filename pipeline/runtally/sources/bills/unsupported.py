"""Recognise the bills and usage reports that cannot be compared with logs, so that a load names them."""

from collections.abc import Sequence
from typing import Any

_ADVICE = "supported bills are the Console's cost and token CSVs, cost_report pages, and OpenAI's cost pages and CSV"
_ENTERPRISE_REPORT, _OPENAI_USAGE = "a Claude Enterprise analytics report", "an OpenAI usage report"
# By the columns that identify each.
_CSV_FORMATS = {
    ("total_net_spend_usd",): "a claude.ai spend report",
    ("total_prompt_tokens", "total_completion_tokens", "total_requests", "product"): "a claude.ai spend report",
    ("start_time", "num_model_requests"): _OPENAI_USAGE,
    ("lineitem_unblendedcost",): "an AWS Cost and Usage Report",
    ("line_item_unblended_cost",): "an AWS Cost and Usage Report",
    ("identity_lineitemid",): "an AWS Cost and Usage Report",
    ("identity_line_item_id",): "an AWS Cost and Usage Report",
    ("metercategory", "costinbillingcurrency"): "an Azure cost export",
    ("metercategory", "pretaxcost"): "an Azure cost export",
    ("service_description", "sku_description"): "a Google Cloud billing export",
    ("billedcost", "chargeperiodstart"): "a cloud bill in the FOCUS format",
}


def describe_unsupported_csv(columns: Sequence[str]) -> str | None:
    names = (name for required, name in _CSV_FORMATS.items() if all(column in columns for column in required))
    return _format_reason(next(names, None))


def describe_unsupported_page(page: Any) -> str | None:
    """Return None if `page`, a JSON value, is a cost page or no page at all."""
    if not (isinstance(page, dict) and isinstance(page.get("data"), list)):
        return None
    rows = [row for row in page["data"] if isinstance(row, dict)]
    results = [result for row in rows if isinstance(row.get("results"), list) for result in row["results"]]
    row_keys, result_keys = (
        {key for item in items if isinstance(item, dict) for key in item} for items in (rows, results)
    )
    name = None
    if row_keys & {"core_metrics", "model_breakdown"}:
        name = "Anthropic's Claude Code usage report"
    elif "data_refreshed_at" in page or "actor" in row_keys or "product" in result_keys:
        name = _ENTERPRISE_REPORT
    elif result_keys and "amount" not in result_keys:
        name = "Anthropic's messages usage report" if "starting_at" in row_keys else _OPENAI_USAGE
    return _format_reason(name)


def _format_reason(name: str | None) -> str | None:
    return name and f"{name} is an unsupported bill format; {_ADVICE}"
