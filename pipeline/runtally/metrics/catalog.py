"""The registry of all metrics, in report order."""

from runtally.metrics import attempt_metrics, usage_metrics

# The metric of every cost total: in the headline, `usage`, budgets, findings, `compare` and the HTML report.
TOTAL_COST = "cost.total_usd"
DISCOUNTED_COST = "cost.discounted_usd"  # It has rows only if the config has discounts.
SUMMARY_COST = "cost.summary_usd"
TOTAL_TOKENS = "cost.total_tokens"

METRICS = {
    metric.id: metric
    for metric in (
        *usage_metrics.COSTS,
        *usage_metrics.REQUESTS,
        *usage_metrics.TOOL_CALLS,
        *usage_metrics.EVENTS,
        *usage_metrics.SESSIONS,
        *usage_metrics.RUNS,
        *attempt_metrics.STANDARD,
        *attempt_metrics.EXTENDED,
    )
}
