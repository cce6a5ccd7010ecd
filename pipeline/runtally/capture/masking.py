"""Mask the credentials of a destination: the parameters of an rclone connection string, and a URL's user and query."""

import json
import re

_MASK = "***"
# Every other parameter is masked, since each of rclone's backends has its own names for its secrets.
_PUBLIC_PARAMETERS = ("env_auth", "host", "port", "provider", "region", "scope", "type", "vendor")
# A value that lacks the quotes that it needs extends to the next parameter or to the path.
_PARAMETER_VALUE = rf"""
    ,\s*(?!(?:{"|".join(_PUBLIC_PARAMETERS)})=)[\w-]+\s*=
    (?: '(?P<single>(?:[^']|'')*)'(?=[,:]) | "(?P<double>(?:[^"]|"")*)"(?=[,:])
      | (?P<bare>.*?)(?=,\s*[\w-]+=|:[^:"'}}@]*\Z|\Z) )
"""
_DESTINATION_SECRET = re.compile(
    rf"""{_PARAMETER_VALUE}
    | \w\w:/+(?P<user>.*)@
    | \A[\w.+-]{{2,}}:(?P<password>[^/]*)@(?=[\w.-]+:)
    | \?(?P<query>[\w-]+=.*)
    """,
    re.VERBOSE | re.DOTALL,
)
_URL_SECRET = re.compile(r"://(?P<user>[^\s\"]*)@|(?<=\S)\?(?P<query>[\w-]+=[^\s\"]*)")
_TOKEN = re.compile(r"[\w.+%~-]{6,}")
_MIN_SECRET_LENGTH = 4  # A shorter value would match unrelated text.


def mask_destination(destination: str) -> str:
    return _DESTINATION_SECRET.sub(_mask_match, destination)


def mask_credentials(text: str, destination: str) -> str:
    """Mask in the error message `text` the credentials of `destination`, whole or in parts, and those of any URL."""
    values = [match[match.lastindex or 0] for match in _DESTINATION_SECRET.finditer(destination)]
    secrets = {form for value in values for form in (*_list_spellings(value), *_TOKEN.findall(value))}
    for spelling in _list_spellings(destination):
        text = text.replace(spelling, mask_destination(destination))
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _MIN_SECRET_LENGTH:
            text = text.replace(secret, _MASK)
    return _URL_SECRET.sub(_mask_match, text)


def _list_spellings(value: str) -> list[str]:
    """Return `value` as it is, and as rclone prints it between double quotes."""
    return [value, json.dumps(value, ensure_ascii=False)[1:-1]]


def _mask_match(match: re.Match[str]) -> str:
    """Return the matched text with the mask in place of the one group that matched."""
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + _MASK + match.string[end : match.end()]
