"""Escape untrusted text so that Markdown or a chat service renders it literally."""

import re

from runtally.text import escape_unprintable

# An underscore inside a word is not Markdown syntax and is common in identifiers, so it is left unescaped.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_+(?=\w)|(?<=\w)_+(?!\w)|(?<=\w):(?=//)|(?<=www)\.")
# The first character of a mention or tag, the joint of a Markdown link, the colon of a URL, and a host name's dots.
_CHAT_SYNTAX = re.compile(
    r"[@<](?=\S)|\](?=[(\[])|:(?=//)|(?<=www)\.|(?<=[^\W_])\.(?=[a-z]+/|(?:[a-z]{2}|app|com|dev|info|net|org|xyz)\b)",
    re.IGNORECASE,
)


def escape_chat_syntax(text: str) -> str:
    """Break mentions, tags and links with a zero-width space. No escape character is common to the chat services."""
    return _CHAT_SYNTAX.sub("\\g<0>\N{ZERO WIDTH SPACE}", escape_unprintable(text))


def escape_markdown(text: str) -> str:
    text = escape_unprintable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return escape_markdown_syntax(text)


def escape_markdown_syntax(text: str) -> str:
    """Escape Markdown's own syntax, for a renderer that takes neither HTML nor its entities."""
    return _MARKDOWN_SYNTAX.sub(lambda match: "".join("\\" + character for character in match[0]), text)
