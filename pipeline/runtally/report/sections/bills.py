"""The bill's cards, section and JSON fields: how much of each bill the logs explain, and where the rest lies."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import polars as pl
from polars import col

from runtally.analysis.bills import BillAnalysis, BillSummary, Cause
from runtally.formatting import format_day, format_list, format_signed_usd, format_value
from runtally.metrics.kpi_table import Figure
from runtally.report.model import Card, Cell, Report, Section, Table
from runtally.report.tables import MAX_SECTION_ROWS, build_change_cell, build_section, build_table

_TITLE = "The bill"
_PROVIDER_NAMES = {"anthropic": "Anthropic", "openai": "OpenAI"}
_CAUSE_LABELS = {
    Cause.DAYS_WITHOUT_LOGS: "days without logs",
    Cause.MODELS_WITHOUT_LOGS: "models without logs that day",
    Cause.LOGS_BELOW_BILL: "more use of logged models",
    Cause.LOGS_ABOVE_BILL: "logs above the bill",
    Cause.PARTIAL_DAYS: "logs above a partial day's bill",
    Cause.UNPRICED: "models without a price",
    Cause.NON_TOKEN_CHARGES: "charges other than tokens",
    Cause.ROUNDING: "rounding",
    Cause.DISCOUNTS: "discounts",
}
_MAX_CARD_CAUSES = 3
_JSON_COLUMNS = (
    "provider day model billed_usd logged_usd list_usd billed_tokens logged_tokens difference_usd cause is_partial"
).split()


def add_bills(report: Report, analysis: BillAnalysis | None) -> Report:
    """Return `report` with the bills' cards, section and JSON fields. `analysis` is None under most filters."""
    sections = list(report.sections)
    sections.insert([section.key for section in sections].index("spend") + 1, _build_section(analysis))
    report = replace(report, sections=tuple(sections))
    if analysis is None:
        return report
    fields = {"bills": analysis.summaries, "bill_comparison": analysis.rows.select(_JSON_COLUMNS).to_dicts()}
    cards = (*report.cards, *_build_cards(analysis.summaries))
    return replace(report, cards=cards, json_fields=report.json_fields | fields)


def _build_cards(bills: Sequence[BillSummary]) -> Iterator[Card]:
    for bill in bills:
        differences = sorted(bill.differences.items(), key=lambda item: -abs(item[1]))[:_MAX_CARD_CAUSES]
        causes = ", ".join(f"{_CAUSE_LABELS[cause]} {format_signed_usd(usd)}" for cause, usd in differences)
        caveats = {
            "pages are missing": bill.missing_pages_after,
            "has partial days": bill.partial_days,
            "assumes the config's discount": bill.is_discount_assumed,
            "estimated from tokens": bill.estimated_days,
            "includes charges whose workspace or key is unknown": bill.undetermined_usd,
        }
        remarks = [_describe_share(bill), causes, *(text for text, applies in caveats.items() if applies)]
        yield Card(
            f"{_PROVIDER_NAMES[bill.provider]} bill",
            Figure(bill.billed_usd, "usd", bill.is_lower_bound),
            "; ".join(filter(None, remarks)),
            "warn" if bill.missing_pages_after else "",
        )


def _build_section(analysis: BillAnalysis | None) -> Section:
    if analysis is None:
        return build_section("bills", _TITLE, "A bill cannot be split by this report's filters, so it is left out.")
    if not analysis.summaries:
        return build_section("bills", _TITLE, "No bill covers this report's window and models.")
    sentences = [sentence for bill in analysis.summaries for sentence in _describe_bill(bill)]
    return build_section(
        "bills",
        _TITLE,
        " ".join([*sentences, "A bill is compared by UTC day at list prices, and is in no total."]),
        *map(_build_cause_table, analysis.summaries),
        *(_build_breakdown(analysis.rows, dimension) for dimension in ("model", "month", "day")),
    )


def _describe_share(bill: BillSummary) -> str:
    period = " to ".join(dict.fromkeys(map(format_day, (bill.first_day, bill.last_day))))
    logged = format_value(bill.logged_usd, "usd")
    if bill.explained_share is None:
        return f"{period}: the logs show {logged}"
    basis = f" of {format_value(bill.list_usd, 'usd')} at list prices" * (Cause.DISCOUNTS in bill.differences)
    share = "≥ " * bill.logged_is_partial + format_value(bill.matched_usd / bill.list_usd, "ratio")
    if round(bill.explained_share, 3) <= 1:
        return f"{period}: the logs explain {share} ({format_value(bill.matched_usd, 'usd')}{basis})"
    text = f"{period}: the logs are above it, at {format_value(bill.explained_share, 'ratio')} ({logged}{basis})"
    return text if bill.matched_usd >= 0.995 * bill.list_usd else f"{text}, but by day and model explain {share}"


