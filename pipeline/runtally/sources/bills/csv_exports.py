"""Extract rows from the Console's cost and token CSVs, and from OpenAI's cost CSV. Columns are read by name."""

import calendar
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache

import msgspec

from runtally.parsing.csv_rows import CsvHeader, CsvRow, read_rows
from runtally.parsing.limits import UnsupportedInputError
from runtally.parsing.repair import RepairResult
from runtally.parsing.spreadsheet_values import parse_dates, parse_numbers
from runtally.sources.bills import lines
from runtally.sources.bills.lines import BILL_LINES, TOKEN_CHARGE, BillLine, InvalidValueError
from runtally.sources.bills.unsupported import describe_unsupported_csv
from runtally.sources.contract import CsvLayout, Format, Read

type _Cells = dict[str, str]

_TOKEN_COLUMNS = {
    "usage_input_tokens_no_cache": "input_tokens",
    "usage_output_tokens": "output_tokens",
    "usage_input_tokens_cache_write_5m": "cache_write_5m_tokens",
    "usage_input_tokens_cache_write_1h": "cache_write_1h_tokens",
    "usage_input_tokens_cache_read": "cache_read_tokens",
}
_COUNT_COLUMNS = (*_TOKEN_COLUMNS, "web_search_count")
_DECIMAL_COLUMNS = ("cost_usd", "list_price_usd", "amount_value", "list_amount_value", "quantity")
_ITEM_COLUMNS = ("model", "model_version", "token_type", "line_item", "amount_currency")  # Blank in a row of totals.
_SECONDS_PER_DAY = 24 * 3600
_NAME_DATE = re.compile(r"(20\d\d)[_-](\d\d)(?:[_-](\d\d))?(?!\d)")


@dataclass
class _Values:
    """The valid dates and numbers of one file, by their text."""

    dates: dict[str, date]
    decimals: dict[str, Decimal]
    counts: dict[str, Decimal]

    def get_nano_usd(self, cells: _Cells, column: str, currency: str | None = None) -> int:
        return lines.convert_to_nano_usd(self.decimals.get(cells.get(column, "")), column, currency)

    def get_optional_nano_usd(self, cells: _Cells, column: str) -> int | None:
        return self.get_nano_usd(cells, column) if cells.get(column, "").strip("-") else None

    def get_day(self, cells: _Cells) -> datetime:
        day = _parse_epoch_day(cells.get("start_time", "")) or self.dates.get(_get_date_text(cells))
        return lines.convert_day(day, "start_time" if "start_time" in cells else "usage_date_utc")


def _convert_file(content: bytes, header: CsvHeader, file_name: str) -> Iterator[BillLine | str]:
    """Yield one record for each line of `content`. That of an invalid line is its reason."""
    values, line_count = _parse_values(content, header, file_name), 0
    for row in read_rows(content, header, _is_header):
        yield from [BillLine()] * (row.line_number - line_count - 1)
        line_count = row.line_number
        try:
            yield row.error or _convert_row(row, values)
        except InvalidValueError as error:
            yield str(error)
    if not line_count:
        yield BillLine()


def _parse_values(content: bytes, header: CsvHeader, file_name: str) -> _Values:
    """Read the whole file once, since any row can decide how the dates and numbers of the others are written."""
    dates: dict[str, int] = {}
    decimals: dict[str, int] = {}
    counts: dict[str, int] = {}
    _select_converter(header.columns)
    for row in read_rows(content, header, _is_header):
        _select_converter(row.columns)
        dates.setdefault(_get_date_text(row.cells), row.line_number)
        for texts, columns in ((decimals, _DECIMAL_COLUMNS), (counts, _COUNT_COLUMNS)):
            for column in columns:
                if text := row.cells.get(column):
                    texts.setdefault(text, row.line_number)
    return _Values(
        parse_dates(dates, _parse_name_range(file_name)),
        parse_numbers(decimals, header.delimiter, is_count=False),
        parse_numbers(counts, header.delimiter, is_count=True),
    )


def _convert_row(row: CsvRow, values: _Values) -> BillLine:
    cells = row.cells
    has_date = any(map(str.isdigit, cells.get("start_time") or _get_date_text(cells)))
    if not (has_date or any(cells.get(column) for column in _ITEM_COLUMNS)):
        return BillLine()
    line = BillLine(values.get_day(cells), export_index=row.header_number)
    _select_converter(row.columns)(line, cells, values)
    return line


def _add_console_fields(line: BillLine, cells: _Cells) -> None:
    line.provider, line.workspace = "anthropic", lines.normalize_text(cells.get("workspace"))
    line.workspace_id = lines.normalize_text(cells.get("workspace_id"))
    line.key_name_hash, line.key_id_hash = lines.hash_key(cells.get("api_key")), lines.hash_key(cells.get("api_key_id"))
    line.is_claude_code_key = lines.is_claude_code_key(cells.get("api_key"))
    line.model = lines.convert_to_identifier(cells.get("model_version") or cells.get("model"))


def _add_console_cost(line: BillLine, cells: _Cells, values: _Values) -> None:
    _add_console_fields(line, cells)
    line.source, line.charge = "console_cost_csv", lines.parse_charge(cells.get("cost_type"))
    line.billed_nano_usd = values.get_nano_usd(cells, "cost_usd")
    line.list_nano_usd = values.get_optional_nano_usd(cells, "list_price_usd")


