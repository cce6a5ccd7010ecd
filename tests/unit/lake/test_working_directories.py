"""Which logged working directories the tombstone of a named one covers."""

import pyarrow as pa
import pytest

from runtally.lake.inventory import DIRECTORY_COLUMNS, Inventory
from runtally.lake.tables import DIRECTORY
from runtally.lake.tombstones import TombstoneIndex, create_directory_tombstone
from runtally.sources import get_lake_tables


def create_index(directory):
    return TombstoneIndex([create_directory_tombstone(directory)])


@pytest.mark.parametrize(
    ("named", "logged", "expected"),
    [
        ("/a/private", "/a/private", True),
        ("/a/private//", "/a/private/src/", True),
        ("/a/private", "/a/private-2", False),
        ("/a/private", "/a", False),
        ("/a/private", "/a/Private", False),
        ("/a/private", "/a/private/../shop", False),
        ("/a/private", "/b/a/private", False),
        ("/a/b-c", "/a/b/c", False),
        ("/a/caf\u00e9", "/a/cafe\u0301", True),
        ("/a/shop/private", "/a/shop/.claude/worktrees/fix/private", True),
        ("/a/shop/.worktrees/fix", "/a/shop", False),
        ("/h/.codex/worktrees/shop", "/h/.codex/worktrees/1f2e/shop/src", True),
        ("C:\\Work\\Private\\", "c:/work/private/src", True),
        ("c:/work/private", "\\\\?\\C:\\Work\\Private", True),
        ("C:\\Work", "/mnt/c/Work/private", True),
        ("C:\\", "C:\\Work", True),
        ("C:\\Work\\Private", "C:\\Work\\Private2", False),
        ("C:\\Work", "D:\\Work", False),
        ("\\\\server\\share", "\\\\?\\UNC\\Server\\Share\\a", True),
        ("/a/private", None, False),
    ],
)
def test_directory_tombstone_covers_equivalent_spellings_and_descendants(named, logged, expected):
    assert create_index(named).has_directory(logged) == expected


def test_relative_paths_home_and_symbolic_links_are_resolved(tmp_path):
    (directory := tmp_path / "home/private").mkdir()
    (tmp_path / "link").symlink_to(directory)
    for named in ("~/private", "./home/../home/private", "link"):
        assert all(create_index(named).has_directory(str(path / "gone")) for path in (directory, tmp_path / "link"))


def test_linked_worktree_belongs_to_the_same_directory_of_its_main_checkout():
    rows = [
        {"session_id": name, "directory": f"/trees/fix/{name}", "root": "/trees/fix", "main_root": "/a/shop"}
        for name in ("private", "public")
    ]
    inventory = Inventory([{"checkouts": pa.Table.from_pylist(rows)}])
    assert inventory.find_sessions(create_index("/a/shop/private").has_directory) == {"private"}
    assert inventory.find_sessions(create_index("/a/shop").has_directory) == {"private", "public"}


def test_log_directory_is_recognised_by_its_slug():
    paths = ["/logs/-a-private/summary.jsonl", "/logs/-a-private-2/summary.jsonl"]
    assert list(map(create_index("/a/private").is_named_in_path, paths)) == [True, False]


def test_tombstones_test_every_directory_column():
    columns = (item for table in get_lake_tables().values() for item in table.columns.items())
    assert {name for name, column in columns if column is DIRECTORY} == set(DIRECTORY_COLUMNS)
