"""The spellings of a working directory, by which a directory that the user names is matched with one in a log."""

import ntpath
import os
import posixpath
import re
import unicodedata
from contextlib import suppress
from pathlib import PurePosixPath, PureWindowsPath

from runtally.credentials import strip_credentials
from runtally.name_guards import hash_text
from runtally.text import format_path

DIRECTORY_OF_EXPORT = re.compile(r"(.+)[/\\]\.ad-sdlc[/\\]")  # As in `int_export_reads`.
# Gemini CLI can name the directory of a project's chats by the SHA-256 of its path, of which `hash_text` is a prefix.
_DIGEST_OF_CHAT = re.compile(r"[/\\]([0-9a-f]{24})[0-9a-f]{40}[/\\]chats[/\\]")
_WINDOWS_PATH = re.compile(r"[A-Za-z]:(?:[/\\]|\Z)|\\\\")
_WINDOWS_PREFIXES = ((r"\A\\\\\?\\UNC", r"\\"), (r"\A\\\\\?\\", ""), (r"\A/(?:mnt|cygdrive)/([a-z])(?:/|\Z)", r"\1:/"))
# The components that name a worktree, as in the macro `get_project`.
_WORKTREE_PART = re.compile(
    r"""[/\\] (?: \.(?:claude|gemini)[/\\]worktrees | \.worktrees ) [/\\][^/\\]+
      | ( (?:\.codex[^/\\]*|codex.home)[/\\]worktrees ) [/\\][^/\\]+
      | ( [/\\]worktrees ) [/\\][0-9a-f]{4}(?=[/\\])""",
    re.VERBOSE,
)


def list_path_spellings(path: str) -> list[str]:
    """Return the absolute `path` with and without symbolic links resolved. It need not exist."""
    return [format_path(resolve(os.path.expanduser(path))) for resolve in (os.path.abspath, os.path.realpath)]


def list_named_spellings(directory: str) -> set[str]:
    """Return the spellings of a `directory` that the user named, which may be on a Windows machine."""
    is_foreign = os.name != "nt" and _WINDOWS_PATH.match(directory)
    spellings = [directory] if is_foreign else list_path_spellings(directory)
    if directory.startswith("/"):  # On Windows, this is a directory of another machine.
        spellings.append(format_path(directory))
    return {*spellings, *map(_normalize_directory, spellings)}


def list_pattern_spellings(pattern: str) -> set[str]:
    """Return the spellings of a directory `pattern`. A relative one matches last components, so it is not resolved."""
    return list_named_spellings(pattern) if pattern.startswith(("/", "~")) else {_normalize_directory(pattern)}


def list_enclosing_directories(directory: str) -> set[str]:
    """Return every normalized directory that a logged working `directory` is in or under.

    These are its ancestors as logged, with symbolic links resolved, and without the part that names a worktree.
    """
    spellings = {directory}
    if os.path.isabs(directory) and not directory.startswith(("\\\\", "//")):  # A UNC path would access the network.
        with suppress(OSError, ValueError):
            spellings.add(format_path(os.path.realpath(directory)))
    spellings |= {_WORKTREE_PART.sub(r"\1\2", spelling) for spelling in spellings}
    paths = [
        (PureWindowsPath if _WINDOWS_PATH.match(spelling) else PurePosixPath)(spelling)
        for spelling in map(_normalize_directory, spellings)
    ]
    return {str(ancestor) for path in paths for ancestor in (path, *path.parents)}


def hash_directory(directory: str) -> str:
    """Return the digest by which a tombstone matches exactly the logged `directory` and its subdirectories."""
    return hash_text(_normalize_directory(directory))


def find_directory_digest(log_path: str) -> str | None:
    """Return the `hash_text` of the working directory, if `log_path` contains it."""
    match = _DIGEST_OF_CHAT.search(log_path)
    return match[1] if match else None


def hash_directory_slug(directory: str) -> str:
    """Hash the name under which Claude Code keeps the logs of `directory`. Different directories can share it."""
    return hash_text(f"slug {re.sub('[^a-z0-9]', '-', directory.lower())}")


def _normalize_directory(directory: str) -> str:
    """Give equivalent paths one spelling. That of a Windows path has backslashes and lower case."""
    directory = unicodedata.normalize("NFC", strip_credentials(directory))  # As the lake stores it.
    for pattern, replacement in _WINDOWS_PREFIXES:
        directory = re.sub(pattern, replacement, directory)
    if _WINDOWS_PATH.match(directory):
        return ntpath.normpath(f"{directory}\\").lower()
    return posixpath.normpath(directory)
