"""Fetch the rows of `bill_comparison` that a report's scope covers."""

from datetime import datetime, time

import polars as pl
import polars.selectors as cs
from polars import col

from runtally import locations
from runtally.metrics.population_reader import PopulationReader


def can_split_bill(reader: PopulationReader) -> bool:
    """Return False under any filter other than the model: a bill has no team, person, project or session."""
    return reader.scope.filters.keys() <= {"model"}


def fetch_bill_comparison(reader: PopulationReader) -> pl.DataFrame:
    """Run the views' own queries on the bills and the logs under the scope's paths, and apply its window and model.

    A bill's UTC day cannot be divided. It is in the window if the window has the noon of that date in its own zone.
    """
    charges, comparison = (
        (locations.SQL_DIRECTORY / f"marts/{name}.sql").read_text(encoding="utf-8").replace("internal.", "scoped_")
        for name in ("bill_charges", "bill_comparison")
    )
    with reader.open_cursor() as cursor:
        rows: pl.DataFrame = cursor.sql(f"""
            with scoped_bill_exports as (from bill_exports as exports where is_read_in_scope(exports.read_id)),
            scoped_spend as (from spend where has_copy_in_scope(spend.read_id, spend.read_ids)),
            bill_charges as ({charges})
            from ({comparison}) order by provider, day, model
        """).pl()
    scope = reader.scope
    noons = (datetime.combine(day, time(12), scope.zone) for day in rows["day"].unique())
    days = [
        noon.date() for noon in noons if (scope.since or noon) <= noon and not (scope.until and scope.until <= noon)
    ]
    rows = rows.filter(col("day").is_in(days)).with_columns(cs.decimal().cast(pl.Float64).round(9))
    if expected_models := scope.filters.get("model"):
        aliases = rows.select("model", name=pl.concat_list("model", "logged_models")).explode("name").drop_nulls()
        names = aliases["name"].unique().to_list()
        matches = [name for expected in expected_models for name in reader.match_values("model", names, expected)]
        rows = rows.filter(col("model").is_in(aliases.filter(col("name").is_in(matches))["model"].to_list()))
    return rows
