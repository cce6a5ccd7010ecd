"""Find the header of a CSV file, and read its rows by column name, whichever delimiter a spreadsheet saved it with."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from runtally.parsing.limits import UnsupportedInputError

type HeaderTest = Callable[[Sequence[str]], object]  # Takes normalised column names.

_DELIMITERS = ",;\t|"
_MAX_PREAMBLE_LINES = 20
# Only a file with one of these extensions may have lines above its header, because prose can quote a table.
_CSV_EXTENSION = re.compile(r"\.[ct]sv\b", re.IGNORECASE)


class CsvHeader(NamedTuple):
    line_index: int
    delimiter: str
    columns: tuple[str, ...]


class CsvRow(NamedTuple):
    line_number: int
    header_number: int  # Concatenated files have several headers.
    columns: tuple[str, ...]
    cells: dict[str, str]
    error: str | None


def find_header(head: bytes, file_name: str, is_header: HeaderTest) -> CsvHeader | None:
    """Return the first line of `head`, the start of a file, whose cells pass `is_header` under some delimiter."""
    line_limit = _MAX_PREAMBLE_LINES + 1 if _CSV_EXTENSION.search(file_name) else 1
    for line_index, line in enumerate(islice(_open_text(head), line_limit)):
        for delimiter in filter(line.__contains__, _DELIMITERS):
            if is_header(columns := _normalize_columns(next(csv.reader([line], delimiter=delimiter)))):
                return CsvHeader(line_index, delimiter, columns)
    return None


def read_rows(content: bytes, header: CsvHeader, is_header: HeaderTest) -> Iterator[CsvRow]:
    """Yield the rows below `header`, with stripped cells. A further header applies to the rows below it."""
    lines = islice(_open_text(content), header.line_index + 1, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    columns, header_number, line_number = header.columns, 0, header.line_index + 2
    has_final_newline = content.endswith((b"\n", b"\r"))
    try:
        for cells in reader:
            error = None
            # A header has no cell that starts with a digit. Most rows start with a date.
            if cells and not cells[0][:1].isdigit() and is_header(names := _normalize_columns(cells)):
                columns, header_number, cells = names, header_number + 1, []
            elif len(cells) > len(columns) and "".join(cells[len(columns) :]).strip():
                error = f"the row has {len(cells)} cells, and its header has {len(columns)}"
            elif 1 < len(cells) < len(columns) and not has_final_newline:
                error = f"the row ends after {len(cells)} of {len(columns)} cells; the file may be truncated"
            yield CsvRow(line_number, header_number, columns, dict(zip(columns, map(str.strip, cells))), error)  # noqa: B905
            line_number = header.line_index + 2 + reader.line_num
    except csv.Error as error:
        raise UnsupportedInputError(f"line {line_number} is not valid CSV: {error}") from None


def _open_text(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace", newline="")


def _normalize_columns(cells: Sequence[str]) -> tuple[str, ...]:
    """Return each name in snake case, so that `Cost (USD)` is `cost_usd`."""
    return tuple("_".join(re.findall(r"[a-z0-9]+", cell.lower())) for cell in cells)
