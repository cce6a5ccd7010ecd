"""Split a skill listing into entries. An entry opens with `- <name>: ` or `- <name>`, and can span several lines.

A description can contain lines of the same form. They must not be taken for names, because they are content.
"""

import re
from collections.abc import Sequence

from runtally.name_guards import OTHER

EntryStart = tuple[int, str]  # The offset of an entry in the listing, and its name.

_ENTRY_START = re.compile(r"\n- (\S+?)(?:: |:?\r?$)", re.MULTILINE)
_NAME_TERMINATORS = (": ", ":\n", "\n", "\r", " (")


def split_entries(listing: str, names: Sequence[str], skill_count: int | None) -> list[tuple[str, str]]:
    """Return the name and text of each entry of `listing`. Early versions log `skill_count`, but no `names`."""
    starts = _find_named_starts(listing, names) if names else _infer_starts(listing, skill_count)
    ends = [offset for offset, _ in starts[1:]] + [len(listing)]
    return [(name, listing[offset:end]) for (offset, name), end in zip(starts, ends, strict=False)]


def _find_named_starts(listing: str, names: Sequence[str]) -> list[EntryStart]:
    """Find each of `names` after the previous one, or else anywhere in `listing`."""
    lines, offset = f"\n{listing}\n", 0
    starts: dict[int, str] = {}
    for name in names:
        if (start := _find_entry(lines, name, offset)) >= 0 or (start := _find_entry(lines, name, 0)) >= 0:
            starts[start], offset = name, start + 1
    return sorted(starts.items())


def _find_entry(lines: str, name: str, offset: int) -> int:
    """Return the index of the first newline from `offset` that precedes an entry for `name`, or -1."""
    prefix = f"\n- {name}"
    while (offset := lines.find(prefix, offset)) >= 0 and not lines.startswith(_NAME_TERMINATORS, offset + len(prefix)):
        offset += 1
    return offset


def _infer_starts(listing: str, skill_count: int | None) -> list[EntryStart]:
    """Discard candidate entries until `skill_count` remain. If that fails, return one entry named `OTHER`."""
    starts = [(match.start(), match[1]) for match in _ENTRY_START.finditer(f"\n{listing}")]
    if len(starts) != skill_count:
        starts = [(offset, name) for offset, name in starts if name == name.lower()]  # The convention for skill names.
    # In a description, a line that ends with a colon introduces a list.
    list_indexes = [index for index, (offset, _) in enumerate(starts) if listing.endswith(":\n", 0, offset)]
    if skill_count is None:
        return [(0, OTHER)] if list_indexes else starts
    if len(starts) > skill_count and len(list_indexes) == 1:
        del starts[list_indexes[0] : list_indexes[0] + len(starts) - skill_count]
    return starts if len(starts) <= skill_count else [(0, OTHER)]
