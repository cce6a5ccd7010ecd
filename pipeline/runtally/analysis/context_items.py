"""What the requests in scope paid to carry each skill, MCP server, subagent type and hook, and which nobody used."""

from dataclasses import dataclass

import polars as pl
import polars.selectors as cs
from polars import col

from runtally.analysis.agent_settings import get_item_setting
from runtally.metrics.measurements import Measurements
from runtally.metrics.population_reader import PopulationReader
from runtally.name_guards import OTHER

_ITEM = ("kind", "name")
_OWNER = ("machine", "person")
_WORKLOAD = (*_OWNER, "project", "task", "surface")  # Its sessions are expected to have the same settings.
# Under these filters, other projects may use an item that is unused in scope.
_PROJECT_FILTERS = frozenset({"project", "repository", "branch", "task", "session"})


@dataclass(frozen=True)
class ContextItems:
    # One row per item: `kind`, `name`, `plugin`, `cost_usd`, `cost_is_partial`, `session_count`, `token_count` (in its
    # latest session), `is_used` (null if unknown) and `is_loaded`. Most expensive first.
    items: pl.DataFrame
    # The rows of `items` that are loaded and not used, with the `action` and `location` of their `ItemSetting`.
    unused_items: pl.DataFrame


def measure_context_items(measurements: Measurements) -> ContextItems | None:
    """Return None if no request in scope carried an item."""
    reader = measurements.reader
    if (listings := reader.run_query("context_items/listings")).is_empty():
        return None
    listing_costs = (
        reader.with_dimensions(_WORKLOAD)
        .get_population("listings")
        .group_by("listing_id")
        .agg(*_sum_costs(), col(*_WORKLOAD).first())
        .with_columns(cs.categorical().cast(pl.String))
        .join(listings, on="listing_id")
    )
    if listing_costs.is_empty():
        return None
    # A window can exclude some of a session's listings, which still show what it had loaded.
    listings = listings.join(listing_costs.unique("session").select("session", *_WORKLOAD), on="session")
    contents = reader.run_query("context_items/contents", content_ids=listings["content_id"].unique().to_list())
    items = (
        _sum_item_costs(listing_costs, contents)
        .join(_find_used_items(measurements, contents), on=_ITEM)
        .join(_find_loaded_items(reader, listings, contents), on=_ITEM)
        .sort(-col("cost_usd").round(9), -col("token_count"), *_ITEM, nulls_last=True)
    )
    unused_items = items.filter("is_loaded", ~col("is_used"))
    is_for_project = not _PROJECT_FILTERS.isdisjoint(reader.scope.filters)
    settings = [
        get_item_setting(item["kind"], item["name"], item["plugin"], item["is_plugin_used"], is_for_project)
        for item in unused_items.iter_rows(named=True)
    ]
    unused_items = unused_items.hstack(
        pl.DataFrame(settings, {"action": pl.String, "location": pl.String}, orient="row")
    )
    return ContextItems(items, unused_items.drop("is_used", "is_loaded", "is_plugin_used"))


def _sum_costs() -> list[pl.Expr]:
    return [pl.when(col("cost_usd").count() > 0).then(col("cost_usd").sum()), col("cost_is_partial").any()]


def _sum_item_costs(listing_costs: pl.DataFrame, contents: pl.DataFrame) -> pl.DataFrame:
    """Aggregate by content before the join to its items, because most sessions repeat the same few contents."""
    costs = (
        listing_costs.group_by("content_id")
        .agg(_sum_costs())
        .join(contents, on="content_id")
        .with_columns(col("cost_usd") * col("share"))
        .group_by(*_ITEM, "plugin")
        .agg(_sum_costs())
    )
    session_counts = (
        listing_costs.group_by("session")
        .agg(col("content_id").unique().sort())
        .group_by("content_id")
        .len("session_count")
        .with_row_index("group_index")
        .explode("content_id")
        .join(contents.select("content_id", *_ITEM), on="content_id")
        .unique(["group_index", *_ITEM])
        .group_by(_ITEM)
        .agg(col("session_count").sum())
    )
    return costs.join(session_counts, on=_ITEM)


def _find_used_items(measurements: Measurements, contents: pl.DataFrame) -> pl.DataFrame:
    """An item is used if a session with a request in scope used it at any time, even one that did not list it."""
    sessions = measurements.get_population("requests").select(col("session").unique().cast(pl.String))
    uses = measurements.reader.run_query("context_items/uses").join(sessions, on="session", how="semi")

    def is_among(selected_uses: pl.DataFrame, kind: pl.Expr, hash_column: str) -> pl.Expr:
        keys = (selected_uses["kind"] + selected_uses["name_hash"]).implode()
        return (kind + col(hash_column)).is_in(keys)

    is_used = is_among(uses, col("kind"), "name_hash") | is_among(
        uses.filter(is_listed=False), col("kind"), "short_name_hash"
    )
    return (
        contents.unique(_ITEM)
        .with_columns(is_used=pl.when(col("kind") != "hook", col("name") != OTHER).then(is_used))
        .select(
            *_ITEM,
            "is_used",
            is_plugin_used=col("is_used").any().over("plugin") | is_among(uses, pl.lit("plugin"), "plugin_hash"),
        )
    )


def _find_loaded_items(reader: PopulationReader, listings: pl.DataFrame, contents: pl.DataFrame) -> pl.DataFrame:
    """Return each item's `is_loaded`, and its `token_count` in the latest session that listed it.

    A workload lost an item when a session withdrew it, or when the next session did not list it. The item is loaded
    if some owner's sessions listed it after the last such loss, since most settings apply to all projects.
    """
    sessions = (
        listings.group_by("session", *_WORKLOAD)
        .agg(listed_at=col("attached_at").filter(col("kind") != "hook").max().fill_null(col("attached_at").min()))
        .sort("listed_at", "session")
        .with_columns(next_listed_at=col("listed_at").shift(-1).over(_WORKLOAD))
        .with_row_index("session_index")
    )
    withdrawals = reader.run_query("context_items/withdrawals").with_columns(is_withdrawn=True)
    last_listings = (
        listings.join(sessions, on="session")
        .group_by(*_WORKLOAD, "content_id")
        .agg(col("session_index").max())
        .join(contents, on="content_id")
        .group_by(*_WORKLOAD, *_ITEM)
        .agg(col("session_index").max())
        .join(sessions.drop(_WORKLOAD), on="session_index")
        .join(withdrawals, on=["session", *_ITEM], how="left")
        .with_columns(lost_at=pl.when("is_withdrawn").then("listed_at").otherwise("next_listed_at"))
    )
    is_loaded = (col("listed_at").max() > col("lost_at").max()).fill_null(True).over(*_OWNER, *_ITEM)
    items = (
        last_listings.with_columns(is_loaded=is_loaded)
        .group_by(_ITEM)
        .agg(col("is_loaded").any(), session_id=col("session").sort_by("session_index").last())
    )
    sizes = reader.query_sessions("items", items["session_id"].unique())
    return items.join(sizes, on=["session_id", *_ITEM]).select(*_ITEM, "token_count", "is_loaded")
