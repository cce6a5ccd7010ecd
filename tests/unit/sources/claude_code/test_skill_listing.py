import pytest

from runtally.sources.claude_code.skill_listing import split_entries


def test_entries_partition_the_listing():
    entries = [
        ("git", "- git: Commits.\nTRIGGER when: asked\n- push: a step\n"),
        ("git:push", "- git:push\n"),
        ("my skill", "- my skill: Has a space.\n- git: an earlier skill\n"),
        ("seo", "- seo"),
    ]
    assert split_entries("".join(text for _, text in entries), [name for name, _ in entries], 4) == entries


def test_names_can_be_out_of_order_or_absent_from_the_listing():
    assert split_entries("- a: 1\n- b: 2", ["b", "missing", "a"], 3) == [("a", "- a: 1\n"), ("b", "- b: 2")]


@pytest.mark.parametrize(
    ("listing", "skill_count", "expected_names"),
    [
        ("- a: x\nmore\n- Tools:b: y\n- c", 3, ["a", "Tools:b", "c"]),
        ("- a: x\n- use it when: asked\n- b: y", 2, ["a", "b"]),
        ("- a: x\n- Note: private\n- b: y", 2, ["a", "b"]),
        ("- a: Modes:\n- fast: private\n- slow: private\n- b: y", 2, ["a", "b"]),
        ("- a: x\n- private: text\n- b: y", 2, ["other"]),
        ("- a: x\n- b: y", None, ["a", "b"]),
        ("- a: Modes:\n- fast: private\n- b: y", None, ["other"]),
        ("", 0, []),
    ],
)
def test_description_lines_are_not_names_in_a_listing_without_names(listing, skill_count, expected_names):
    assert [name for name, _ in split_entries(listing, [], skill_count)] == expected_names
