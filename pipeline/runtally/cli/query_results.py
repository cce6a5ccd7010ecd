"""Print the result of a query in each output format."""

import shutil
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec
lazy import polars as pl

from runtally.cli.output import print_bytes, print_text
from runtally.text import escape_unprintable
lazy from runtally.report.renderers.machine_formats import render_csv
lazy from runtally.report.renderers.markdown import render_pipe_table

_JSON_ENCODER = msgspec.json.Encoder(decimal_format="number", enc_hook=str)


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]], format: str) -> None:
    # A query can return duplicate column names, but the keys of a JSON object must be unique.
    names = [name if name not in columns[:index] else f"{name}_{index}" for index, name in enumerate(columns)]
    numeric_flags = [any(type(row[index]) in (int, float, Decimal) for row in rows) for index in range(len(names))]
    if format == "json":
        print_bytes(_JSON_ENCODER.encode([dict(zip(names, row, strict=True)) for row in rows]) + b"\n")
    elif format == "csv":
        frame = pl.DataFrame(
            [[_format_value(value, None) for value in row] for row in rows],
            dict.fromkeys(names, pl.String),
            orient="row",
        )
        print_bytes(
            render_csv(frame, pl.nth([index for index, is_number in enumerate(numeric_flags) if not is_number]))
        )
    elif format == "markdown":
        print_text(
            render_pipe_table(names, ([_format_value(value, "NULL") for value in row] for row in rows), numeric_flags)
            + "\n"
        )
    else:
        print_text(
            _align_columns([names, *([_format_value(value, "NULL") for value in row] for row in rows)], numeric_flags)
        )


def _format_value(value: Any, null_text: str | None) -> Any:
    if isinstance(value, bool | list | dict):
        return _JSON_ENCODER.encode(value).decode()
    if isinstance(value, Decimal):  # `str` gives 0E-9 for zero.
        return f"{value:f}"
    return null_text if value is None else str(value)


def _align_columns(lines: list[list[str]], numeric_flags: Sequence[bool]) -> str:
    lines = [[escape_unprintable(text) for text in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    if sys.stdout.isatty() and sum(widths) + 2 * len(widths) > shutil.get_terminal_size().columns:
        indent = max(map(len, lines[0]))  # The table is wider than the terminal, so print one value per line.
        return "\n".join(
            "".join(f"{name:>{indent}}  {text}\n" for name, text in zip(lines[0], line, strict=True))
            for line in lines[1:]
        )
    lines.insert(1, ["─" * width for width in widths])
    return "".join(
        "  ".join(
            text.rjust(width) if is_number else text.ljust(width)
            for text, width, is_number in zip(line, widths, numeric_flags, strict=True)
        ).rstrip()
        + "\n"
        for line in lines
    )
