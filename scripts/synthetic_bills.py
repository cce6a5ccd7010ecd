"""Synthetic bills in each supported format. A day is a day of November 2026."""

import csv
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from scripts.synthetic import Record


def get_day_start(day: float) -> datetime:
    return datetime(2026, 10, 31, tzinfo=UTC) + timedelta(days=day)


def build_cost_row(day: int, usd: str, model: str = "Claude Sonnet 4.6", **overrides: str) -> Record:
    """Return a row of the Console's cost CSV."""
    return {
        "usage_date_utc": f"{get_day_start(day):%Y-%m-%d}",
        "model": model,
        "workspace": "Default",
        "api_key": "ci",
        "usage_type": "message",
        "context_window": "≤ 200k",
        "token_type": "output",
        "cost_usd": usd,
        "cost_type": "token",
    } | overrides


def build_token_row(day: int, input: str, output: str, model: str = "claude-sonnet-4-6", **overrides: str) -> Record:
    """Return a row of the Console's token CSV."""
    return {
        "usage_date_utc": f"{get_day_start(day):%Y-%m-%d}",
        "model_version": model,
        "api_key": "ci",
        "workspace": "Default",
        "usage_type": "standard",
        "context_window": "≤ 200k",
        "usage_input_tokens_no_cache": input,
        "usage_input_tokens_cache_write_5m": "0",
        "usage_input_tokens_cache_write_1h": "0",
        "usage_input_tokens_cache_read": "0",
        "usage_output_tokens": output,
        "web_search_count": "0",
    } | overrides


def build_openai_row(day: int, usd: str, line_item: str = "gpt-5-2025-08-07, output", **overrides: str) -> Record:
    """Return a row of OpenAI's cost CSV."""
    start, end = get_day_start(day), get_day_start(day + 1)
    return {
        "start_time": int(start.timestamp()),
        "end_time": int(end.timestamp()),
        "start_time_iso": f"{start:%Y-%m-%dT%H:%M:%S}",
        "amount_value": usd,
        "amount_currency": "usd" if usd else "",
        "quantity": "",
        "quantity_unit": "",
        "line_item": line_item,
        "project_id": "proj_1",
        "organization_id": "org-1",
        "user_email": "",
    } | overrides


def build_anthropic_result(cents: str, model: str | None = "claude-sonnet-4-6", **overrides: object) -> Record:
    return {"amount": cents, "currency": "USD", "model": model, "cost_type": model and "tokens"} | overrides


def build_anthropic_page(results_by_day: Mapping[int, Sequence[Record]], has_more: bool = False) -> Record:
    buckets = [
        {
            "starting_at": get_day_start(day).isoformat(),
            "ending_at": get_day_start(day + 1).isoformat(),
            "results": results,
        }
        for day, results in results_by_day.items()
    ]
    return {"data": buckets, "has_more": has_more, "next_page": "next" if has_more else None}


def build_openai_result(
    usd: float | str, line_item: str | None = "gpt-5-2025-08-07, output", **overrides: object
) -> Record:
    return {"amount": {"value": usd, "currency": "usd"}, "line_item": line_item} | overrides


def build_openai_page(results_by_day: Mapping[int, Sequence[Record]], has_more: bool = False) -> Record:
    buckets = [
        {
            "object": "bucket",
            "start_time": int(get_day_start(day).timestamp()),
            "end_time": int(get_day_start(day + 1).timestamp()),
            "results": results,
        }
        for day, results in results_by_day.items()
    ]
    return {"object": "page", "data": buckets, "has_more": has_more, "next_page": "next" if has_more else None}


def encode_csv(rows: Iterable[Record], delimiter: str = ",") -> bytes:
    """Return `rows` under a header with the keys of the first."""
    rows = list(rows)
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def write_bill(path: Path, content: Record | Iterable[Record], exported_on: float = 40) -> Path:
    """Write a page, or rows as CSV. The file's modification time is the day `exported_on`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(json.dumps(content, indent=2).encode() if isinstance(content, dict) else encode_csv(content))
    os.utime(path, (get_day_start(exported_on).timestamp(),) * 2)
    return path