def _describe_bill(bill: BillSummary) -> Iterator[str]:
    yield f"{_PROVIDER_NAMES[bill.provider]} billed {format_value(bill.billed_usd, 'usd')} for {_describe_share(bill)}."
    if Cause.LOGS_ABOVE_BILL in bill.differences:
        yield (
            "Logs are above a bill if seats or another organisation paid for some use, if the export was filtered, or"
            f" if it has a discount that it does not state; see [bills.{bill.provider}] and [discounts]."
        )
    if bill.missing_pages_after:
        yield f"The page that ends on {_format_days(bill.missing_pages_after)} is followed by one that is missing."
    if bill.partial_days:
        yield f"It is partial on {_format_days(bill.partial_days)}: exported too early, or with invalid lines."
    if bill.estimated_days:
        yield f"Only a token CSV covers {_format_days(bill.estimated_days)}, so that amount is an estimate."
    if bill.is_discount_assumed:
        yield "It states no list prices, so its amounts are taken to have the config's discount."
    if bill.excluded_usd:
        yield f"Other workspaces and keys add {format_value(bill.excluded_usd, 'usd')}, which is left out."
    if bill.undetermined_usd:
        yield (
            f"It includes {format_value(bill.undetermined_usd, 'usd')} from an export that does not show the workspaces"
            f" or keys in the form that [bills.{bill.provider}] names them."
        )


def _format_days(days: Sequence[date]) -> str:
    return format_list(list(map(format_day, days)))


def _build_cause_table(bill: BillSummary) -> Table:
    rows: list[Sequence[Cell]] = [
        ["The logs, at list prices", Figure(bill.logged_usd, "usd", bill.logged_is_partial)],
        *((_CAUSE_LABELS[cause].capitalize(), build_change_cell(usd)) for cause, usd in bill.differences.items()),
        ["The bill", Figure(bill.billed_usd, "usd", bill.is_lower_bound)],
    ]
    return build_table(f"From the logs to {_PROVIDER_NAMES[bill.provider]}'s bill", ["Part", "Amount"], rows)


def _build_breakdown(rows: pl.DataFrame, dimension: str) -> Table:
    """Return a row for each provider and value of `dimension`: periods in order, or the most billed models first."""
    labels = {
        "model": col("model").fill_null("no model"),
        "month": col("day").dt.strftime("%Y-%m"),
        "day": col("day").cast(pl.String) + pl.when("is_partial").then(pl.lit(" (partial)")).otherwise(pl.lit("")),
    }
    # Tokens are compared only on the days for which the bill has them.
    has_tokens = col("billed_tokens").is_not_null().any().over("provider", "day")
    totals = (
        rows.with_columns(has_tokens=has_tokens)
        .group_by("provider", label=labels[dimension])
        .agg(
            pl.coalesce("billed_usd", "list_usd").sum(),
            col("list_usd", "logged_usd", "billed_tokens").sum(),
            col("logged_tokens").filter("has_tokens").sum(),
            col("has_tokens", "logged_is_partial").any(),
            is_short=(col("is_partial") | col("list_usd").is_null()).any(),
        )
    )
    is_period = dimension != "model"
    totals = totals.sort("label", "provider") if is_period else totals.sort(-col("billed_usd"), "provider", "label")
    columns = [dimension.capitalize(), "Provider", "Billed", "At list prices", "Logged", "Not in the logs", "Explained"]
    columns += ["Billed tokens", "Logged tokens"] if totals["has_tokens"].any() else []
    cells = (_build_breakdown_row(total)[: len(columns)] for total in totals.iter_rows(named=True))
    return build_table(f"The bill by {dimension}", columns, cells, "", is_period, MAX_SECTION_ROWS, is_period)


def _build_breakdown_row(total: dict[str, Any]) -> list[Cell]:
    list_usd, logged_usd = total["list_usd"], total["logged_usd"]
    return [
        total["label"],
        _PROVIDER_NAMES[total["provider"]],
        *(Figure(usd, "usd", total["is_short"]) for usd in (total["billed_usd"], list_usd)),
        Figure(logged_usd, "usd", total["logged_is_partial"]),
        build_change_cell(list_usd - logged_usd),
        Figure(logged_usd / list_usd if list_usd > 0 else None, "ratio"),
        *(
            Figure(total[name] if total["has_tokens"] else None, "tokens")
            for name in ("billed_tokens", "logged_tokens")
        ),
    ]
