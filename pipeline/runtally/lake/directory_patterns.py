"""Match the config's `exclude` patterns with working directories, and with the names that agents derive from those."""

import glob
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property

from runtally.lake.working_directories import list_enclosing_directories, list_pattern_spellings
from runtally.name_guards import hash_text

# The name under which Claude Code or pi keeps a directory's logs, such as `-home-ada-shop` or `C--Work`.
_SLUG = re.compile(r"(?:\A|[/\\])((?:-|[a-z]--)[^/\\]*)")
_SLUG_TOKEN = re.compile(r"(\*)|(\?|\[[^]]+\])|([a-z0-9])|[^a-z0-9*?[]+|\[")


class DirectoryPatterns:
    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = list(patterns)
        spellings = (spelling for pattern in self._patterns for spelling in list_pattern_spellings(pattern))
        self._spellings = set(map(_fold_path, spellings))

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def has_directory(self, directory: str) -> bool:
        """Return whether `directory` is in or under one that a pattern matches."""
        paths = map(_fold_path, list_enclosing_directories(directory)) if self else ()
        return any(_matches_path(path, pattern) for path in paths for pattern in self._spellings)

    def has_slug_in(self, path: str) -> bool:
        """Return whether a component of `path` can be the slug of a matching directory. Other ones can share it."""
        slugs = (re.sub("[^a-z0-9]", "-", slug).rstrip("-") for slug in _SLUG.findall(path.lower()))
        return bool(self) and any(map(self._slug_regex.fullmatch, slugs))

    def has_digest(self, digest: str) -> bool:
        """Return whether `digest` is that of a pattern, or of a directory that it matches, from home if relative."""
        return digest in self._digests

    @cached_property
    def _slug_regex(self) -> re.Pattern[str]:
        def translate_token(token: re.Match[str]) -> str:
            return ".*" if token[1] else "." if token[2] else token[3] or "-+"

        bodies = (_SLUG_TOKEN.sub(translate_token, spelling.strip("/")) for spelling in self._spellings)
        return re.compile(f"(?:.*-)?(?:{'|'.join(bodies)})(?:-.*)?")

    @cached_property
    def _digests(self) -> set[str]:
        patterns = (os.path.join(os.path.expanduser("~"), os.path.expanduser(pattern)) for pattern in self._patterns)
        paths = (path for pattern in patterns for path in (pattern, *glob.glob(pattern, include_hidden=True)))
        return {hash_text(resolve(path)) for path in paths for resolve in (os.path.normpath, os.path.realpath)}


def _fold_path(path: str) -> str:
    return path.lower().replace("\\", "/")


def _matches_path(path: str, pattern: str) -> bool:
    """The same as the macro `matches_directory`, which needs a database."""
    suffix = pattern.strip("/")
    path_suffix = "/".join(path.strip("/").split("/")[-len(suffix.split("/")) :])
    return path_suffix == suffix or fnmatchcase(path_suffix, suffix) or fnmatchcase(path, pattern)
