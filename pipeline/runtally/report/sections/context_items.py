"""The context section: what skills, MCP servers, subagent types and hook output cost, and which were never used."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from polars import col

from runtally.analysis.agent_settings import TERMINAL
from runtally.analysis.context_items import ContextItems
from runtally.formatting import format_figure
from runtally.metrics.kpi_table import Figure
from runtally.report.item_text import KIND_LABELS
from runtally.report.model import Cell, Section, Table
from runtally.report.tables import build_section, build_table
from runtally.text import format_count

TITLE = "Loaded and never used"
_MAX_ROWS = 20
_MIN_SUMMARY_USD = 0.1


def build_context_section(context_items: ContextItems) -> Section:
    items, unused_items = context_items.items, context_items.unused_items
    summary = (
        f"Carrying {format_count(len(items), 'item')} in the context cost {format_figure(_sum_cost(items))}:"
        " the listings of skills, MCP servers and subagent types, and hook output."
    )
    if unused_items.is_empty():
        summary += " Of those still loaded, none is known to be unused."
    else:
        summary += f" Still loaded and never used: {len(unused_items):,}, at {format_figure(_sum_cost(unused_items))}."
    if len(fixed_items := unused_items.filter(col("location").is_null())):
        summary += f" Of those, {len(fixed_items):,} ({format_figure(_sum_cost(fixed_items))}) cannot be turned off."
    return build_section(
        "context",
        TITLE,
        summary,
        _build_unused_table(unused_items),
        _build_kind_table(items, unused_items),
        _build_hook_table(items.filter(kind="hook")),
    )


def describe_removable_items(context_items: ContextItems) -> str | None:
    """Return the summary's sentence on the unused items that can be turned off, if they cost enough."""
    items = context_items.unused_items.drop_nulls("location")
    if ((cost := _sum_cost(items)).value or 0) < _MIN_SUMMARY_USD:
        return None
    return (
        f"{format_count(len(items), 'item')} that you can turn off cost {format_figure(cost)}, which is not in the"
        f" savings. The costliest is the {_describe_items(items.row(0, named=True))}."
    )


def _sum_cost(items: pl.DataFrame) -> Figure:
    usd = None if len(items) and not items["cost_usd"].count() else float(items["cost_usd"].sum())
    return Figure(usd, "usd", items["cost_is_partial"].any())


def _build_unused_table(unused_items: pl.DataFrame) -> Table:
    """One row per action, so that the items of a plugin share a row."""
    is_shared = col("plugin").is_not_null() & ((col("kind") == "skill") | (col("location") == TERMINAL))
    groups = (
        unused_items.group_by(
            group=pl.when(is_shared).then("action").otherwise(col("kind") + col("name")), maintain_order=True
        )
        .agg(
            col("kind", "name", "plugin", "location", "action").first(),
            col("token_count").sum(),
            col("session_count").max(),
            col("cost_is_partial").any(),
            cost_usd=pl.when(col("cost_usd").count() > 0).then(col("cost_usd").sum()),
            item_count=pl.len(),
        )
        .sort(col("location").is_null(), -col("cost_usd").fill_null(0), maintain_order=True)
    )
    rows: Iterator[list[Cell]] = (
        [
            _describe_items(group, group["item_count"]),
            Figure(group["cost_usd"], "usd", group["cost_is_partial"]),
            Figure(group["token_count"], "tokens"),
            Figure(group["session_count"]),
            _describe_action(group),
        ]
        for group in groups.iter_rows(named=True)
    )
    note = "Tokens are per request, estimated from bytes. Disabling a plugin also stops its hooks."
    return build_table(
        "Never used", ["Item", "Cost", "Tokens", "Sessions", "To turn it off"], rows, note, max_rows=_MAX_ROWS
    )


def _describe_items(item: dict[str, Any], item_count: int = 1) -> str:
    if item_count == 1:
        return f"{KIND_LABELS[item['kind']]} {item['name']}"
    return f"{item_count:,} {'skills' if item['location'] is None else 'items'} of plugin {item['plugin']}"


def _describe_action(item: dict[str, Any]) -> str:
    return f"In {item['location']}: {item['action']}" if item["location"] else f"Not possible: {item['action']}"


def _build_kind_table(items: pl.DataFrame, unused_items: pl.DataFrame) -> Table:
    rows: list[list[Cell]] = []
    for kind, label in KIND_LABELS.items():
        if len(members := items.filter(kind=kind)):
            unused = unused_items.filter(kind=kind)
            unused_figures = [Figure(None)] * 2 if kind == "hook" else [Figure(len(unused)), _sum_cost(unused)]
            rows.append([label, Figure(len(members)), _sum_cost(members), *unused_figures])
    return build_table("By kind", ["Kind", "Items", "Cost", "Never used", "Their cost"], rows)


def _build_hook_table(hooks: pl.DataFrame) -> Table:
    rows = (
        [hook["name"], Figure(hook["cost_usd"], "usd", hook["cost_is_partial"]), Figure(hook["session_count"])]
        for hook in hooks.iter_rows(named=True)
    )
    note = "No log shows whether a hook's output was used. /hooks lists where each one is defined."
    return build_table("Hook output", ["Hook", "Cost", "Sessions"], rows, note, max_rows=_MAX_ROWS)
