"""Format table cells as text, identically for all renderers."""

from runtally.formatting import format_figure
from runtally.metrics.kpi_table import Figure
from runtally.report.model import Cell, Label, SessionLink, TextCell

LEGEND = "≥ means at least: some usage is known to be missing from that figure. n/a means unknown, not zero."
# Where the rows are that a table leaves out.
PAGE_HINT, SESSION_HINT = "the page has all", "--format json has all"
_SHORT_ID_LENGTH = 13


def format_cell(cell: Cell) -> str:
    match cell:
        case Figure():
            return format_figure(cell)
        case SessionLink():
            return shorten_id(cell.session_id)
        case TextCell() | Label():
            return cell.text
    return cell


def shorten_id(session_id: str) -> str:
    return session_id[:_SHORT_ID_LENGTH] if len(session_id) > _SHORT_ID_LENGTH + 3 else session_id


def describe_missing(cell: Cell, suffix: str = "missing") -> str:
    """Return "N of M `suffix`" if `cell` is a known figure with missing values, else ""."""
    if isinstance(cell, Figure) and cell.value is not None and cell.missing:
        return f"{cell.missing:,} of {cell.sample:,} {suffix}"
    return ""


def describe_sample(cell: Cell) -> str:
    """Return the tooltip of a figure: its sample size and its counts of missing values and lower bounds."""
    if not (isinstance(cell, Figure) and cell.sample):
        return ""
    text = f"Sample {cell.sample:,}, missing {cell.missing:,}"
    return f"{text}, lower bounds {cell.partial:,}" if cell.partial else text


def format_cell_with_missing(cell: Cell) -> str:
    return format_cell(cell) + (f" ({missing})" if (missing := describe_missing(cell)) else "")