def _add_console_tokens(line: BillLine, cells: _Cells, values: _Values) -> None:
    _add_console_fields(line, cells)
    line.source, line.charge = "console_token_csv", TOKEN_CHARGE
    counts = {
        column: lines.convert_count(values.counts.get(cells[column]), column)
        for column in _COUNT_COLUMNS
        if cells.get(column, "--") != "--"
    }
    line.web_searches = counts.pop("web_search_count", None)
    line.total_tokens = sum(counts.values())
    for column, count in counts.items():
        setattr(line, _TOKEN_COLUMNS[column], count)
    tiers = (lines.convert_to_identifier(cells.get(column)) for column in ("speed", "usage_type"))
    line.speed = next((tier for tier in tiers if tier not in (None, "standard", "message")), None)
    line.is_long_context = bool(re.match(r">|200k.*1m", cells.get("context_window", "").lower()))
    line.inference_geo = lines.convert_to_identifier(cells.get("inference_geo"))


def _add_openai_cost(line: BillLine, cells: _Cells, values: _Values) -> None:
    line.provider, line.source = "openai", "openai_cost_csv"
    if not (cells.get("amount_value") or cells.get("line_item")):  # A day without charges.
        return
    line.billed_nano_usd = values.get_nano_usd(cells, "amount_value", cells.get("amount_currency"))
    line.list_nano_usd = values.get_optional_nano_usd(cells, "list_amount_value")
    line.model, line.charge = lines.parse_line_item(cells.get("line_item"), cells.get("model"))
    if cells.get("quantity") and cells.get("quantity_unit") == "tokens":
        line.total_tokens = lines.convert_count(values.decimals.get(cells["quantity"]), "quantity")
    line.organization, line.workspace, line.workspace_id = (
        lines.normalize_text(cells.get(column)) for column in ("organization_id", "project_name", "project_id")
    )
    line.key_id_hash = lines.hash_key(cells.get("api_key_id"))


def _is_header(columns: Sequence[str]) -> object:
    return "usage_date_utc" in columns or _is_openai_header(columns) or describe_unsupported_csv(columns)


def _is_openai_header(columns: Sequence[str]) -> bool:
    return {"start_time", "amount_value", "amount_currency"} <= set(columns)


@lru_cache(16)
def _select_converter(columns: tuple[str, ...]) -> Callable[[BillLine, _Cells, _Values], None]:
    """Raise UnsupportedInputError if `columns` are not those of a supported export."""
    if _is_openai_header(columns):
        return _add_openai_cost
    if reason := describe_unsupported_csv(columns):
        raise UnsupportedInputError(reason)
    if "cost_usd" in columns:
        return _add_console_cost
    if {"usage_input_tokens_no_cache", "usage_output_tokens"} <= set(columns):
        return _add_console_tokens
    raise UnsupportedInputError(
        "a Console export needs the column cost_usd, or usage_input_tokens_no_cache and usage_output_tokens"
    )


def _get_date_text(cells: _Cells) -> str:
    """Return the cell with the row's date. OpenAI's ISO time is needed only if a spreadsheet rounded its epoch time."""
    if "start_time" in cells:
        return "" if _parse_epoch_day(cells["start_time"]) else cells.get("start_time_iso", "")
    return cells.get("usage_date_utc", "")


@lru_cache(4096)
def _parse_epoch_day(text: str) -> date | None:
    """Return the UTC day of `text` in epoch seconds, or None unless it has all ten digits, unlike `1.76E+09`."""
    digits = re.fullmatch(r"(\d{10})0{0,2}", re.sub(r"[\s.,']", "", text))
    return digits and date(1970, 1, 1) + timedelta(int(digits[1]) // _SECONDS_PER_DAY)


def _parse_name_range(file_name: str) -> tuple[date, date] | None:
    """Return the days in a name such as `cost_2026_02_01_to_2026_02_07.csv` or `tokens_2026_02.csv`."""
    days = []
    for year, month, day in (map(int, match.groups("0")) for match in _NAME_DATE.finditer(file_name)):
        with suppress(ValueError):
            days += [date(year, month, day or bound) for bound in (1, calendar.monthrange(year, month)[1])]
    return (min(days), max(days)) if days else None


def extract_rows(read: Read, records: Sequence[BillLine], positions: Sequence[int]) -> int:
    data_lines = [(position, line) for position, line in zip(positions, records, strict=True) if line.day]
    for position, line in data_lines:
        lines.append_line(read, position, line)
    return len(data_lines)


FORMAT = Format(
    kind="bill_csv",
    version=1,
    tables=[BILL_LINES],
    matches_record=lambda *_: False,
    csv_layout=CsvLayout(_is_header, lambda *arguments: map(msgspec.json.encode, _convert_file(*arguments))),
    decoder=msgspec.json.Decoder(BillLine),
    extract_rows=extract_rows,
    repair_line=lambda line, _: RepairResult(error=msgspec.json.decode(line, type=str), unrecovered_text=""),
    is_document=True,
)
