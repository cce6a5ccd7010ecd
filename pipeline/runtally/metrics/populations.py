"""The populations: the sets of members that metrics and findings are computed over.

Each is defined by `sql/queries/populations/<name>.sql`, which returns a member's time as `at`, its dimensions under
their own names, its values, and `read_id` and `read_ids` for the path scope.
"""

from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

QUARTER_HOUR = timedelta(minutes=15)  # In every time zone, a day consists of whole ones.


class Rollup(NamedTuple):
    """A mart whose rows each sum up a period of its member tables, within one context."""

    mart: str
    member_times: Mapping[str, str]  # The time column of each member table.
    period: timedelta = QUARTER_HOUR


# The populations that metrics count. A time window reports how many undated members of each it left out.
MEASURED_POPULATIONS = (
    "spend",
    "tool_calls",
    "subagents",
    "api_errors",
    "compactions",
    "sessions",
    "task_runs",
    "attempts",
    "attempt_tools",
    "stages",
    "runs",
)

_SPEND_ROLLUP = Rollup("spend", {"request_models": "requested_at", "summaries": "started_at"})
_TOOL_CALL_ROLLUP = Rollup("tool_call_rollups", {"tool_call_facts": "called_at"}, timedelta(days=1))
# The populations whose query reads a rollup.
ROLLUPS = {
    "spend": _SPEND_ROLLUP,
    "discounts": _SPEND_ROLLUP,
    "listings": Rollup("listing_rollups", {"request_facts": "requested_at"}),
    "tool_calls": _TOOL_CALL_ROLLUP,
    "tool_outcomes": _TOOL_CALL_ROLLUP,
}
