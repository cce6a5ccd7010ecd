"""The section on plans' limits: how close each window came, and what filled those that ran out."""

from collections.abc import Iterator, Mapping
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
import polars.selectors as cs
from polars import col

from runtally.analysis.limit_windows import MAX_EXPLAINED_WINDOWS, LimitUsage
from runtally.formatting import UNKNOWN, format_local_time, format_value
from runtally.metrics.kpi_table import Figure
from runtally.metrics.scope import Scope
from runtally.report.model import Cell, Section, SessionLink, Table, TextCell, Tone
from runtally.report.tables import MAX_SECTION_ROWS, build_section, build_table, mark_as_detail
from runtally.text import format_count

TITLE = "Plan limits"
MAX_JSON_WINDOWS = 1000
_MAX_OPEN_TABLES = 2
_WARNING_PERCENT = 80
_MIN_UNEXPLAINED_PERCENT = 10  # A first request alone can use a few percent.
_DIMENSION_LABELS = {"subject": "Task or repository", "model": "Model", "session": "Session"}
_LIMIT_KEYS = ("agent", "account", "limit_id", "plan", "length")

type Window = Mapping[str, Any]


def build_limit_sections(usage: LimitUsage, scope: Scope) -> Iterator[Section]:
    """Yield the section, unless no log states a limit."""
    if usage.windows.is_empty():
        return
    windows = _add_labels(usage.windows)
    exhausted = windows.filter("is_exhausted").head(MAX_EXPLAINED_WINDOWS).iter_rows(named=True)
    share_tables = [_build_share_table(window, usage.shares, scope.zone) for window in exhausted]
    summary = f"{describe_limits(usage, scope.zone)} Dollars are list prices, which a plan does not charge."
    if scope.filters:
        summary += (
            " Percentages of a limit are the account's; tokens, dollars and shares are only what the filters keep."
        )
    yield build_section(
        "limits",
        TITLE,
        summary,
        _build_limit_table(windows),
        *share_tables[:_MAX_OPEN_TABLES],
        *map(mark_as_detail, share_tables[_MAX_OPEN_TABLES:]),
        _build_window_table(windows, scope.zone),
    )


def describe_limits(usage: LimitUsage, zone: ZoneInfo) -> str:
    """Return one sentence on `usage`, which must have a window."""
    windows = _add_labels(usage.windows)
    count = format_count(len(windows), "window")
    if exhausted_count := windows["is_exhausted"].sum():
        window = windows.filter("is_exhausted").row(0, named=True)
        when = f"at {format_local_time(at, zone)}" if (at := window["exhausted_at"]) else _describe_reset(window, zone)
        text = f"{exhausted_count:,} of {count} ran out: {'last ' * (exhausted_count != 1)}{window['label']}, {when}"
        shares = usage.shares.filter(col("window_id") == pl.lit(window["window_id"], pl.UInt64), dimension="subject")
        if (window["first_used_percent"] or 0) >= 50:
            return f"{text}, mostly through use outside these logs."
        return (
            f"{text}; {shares['name'][0]} had {shares['token_share'][0]:.0%} of its tokens."
            if len(shares)
            else f"{text}."
        )
    if (measured := windows.drop_nulls("used_percent")).is_empty():
        return f"None ran out, of {count}. The logs do not say how much was used."
    window = measured.sort("used_percent", descending=True, maintain_order=True).row(0, named=True)
    closest = f"{_format_percent(window['used_percent'])} of {window['label']}, {_describe_reset(window, zone)}"
    return f"None ran out, of {count}. The closest: {closest}."


def list_window_records(usage: LimitUsage) -> list[dict[str, Any]]:
    """Return the latest windows for `report.json`, each with the `shares` of what filled it."""
    windows = usage.windows.head(MAX_JSON_WINDOWS).with_columns(cs.datetime().dt.replace_time_zone("UTC"))
    shares = usage.shares.rows_by_key("window_id", named=True) if len(usage.shares) else {}
    records = windows.to_dicts()
    for record in records:
        record["shares"] = shares.get(record.pop("window_id"), [])
    return records


