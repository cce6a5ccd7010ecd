"""Wording for the items of a context, and for their part in a change of the cold start."""

from runtally.analysis.cold_starts import ColdStartSplit, ItemChange
from runtally.formatting import format_list

KIND_LABELS = {"skill": "skill", "mcp_server": "MCP server", "subagent_type": "subagent type", "hook": "hook"}


def describe_cold_start_split(split: ColdStartSplit, max_items: int = 3) -> str:
    """Return the largest changes and the remainder, such as "MCP server jira added (+1,200), unexplained +300"."""
    parts = [_describe_item_change(change) for change in split.changes[:max_items]]
    if other_changes := split.changes[max_items:]:
        parts.append(f"{len(other_changes):,} more ({sum(change.token_change for change in other_changes):+,})")
    listed = format_list(parts, len(parts)) or "no skill, MCP server, subagent type or hook changed"
    return f"{listed}; {split.unexplained_tokens:+,} unexplained"


def _describe_item_change(change: ItemChange) -> str:
    if change.token_change > 0:
        verb = "grew" if change.previous_token_count else "added"
    else:
        verb = "shrank" if change.token_count else "removed"
    return f"{KIND_LABELS[change.kind]} {change.name} {verb} ({change.token_change:+,})"
