"""The data that a report's page embeds: JSON, compressed with gzip and encoded as Base64."""

import base64
import gzip
import re
import zlib
from collections.abc import Callable

_DATA_ELEMENT = re.compile(r'(?<=<script type="application/gzip" id="data">)[^<]*')
_COMPRESSION_LEVEL = 4  # Level 6 saves 6% of the size, and takes three times as long.


def compress_page_data(json_text: bytes) -> str:
    return base64.b64encode(gzip.compress(json_text, compresslevel=_COMPRESSION_LEVEL, mtime=0)).decode()


def expand_page_data(page: str) -> str:
    """Return `page` with its data as plain JSON, so that it can be searched. Raise ValueError if that is damaged."""
    return _DATA_ELEMENT.sub(lambda match: _decompress_data(match[0]), page)


def edit_page_data(page: str, edit: Callable[[str], str]) -> str:
    """Return `page` with `edit` applied to the JSON of its data. Damaged data cannot be edited, and is removed."""

    def edit_match(match: re.Match[str]) -> str:
        try:
            return compress_page_data(edit(_decompress_data(match[0])).encode())
        except ValueError:
            return ""

    return _DATA_ELEMENT.sub(edit_match, page)


def _decompress_data(data: str) -> str:
    try:
        return gzip.decompress(base64.b64decode(data)).decode()
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"the page's data cannot be decompressed: {error}") from error
