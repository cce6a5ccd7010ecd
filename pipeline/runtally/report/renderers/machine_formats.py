"""Render a report in machine-readable formats: JSON, CSV and Parquet."""

import io
from math import inf
from typing import Any

import msgspec
import polars as pl
import polars.selectors as cs
from polars import col

from runtally.report.model import Report
lazy from runtally.analysis.budgets import PeriodSpend
lazy from runtally.report.database_tables import build_report_rows

MAX_JSON_BYTES, MAX_CSV_BYTES = 7_600_000, 16_000_000
_BREAKDOWN = ("dimension", "metric")
_TEXT_BYTES = pl.sum_horizontal(cs.string().str.len_bytes())
_MIN_JSON_BYTES, _CSV_NUMBER_BYTES = 170, 65  # What a row takes beyond its text: at least in JSON, and usually in CSV.
# Spreadsheets evaluate a cell that matches this as a formula, unless it is prefixed with an apostrophe.
_FORMULA_PATTERN = r"^\s*[=+\-@]|^[\t\r]"
_CONTROL_CHARACTER_PATTERN = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def render_json(report: Report, kpis: pl.DataFrame, is_complete: bool = False) -> bytes:
    """Unless `is_complete`, omit the breakdowns that exceed `MAX_JSON_BYTES`, and list them in `metrics_left_out`."""
    report_rows = build_report_rows(report)
    fields: dict[str, Any] = {
        "schema_version": 1,
        "generated_at": report.generated_at,
        **report.json_fields,
        "findings": report_rows.findings,
        "savings": report.savings,
        "missing": report.missing_costs,
        "months": list(map(_build_month_row, report.months)),
        "checks_fired": report.fired_checks,
        "notes": report.notes,
        "regressions": report_rows.regressions,
    }
    prefix = msgspec.json.encode(fields)[:-1]  # Without the closing brace.
    max_bytes = inf if is_complete else MAX_JSON_BYTES - len(prefix)
    # The rows that cannot fit are not encoded.
    rows = _limit_size(kpis, _TEXT_BYTES + _MIN_JSON_BYTES, max_bytes)
    rows = rows.select("dimension", "metric", "kind", json=pl.struct(pl.all()).struct.json_encode())
    rows = _limit_size(rows, col("json").str.len_bytes() + len(","), max_bytes)
    omitted = _list_omitted_metrics(kpis, rows)
    metrics = rows["json"].str.join(",").cast(pl.Binary).item()
    return b'%s,"metrics_left_out":%s,"metrics":[%s]}\n' % (prefix, msgspec.json.encode(omitted.to_dicts()), metrics)


def select_csv_rows(kpis: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Return the rows of the breakdowns that fit in `MAX_CSV_BYTES`, and the dimensions that lack some."""
    rows = _limit_size(kpis, _TEXT_BYTES + _CSV_NUMBER_BYTES, inf if has_session_rows(kpis) else MAX_CSV_BYTES)
    return rows, _list_omitted_metrics(kpis, rows)["dimension"].to_list()


def has_session_rows(kpis: pl.DataFrame) -> bool:
    """KPIs by session exist only if they were requested, in which case no file may omit any."""
    return bool((kpis["dimension"] == "session").any())


def _build_month_row(month: PeriodSpend) -> dict[str, Any]:
    row = {"name": month.name, "month": month.first_day, "spent": month.spent, "budget_usd": month.budget_usd}
    return row | dict(zip(("forecast_usd", "low_usd", "high_usd"), month.forecast or (None,) * 3, strict=True))


def _limit_size(kpis: pl.DataFrame, row_bytes: pl.Expr, max_bytes: float) -> pl.DataFrame:
    """Return the rows that fit in `max_bytes`.

    A breakdown is omitted entirely or not at all: medians and percentiles first, and the largest dimensions first.
    """
    size = row_bytes.cast(pl.Int64).sum().alias("size")
    if kpis.select(size).item() <= max_bytes:
        return kpis
    is_primary = col("metric").str.contains(r"^(cost|requests|spend)\.")
    rank = (
        pl.when(col("dimension") == "all")
        .then(0)
        .when(col("kind").is_in(["median", "p95"]))
        .then(3)
        .when(is_primary)
        .then(1)
        .otherwise(2)
    )
    breakdowns = kpis.group_by(*_BREAKDOWN, "kind").agg(size, rows=pl.len()).with_columns(rank=rank)
    sorted_breakdowns = breakdowns.sort("rank", col("rows").max().over("dimension"), *_BREAKDOWN)
    omitted = sorted_breakdowns.filter(col("size").cum_sum() > max_bytes, col("rank") > 0)
    return kpis.join(omitted, on=_BREAKDOWN, how="anti", maintain_order="left")


def _list_omitted_metrics(kpis: pl.DataFrame, retained: pl.DataFrame) -> pl.DataFrame:
    if len(retained) == len(kpis):
        return pl.DataFrame(schema=["dimension", "metrics"])
    breakdowns = kpis.select(_BREAKDOWN).unique(maintain_order=True)
    omitted = breakdowns.join(retained, on=_BREAKDOWN, how="anti", maintain_order="left")
    return omitted.group_by("dimension", maintain_order=True).agg(metrics="metric")


def render_csv(frame: pl.DataFrame, untrusted_columns: pl.Expr | None = None) -> bytes:
    """Neutralise formulas and control characters in `untrusted_columns`, which default to all text columns."""
    columns = cs.string().as_expr() if untrusted_columns is None else untrusted_columns
    text = columns.str.replace_all(_CONTROL_CHARACTER_PATTERN, "\ufffd")
    safe_text = pl.when(text.str.contains(_FORMULA_PATTERN)).then("'" + text).otherwise(text).name.keep()
    frame.with_columns(safe_text).write_csv(buffer := io.BytesIO(), float_scientific=False)
    return buffer.getvalue()


def render_parquet(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(buffer := io.BytesIO(), statistics=False)
    return buffer.getvalue()
