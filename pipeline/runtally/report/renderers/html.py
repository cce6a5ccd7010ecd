"""A report as one self-contained page. The markup can be read alone; the script adds filters, sorting and charts."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import msgspec
from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from runtally.formatting import format_figure, format_value
from runtally.metrics.kpi_table import Figure
from runtally.report.model import Cell, Label, RangeCurve, Report, SessionLink, Table, TextCell
from runtally.report.renderers import cells
from runtally.store.alarm_log import SHORT_ID_LENGTH
from runtally.store.page_data import compress_page_data
from runtally.text import escape_unprintable

_ASSET_DIRECTORY = Path(__file__).parent / "page"
# In `page/script/`. They are joined into one module, in this order.
_SCRIPTS = """
    data format elements address csv table chart filters rollup spend_chart explorer views session_view main
""".split()
_MAX_TEXT_LENGTH = 1000  # Names come from the input. One very long name must not make the page too large to email.
_MAX_STATIC_FINDINGS = 30  # The evidence of later findings is in the compressed data.


class _PageData:
    """Collects, while the template is rendered, what the script needs beyond `Report.page_data`."""

    def __init__(self, report: Report) -> None:
        self._report, self.commands = report, report.page_data["commands"]
        self._tables: dict[str, dict[str, Any]] = {}
        self._session_indexes = {id: index for index, id in enumerate(report.page_data["session_ids"])}
        self._key_counts: Counter[str] = Counter()
        self._views: dict[str, str] = {}
        self._static_targets = {
            *(("finding", finding.finding_id) for finding in report.findings[:_MAX_STATIC_FINDINGS]),
            *(("session", detail.session_id) for detail in report.session_details),
        }

    def has_static_target(self, link: Mapping[str, str]) -> bool:
        return not self._static_targets.isdisjoint(link.items())

    def add_table(self, owner: str, table: Table) -> str:
        """Return the key that names `table` in the data and in the page's address."""
        key = re.sub(r"[^a-z0-9]+", "-", f"{owner} {table.title}".lower()).strip("-")
        self._key_counts[key] += 1
        key += f"-{self._key_counts[key]}" * (self._key_counts[key] > 1)
        self._tables[key] = vars(table) | {"rows": [list(map(self._encode_cell, row)) for row in table.rows]}
        return key

    def _encode_cell(self, cell: Cell) -> Cell | int:
        """An id does not compress, so a link is its index in `session_ids` where it has one."""
        return self._session_indexes.get(cell.session_id, cell) if type(cell) is SessionLink else cell

    def add_view(self, id: str, markup: str) -> str:
        self._views[id] = str(markup)
        return ""

    def encode(self) -> str:
        run_selections = {id: evidence.runs for id, evidence in self._report.evidence.items() if evidence.runs}
        data = {**self._report.page_data, "tables": self._tables, "views": self._views, "evidence": run_selections}
        return compress_page_data(msgspec.json.encode(data))


def render_page(report: Report, cache_directory: Path) -> str:
    environment = Environment(
        loader=FileSystemLoader(_ASSET_DIRECTORY),
        bytecode_cache=FileSystemBytecodeCache(str(cache_directory)),
        autoescape=True,
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: _truncate_text(value) if type(value) is str else value,
    )
    environment.filters |= {
        "format_figure": format_figure,
        "format_value": format_value,
        "describe_missing": cells.describe_missing,
        "describe_sample": cells.describe_sample,
        "shorten_id": cells.shorten_id,
        "shorten_finding_id": lambda id: id[:SHORT_ID_LENGTH],
        "format_fragment": lambda link: Markup.escape("#" + urlencode(link, quote_via=quote)),
        "order_rows": _order_rows,
        "scale_curve": _scale_curve,
    }
    environment.tests |= {  # Templates use these as `cell is figure`.
        "figure": lambda cell: isinstance(cell, Figure),
        "session_link": lambda cell: isinstance(cell, SessionLink),
        "text_cell": lambda cell: isinstance(cell, TextCell),
        "label": lambda cell: isinstance(cell, Label),
        "range_curve": lambda chart: isinstance(chart, RangeCurve),
    }
    environment.globals |= {"page_data": _PageData(report)}
    script = "".join(_read_asset(f"script/{name}.js") for name in _SCRIPTS)
    return environment.get_template("page.html").render(
        report=report,
        legend=cells.LEGEND,
        style=Markup(_read_asset("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _order_rows(table: Table) -> Table:
    """On the page, the rows that are marked as bad come first, and the latest period before earlier ones."""
    rows = table.rows[::-1] if table.is_chronological else table.rows
    ordered_rows = sorted(rows, key=lambda row: not any(type(cell) is Label and cell.tone == "bad" for cell in row))
    return replace(table, rows=tuple(ordered_rows), is_chronological=False)


def _scale_curve(table: Table) -> dict[str, Any]:
    """Return the points of a `RangeCurve`, and the line of 0, in percent of a box whose origin is its top left."""
    values = [[cell.value or 0 for cell in row[:4] if isinstance(cell, Figure)] for row in table.rows]
    xs, ys = [x for x, *_ in values], [0, *(y for _, *estimates in values for y in estimates)]

    def scale_y(y: float) -> float:
        return round(100 * (max(ys) - y) / (max(ys) - min(ys) or 1), 1)

    points = [(round(100 * (x - min(xs)) / (max(xs) - min(xs) or 1), 1), *map(scale_y, rest)) for x, *rest in values]
    return {"points": points, "zero": scale_y(0)}


def _truncate_text(text: str) -> str:
    return escape_unprintable(text if len(text) <= _MAX_TEXT_LENGTH else text[:_MAX_TEXT_LENGTH] + "…")


def _read_asset(name: str) -> str:
    return (_ASSET_DIRECTORY / name).read_text(encoding="utf-8")