def _add_labels(windows: pl.DataFrame) -> pl.DataFrame:
    """Add each window's `account`, `length` and `label`. The label names the account only if there are several."""
    hours = (col("window_minutes") / 60).round().cast(pl.Int64)
    length = (
        pl.when(hours == 7 * 24)
        .then(pl.lit("weekly"))
        .when((hours > 0) & (hours % 24 == 0))
        .then(pl.format("{}-day", hours // 24))
        .when((col("window_minutes") - 60 * hours).abs() <= 1)
        .then(pl.format("{}-hour", hours))
        .otherwise(pl.format("{}-minute", "window_minutes"))
    )
    windows = windows.with_columns(length=length, account=pl.coalesce("person", "machine"))
    details = pl.concat_list(
        pl.when(col("account").n_unique() > 1).then("account"),
        pl.when(col("plan").n_unique().over("agent", "account") > 1).then("plan"),
        pl.when(~col("limit_id").is_in(["codex", "five_hour", "seven_day"])).then("limit_id"),
    ).list.join(", ")
    suffix = pl.when(details != "").then(pl.format(" ({})", details)).otherwise(pl.lit(""))
    return windows.with_columns(label=pl.format("the {} limit of {}{}", "length", "agent", suffix))


def _build_limit_table(windows: pl.DataFrame) -> Table:
    limits = (
        windows.group_by(_LIMIT_KEYS, maintain_order=True)
        .agg(
            col("label").first(),
            window_count=pl.len(),
            exhausted_count=col("is_exhausted").sum(),
            median=col("used_percent").median(),
            highest=col("used_percent").max(),
            latest=col("used_percent").first(),
        )
        .sort("exhausted_count", "highest", descending=True, nulls_last=True, maintain_order=True)
    )
    rows: Iterator[list[Cell]] = (
        [
            _to_heading(limit["label"]),
            Figure(limit["window_count"]),
            Figure(limit["exhausted_count"]),
            *(_build_percent_cell(limit[name]) for name in ("median", "highest", "latest")),
        ]
        for limit in limits.iter_rows(named=True)
    )
    return build_table(
        "", ["Limit", "Windows", "Ran out", "Median used", "Highest", "Latest"], rows, max_rows=MAX_SECTION_ROWS
    )


def _build_window_table(windows: pl.DataFrame, zone: ZoneInfo) -> Table:
    rows: Iterator[list[Cell]] = (
        [
            _to_heading(window["label"]),
            format_local_time(window["resets_at"], zone),
            _build_percent_cell(window["used_percent"]),
            format_local_time(window["exhausted_at"], zone) if window["is_exhausted"] else "",
            Figure(window["total_tokens"], "tokens"),
            Figure(window["cost_usd"], "usd", window["cost_is_partial"]),
        ]
        for window in windows.iter_rows(named=True)
    )
    columns = ["Limit", "Reset", "Used", "Ran out", "Tokens", "List cost"]
    return build_table("Each window", columns, rows, is_detail=True, max_rows=MAX_SECTION_ROWS)


def _build_share_table(window: Window, shares: pl.DataFrame, zone: ZoneInfo) -> Table:
    rows: list[list[Cell]] = [
        [
            _DIMENSION_LABELS[share["dimension"]],
            SessionLink(share["name"]) if share["dimension"] == "session" else share["name"],
            Figure(share["total_tokens"], "tokens"),
            Figure(share["token_share"], "ratio"),
            Figure(share["cost_usd"], "usd", share["cost_is_partial"]),
            Figure(share["cost_share"], "ratio"),
        ]
        for share in shares.iter_rows(named=True)
        if share["window_id"] == window["window_id"]
    ]
    note = f"The largest parts of the {format_value(window['total_tokens'], 'tokens')} tokens in these logs."
    if (first_percent := window["first_used_percent"] or 0) >= _MIN_UNEXPLAINED_PERCENT:
        note += f" The first of them found {_format_percent(first_percent)} used already, which they do not explain."
    columns = ["By", "Name", "Tokens", "Share of tokens", "List cost", "Share of cost"]
    return build_table(f"What filled {window['label']}, {_describe_reset(window, zone)}", columns, rows, note)


def _build_percent_cell(percent: float | None) -> TextCell:
    if percent is None:
        return TextCell(UNKNOWN)
    tone: Tone = "bad" if percent >= 100 else "warn" if percent >= _WARNING_PERCENT else ""
    return TextCell(_format_percent(percent), percent / 100, tone, "ratio")


def _format_percent(percent: float) -> str:
    return f"{int(percent)}%"  # Rounds down, so that 100% always means that the limit ran out.


def _describe_reset(window: Window, zone: ZoneInfo) -> str:
    return f"in the window to {format_local_time(window['resets_at'], zone)}"


def _to_heading(label: str) -> str:
    return label.removeprefix("the ").replace("weekly", "Weekly", 1)
