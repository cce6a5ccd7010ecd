"""Open a page in the user's browser."""

import logging
import os
import sys
import webbrowser
from pathlib import Path

logger = logging.getLogger(__name__)

_STDOUT, _STDERR = 1, 2


def open_page(page: Path) -> None:
    """Open `page`, or log a warning. The browser inherits standard error as its standard output."""
    sys.stdout.flush()
    saved_stdout = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        is_opened = webbrowser.open(page.resolve().as_uri())
    finally:
        os.dup2(saved_stdout, _STDOUT)
        os.close(saved_stdout)
    if not is_opened:
        logger.warning("no browser could be started; open %s yourself, or set BROWSER", page)
