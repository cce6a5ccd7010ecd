"""Remove credentials from a name. `model@20250219`, `git@host:a/b` and an email address have none."""

import re

# What follows `@` is a host if it is a domain name or an IP address, or has a port or a path.
_HOST = r"(?:(?:[\w-]+\.)+[A-Za-z]{2,}\b|localhost\b|\d+(?:\.\d+){3}|\[[\w:.]+\]|(?!sha\d)\d*[A-Za-z][\w.-]*[/:])"
# In an identifier, so is a single word, unless it is a version's tag or names where a plugin comes from.
_BARE_HOST = r"(?!(?:latest|default|main|low|medium|high)\b|[\w-]*(?:marketplace|plugin))[A-Za-z-]+(?![\w.])"
_ACCESS_TOKEN = r"""
    (?: (?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|sk-(?=[\w-]{16})) [\w.-]+
      | (?=[\w.-]{20,255}:?@) (?=[\w.-]*\d) (?=[\w.-]*?[A-Za-z0-9]{20}) [\w.-]+ )"""


def _compile_pattern(host: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?<=://) (?: [^\s"/?\#]* | [^\s"/:]*:(?!\d*/)[^\s"]* ) @             # The user part of a URL.
          | \A (?!mailto:) [^\s"/:]* : (?![/\\@]) [^\s"]+ @(?={_HOST})            # user:password@host
          | (?<![^\s"/=(,]) (?!mailto:) [^\s"/:=(,]* : (?![\\@]) [^\s"/]+ @(?={host})  # The same, within a name.
          | (?<![\w.-]) {_ACCESS_TOKEN} :?@(?={host})                             # token@host
          | \? [\w%.-]+ = [^\s"]*                                                 # A query string.
          | (?i: password | passwd | secret | token | (?:api|access)[_-]?key ) = [^\s"]+""",
        re.VERBOSE,
    )


_IN_TEXT, _IN_IDENTIFIER = _compile_pattern(_HOST), _compile_pattern(f"{_HOST}|{_BARE_HOST}")


def strip_credentials(text: str, is_identifier: bool = False) -> str:
    """Return `text` without passwords and tokens before a host, query strings, and `token=...` and the like."""
    pattern = _IN_IDENTIFIER if is_identifier else _IN_TEXT
    while ("@" in text or "=" in text) and (stripped := pattern.sub("", text)) != text:
        text = stripped
    return text
