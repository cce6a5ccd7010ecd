"""A journal is the union of its copy in the lake and its mirror."""

import shutil

import msgspec
import pytest

from runtally.store.journal import Journal, merge_journals
from runtally.store.layout import StoreLayout


class Event(msgspec.Struct):
    name: str = ""


EVENTS = Journal("events", Event)


@pytest.fixture
def layout(store):
    (store / "lake").mkdir(parents=True)
    return StoreLayout(store)


def read_names(layout):
    return [event.name for event in EVENTS.read(layout)]


def test_equal_records_are_stored_once_in_order(layout):
    assert read_names(layout) == []
    EVENTS.append(layout, [Event("b"), Event("a"), Event("b")])
    EVENTS.append(layout, [Event("a"), Event("c")])
    assert read_names(layout) == ["b", "a", "c"]


def test_older_copy_neither_drops_new_records_nor_restores_removed_ones(layout):
    path = layout.lake / "events.jsonl"
    EVENTS.append(layout, [Event("kept"), Event("private")])
    backup = path.read_bytes()
    EVENTS.replace(layout, [Event("kept"), Event("new")])
    path.write_bytes(backup)
    assert read_names(layout) == ["kept", "new"]
    merge_journals(layout)
    assert not any(b"private" in path.read_bytes() for path in layout.directory.rglob("*.jsonl"))
    shutil.rmtree(layout.journal_mirrors)
    assert read_names(layout) == ["kept", "new"]
    EVENTS.append(layout, [Event("private")])
    assert read_names(layout) == ["kept", "new", "private"]


def test_rewrite_keeps_undecodable_lines_and_unknown_fields(layout):
    path, lines = layout.lake / "events.jsonl", [b'{"name": "a", "added": 1}', b'{"name": 7}', b"\xff{"]
    path.write_bytes(b"\n".join([*lines, b'{"name": "b"}']))
    EVENTS.replace(layout, [Event("a")])
    assert read_names(layout) == ["a"]
    assert path.read_bytes().splitlines()[:3] == lines


def test_missing_lake_is_not_created(layout):
    layout.lake.rmdir()
    EVENTS.append(layout, [Event("a")])
    assert (read_names(layout), layout.lake.exists()) == (["a"], False)
