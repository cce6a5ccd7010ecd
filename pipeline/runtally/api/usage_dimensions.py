"""The dimensions that `usage` accepts. Help and completion list them without opening a store."""

from collections.abc import Iterable

from runtally.errors import UserError
from runtally.metrics.dimensions import DIMENSIONS, parse_dimensions

# These describe tool calls, turns, attempts or errors, so the cost of requests cannot be split by them.
_REPORT_ONLY_DIMENSIONS = ("tool", "mcp_server", "skill", "stage", "stage_tool", "agent_type", "error_type")
USAGE_DIMENSIONS = (*(name for name in DIMENSIONS if name not in _REPORT_ONLY_DIMENSIONS), "block")


def allows_partial_database(dimensions: Iterable[str]) -> bool:
    """Return whether usage by `dimensions` needs no cost anatomy, which a partial database lacks."""
    return "cache_miss_reason" not in dimensions


def parse_usage_dimensions(texts: Iterable[str], option: str = "--by") -> list[str]:
    """Return the distinct dimension names in `texts`, each of which may be a comma-separated list. Default: day."""
    names, choices = [], f"choose from {', '.join(USAGE_DIMENSIONS)}"
    for text in ",".join(texts).split(","):
        try:
            names += parse_dimensions([text], extra_names=USAGE_DIMENSIONS)
        except UserError:
            raise UserError(f"{option}: unknown dimension {text!r}; {choices}") from None
    for name in names:
        if name not in USAGE_DIMENSIONS:
            raise UserError(
                f"{option}: cost cannot be split by {name}; {choices}, or run `runtally report --by {name}`"
            )
    return list(dict.fromkeys(names)) or ["day"]
