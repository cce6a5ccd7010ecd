"""Validate names that a model or a tool can write. One that does not match its pattern may be private content.

Each guard returns the text that may be stored: the input or a replacement. Guards are idempotent.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from hashlib import sha256

from runtally.credentials import strip_credentials

GUARD_VERSION = 1  # Increment it when a guard rejects more: existing stores are then guarded again.
Guard = Callable[[str], str]
OTHER = "other"
# Text of at most PLAIN_LENGTH of these characters passes every guard, which gives most columns a fast path.
PLAIN_CHARACTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"
PLAIN_LENGTH = 64
_IDENTIFIER = "[A-Za-z0-9_.:-]{1,128}"


def _create_guard(pattern: str, replace: Guard = lambda _: OTHER, is_identifier: bool = True) -> Guard:
    """Return a guard that strips credentials from text matching `pattern`, and applies `replace` to any other text."""
    fullmatch = re.compile(f"{pattern}| *").fullmatch  # Blank text passes, because the SQL models treat it as absent.

    def guard_text(text: str) -> str:
        is_valid = fullmatch(text) and fullmatch(stripped := strip_credentials(text, is_identifier))
        return stripped if is_valid else replace(text)

    return guard_text


def hash_text(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:24]


guard_identifier = _create_guard(_IDENTIFIER, lambda text: f"hash-{hash_text(text)}")
# The id that the models give a request or an event without one: identifiers, counters and times, joined.
guard_composite_identifier = _create_guard(r"[A-Za-z0-9_.:+ -]{1,512}", guard_identifier)
guard_tool_name = _create_guard(_IDENTIFIER)
# The name of a skill, an agent type or a team, or a code.
guard_name = _create_guard(r"(?=.{1,128}\Z)[\w.:@-]+(?:/[\w.:@-]+)*")
guard_model = _create_guard(r"(?!.*//)[A-Za-z0-9_.:@\[\]-][A-Za-z0-9_.:@/\[\]-]{0,255}|<synthetic>")
guard_version = _create_guard(r"[A-Za-z0-9_.+-]{1,64}")
guard_branch = _create_guard(r"[^\x00-\x20\x7f~^:?*\[\\]{1,255}")  # The characters that git allows.
guard_directory = _create_guard(r"[^\n\r]{1,4096}", is_identifier=False)
guard_remote = _create_guard(r"[\w .+-]{1,255}(?:/[\w .+-]{1,255})?")  # `owner/name`, which excludes a URL.
guard_workspace = _create_guard(
    r"[\w .,:&'\u2019()\[\]#+/-]{1,128}", is_identifier=False
)  # Of a bill. Excludes an email address.
# An email address or a user's id. The hash of any other text keeps two people apart.
guard_account = _create_guard(r"\w[\w.+'%@|-]{0,253}", guard_identifier)
# A task or an outcome, which the user supplied explicitly.
guard_label = _create_guard(r"\s*[^\n\r]{0,200}\s*", is_identifier=False)


def guard_repository(text: str) -> str:
    """Guard `owner/name`, which can follow a host. Any user other than `git` may be a token."""
    return guard_name(re.sub(r"\A(?!git@[^@]*\Z).*@(?=[^@]*/)", "", guard_name(text)))


def guard_count_keys(counts: Mapping[str, int], guard: Guard) -> dict[str, int]:
    """Apply `guard` to the keys of `counts`, summing the counts of keys that become equal. The result is sorted."""
    guarded_counts: Counter[str] = Counter()
    for text, count in counts.items():
        guarded_counts[guard(text)] += count
    return dict(sorted(guarded_counts.items()))


def create_json_counts_guard(guard: Guard) -> Guard:
    """Return a guard for a JSON object of counts, which applies `guard` to its keys."""

    def guard_keys(text: str) -> str:
        counts = json.loads(text)
        guarded_counts = guard_count_keys(counts, guard)
        return text if guarded_counts == counts else json.dumps(guarded_counts, separators=(",", ":"))

    return guard_keys
