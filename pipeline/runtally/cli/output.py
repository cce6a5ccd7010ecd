"""Standard output carries a command's result. Log messages and progress go to standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

lazy import msgspec
lazy from rich.console import Console
lazy from rich.progress import Progress

from runtally.errors import UserError
from runtally.text import escape_unprintable
lazy from runtally.report.model import Document
lazy from runtally.report.renderers import markdown, terminal

_ASCII_SIGNS = str.maketrans({"≥": ">=", "→": "->", "·": "|", "×": "x", "─": "-", "…": "...", "“": '"', "”": '"'})


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(f"runtally: {escape_unprintable(record.getMessage())}", file=sys.stderr)


_HANDLER = _StderrHandler()


@contextmanager
def log_to_stderr() -> Iterator[None]:
    logger = logging.getLogger("runtally")
    logger.setLevel(logging.INFO)
    logger.addHandler(_HANDLER)
    try:
        yield
    finally:
        logger.removeHandler(_HANDLER)


def print_notes(error: Exception) -> None:
    """Write the notes of a UserError to standard error. Those of another error could quote a log's content."""
    for note in getattr(error, "__notes__", ()) if isinstance(error, UserError) else ():
        print(escape_unprintable(note), file=sys.stderr)


def print_text(text: str) -> None:
    """Write `text` to standard output, with ASCII signs if its encoding is not Unicode."""
    if "utf" not in sys.stdout.encoding.lower():
        text = text.translate(_ASCII_SIGNS).encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding)
    sys.stdout.write(text)


def print_lines(*lines: str) -> None:
    print_text("".join(escape_unprintable(line) + "\n" for line in lines))


def print_bytes(content: bytes) -> None:
    sys.stdout.buffer.write(content)


def print_json(value: object) -> None:
    print_bytes(msgspec.json.encode(value) + b"\n")


def print_document(document: Document, format: str) -> None:
    print_text(markdown.render_document(document) if format == "markdown" else terminal.render_document(document))


@contextmanager
def show_progress() -> Iterator[Callable[[float], None]]:
    """Provide a callback that draws a bar if standard error is a terminal, from its first call until it is given 1."""
    bars: list[Progress] = []

    def update_bar(fraction: float) -> None:
        if not bars:  # Drawing starts a thread, so it has to wait until the workers have been forked.
            bars.append(stack.enter_context(Progress(console=Console(stderr=True), transient=True)))
            bars[0].add_task("Reading", total=1)
        bars[0].update(bars[0].task_ids[0], completed=fraction)
        if fraction >= 1:
            stack.close()

    with ExitStack() as stack:
        yield update_bar if sys.stderr.isatty() else lambda _: None
