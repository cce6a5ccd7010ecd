"""`exclude` patterns match as the other directory settings do, and cover subdirectories and worktrees."""

from hashlib import sha256
from pathlib import Path

import pytest

from runtally.connections import connect_writable
from runtally.lake.directory_patterns import DirectoryPatterns
from runtally.lake.tombstones import TombstoneIndex
from tests.support.markers import posix_only

EXACT_CASES = [
    ("private/*", "/home/ada/private/diary", True),
    ("private/*", "/home/ada/Private/Diary", True),
    ("private/*", "/home/ada/private", False),
    ("private/*", "/home/ada/not-private/diary", False),
    ("private", "/home/ada/private-2", False),
    ("private/", "/home/ada/private", True),
    ("/home/*/diary", "/home/ada/notes/diary", True),
    ("client-[ab]", "/work/client-b", True),
    ("client-[!ab]", "/work/client-b", False),
    ("client-?", "/work/client-10", False),
    ("app/[id]", "/work/app/[id]", True),
    ("private/*", r"C:\Users\Ada\Private\diary", True),
    (r"private\*", "/home/ada/private/diary", True),
    ("c:/users/*/private", r"C:\Users\Ada\Private", True),
]


@pytest.mark.parametrize(
    ("pattern", "directory", "expected"),
    [
        *EXACT_CASES,
        ("private/*", "/home/ada/private/diary/src/deep", True),
        ("work/diary", "/work/diary/.claude/worktrees/fix", True),
        ("diary/docs", "/work/diary/.worktrees/fix/docs", True),
        (r"C:\Users\Ada\*", "/mnt/c/Users/Ada/diary", True),
        ("/mnt/c/Users/Ada/*", r"\\?\C:\Users\Ada\diary", True),
        ("cafe\u0301", "/work/caf\u00e9", True),
    ],
)
def test_pattern_matches_directory(pattern, directory, expected):
    assert DirectoryPatterns([pattern]).has_directory(directory) == expected


def test_sql_macro_agrees_on_the_directories_themselves(tmp_path):
    with connect_writable(None, tmp_path) as connection:
        for pattern, directory, expected in EXACT_CASES:
            assert connection.execute("select matches_directory(?, ?)", [directory, pattern]).fetchone() == (expected,)


@posix_only
def test_home_and_symbolic_links_are_resolved(tmp_path):
    (Path.home() / "private").symlink_to(tmp_path / "disk")
    paths = (Path.home() / "private/diary", tmp_path / "disk/diary", tmp_path / "other/private/diary")
    assert [DirectoryPatterns(["~/private/*"]).has_directory(str(path)) for path in paths] == [True, True, False]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/logs/-home-ada-private-diary/a.jsonl", True),
        ("/logs/-home-ada-private-diary/s1/subagents/a.jsonl", True),
        (r"D:\logs\C--Users-Ada-Private-diary\a.jsonl", True),
        ("/logs/--home-ada-private-diary--/a.jsonl", True),
        ("/logs/--home-ada-private--/a.jsonl", False),
        ("/logs/-home-ada-shop/a.jsonl", False),
        ("/private-bills/a.csv", False),
    ],
)
def test_pattern_matches_slug(path, expected):
    assert DirectoryPatterns(["private/*"]).has_slug_in(path) == expected


def test_gemini_directory_digest_is_matched_with_existing_directories():
    (directory := Path.home() / "private/diary").mkdir(parents=True)
    paths = (f"/tmp/{sha256(str(path).encode()).hexdigest()}/chats/a.json" for path in (directory, Path.home()))
    assert list(map(TombstoneIndex([], ["private/*"]).has_directory_of_log, paths)) == [True, False]
