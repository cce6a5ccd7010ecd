"""What a laptop forgets is removed from the hubs that merge its lake, and nothing else is."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from runtally.config import Config
from runtally.lake import compaction
from runtally.lake.recovery import open_lake
from runtally.lake.segment_rewrite import write_segment
from runtally.lake.segments import read_segment
from runtally.lake.verification import read_lake
from runtally.load.loader import load_inputs
from runtally.sources import get_lake_tables
from runtally.store.layout import StoreLayout
from scripts.synthetic import build_response, write_jsonl
from tests.support.inputs import write_session
from tests.support.store_contents import find_files_containing


class Host:
    """A machine with a store, logs, and a directory of lakes to merge. Loads stop at the lake, which is quick."""

    def __init__(self, runtally, name):
        self.runtally, self.name = runtally, name
        self.store, self.inputs = Path(name, "store").absolute(), Path(name, "inputs").absolute()
        self.inputs.mkdir(parents=True)

    def run_command(self, *arguments):
        result = self.runtally(*arguments, "--data", self.store)
        assert result.exit_code == 0, result.stderr
        return result

    def load_inputs(self):
        """Return the sorted sessions of the responses in the lake, with one entry for each copy."""
        with (layout := StoreLayout(self.store)).acquire_lock():
            self.load_result = load_inputs(layout, open_lake(layout, get_lake_tables), [str(self.inputs)], Config())
        tables = map(pq.read_table, self.store.glob("lake/responses/*"))
        return sorted(id for table in tables for id in table["session_id"].to_pylist())

    def add_sessions(self, *session_ids):
        for session_id in session_ids:
            write_session(self.inputs, session_id, 10, cwd=f"/work/{session_id}")
        self.load_inputs()

    def forget_targets(self, *arguments):
        self.run_command("forget", *arguments, "--yes")

    def receive_lake(self, lake, name):
        shutil.rmtree(self.inputs / name, ignore_errors=True)
        return shutil.copytree(lake, self.inputs / name)

    def merge_from(self, *hosts):
        for host in hosts:
            self.receive_lake(host.store / "lake", host.name)
        return self.load_inputs()

    def clone_store(self, name):
        shutil.copytree(self.store, (clone := Host(self.runtally, name)).store)
        return clone


@pytest.fixture
def ada(runtally):
    (host := Host(runtally, "ada")).add_sessions("covert", "kept")
    return host


@pytest.fixture
def hub(runtally, ada):
    host = Host(runtally, "hub")
    assert host.merge_from(ada) == ["covert", "kept"]
    return host


def edit_manifest(host, **values):
    for path in host.store.glob("lake/runtally-lake.*"):
        path.write_text(json.dumps(json.loads(path.read_text()) | values))


@pytest.mark.parametrize("target", [["covert"], ["ada/inputs/covert.jsonl"], ["--project", "/work/covert"]])
def test_forget_and_undo_pass_through_a_chain_of_hubs(runtally, ada, hub, target):
    (top := Host(runtally, "top")).merge_from(hub)
    ada.forget_targets(*target)
    assert hub.merge_from(ada) == top.merge_from(hub) == ["kept"]
    assert find_files_containing(hub.store, "covert") == find_files_containing(top.store, "covert") == []
    ada.forget_targets("--undo")
    ada.load_inputs()
    assert hub.merge_from(ada) == top.merge_from(hub) == ["covert", "kept"]


def test_forgotten_session_leaves_every_file_of_the_hub(ada, hub):
    hub.run_command("records")
    hub.run_command("nightly", hub.inputs, "--all")
    shutil.copytree(hub.store / "lake/responses", hub.store / "set-aside/1/responses")
    shutil.copy(hub.store / "runtally.duckdb", hub.store / "set-aside/1")
    backup = shutil.copytree(hub.store / "lake", "backup")
    ada.forget_targets("covert")
    assert hub.merge_from(ada) == ["kept"]
    assert find_files_containing(hub.store, "covert") == []
    assert len(list(hub.store.glob("records/*-kept.json"))) == 1

    shutil.rmtree(hub.inputs / "ada")
    shutil.copytree(backup, hub.store / "lake", dirs_exist_ok=True)
    hub.run_command("report", "--all")
    assert find_files_containing(hub.store, "covert") == []


def test_lake_without_segments_or_with_compacted_ones_retracts(ada, hub, monkeypatch):
    ada.forget_targets("covert")
    monkeypatch.setattr(compaction, "MAX_SMALL_SEGMENTS", 0)
    ada.add_sessions("later")
    assert hub.merge_from(ada) == ["kept", "later"]
    ada.forget_targets("kept", "later")
    assert not list(ada.store.glob("lake/responses/*"))
    assert hub.merge_from(ada) == []


def test_file_with_several_sessions_loses_only_the_forgotten_one(runtally, ada, hub):
    records = [build_response(id, 1, session=id) for id in ("first", "second")]
    write_jsonl(ada.inputs / "both.jsonl", records)
    ada.load_inputs()
    hub.merge_from(ada)
    (top := Host(runtally, "top")).merge_from(hub)
    ada.forget_targets("first")
    assert hub.merge_from(ada) == top.merge_from(hub) == ["covert", "kept", "second"]
    hub.forget_targets("covert", "second")
    assert top.merge_from(hub) == ["kept"]
    hub.forget_targets("--undo")
    assert hub.load_inputs() == top.merge_from(hub) == ["covert", "kept", "second"]


def test_copies_of_the_same_session_from_elsewhere_stay(runtally, ada, hub):
    (bo := Host(runtally, "bo")).add_sessions("covert")
    hub.add_sessions("covert")
    hub.merge_from(bo)
    hub.run_command("records")
    ada.forget_targets("--project", "/work/covert", "covert")
    assert hub.merge_from(ada) == ["covert", "covert", "kept"]
    assert len(list(hub.store.glob("records/*-covert.json"))) == 1
    write_jsonl(bo.inputs / "later.jsonl", [build_response("z", 9, session="later", cwd="/work/covert")])
    bo.load_inputs()
    assert hub.merge_from(bo) == ["covert", "covert", "kept", "later"]


@pytest.mark.parametrize("is_merged_before", [False, True])
def test_copy_of_a_lake_cannot_erase_the_original(ada, hub, is_merged_before):
    copy = ada.clone_store("a-copy")
    if is_merged_before:
        hub.merge_from(copy)
    copy.forget_targets("covert")
    assert hub.merge_from(copy) == ["covert", "kept"]


@pytest.mark.parametrize(("name", "has_same_id"), [("bo", True), ("ada", False)])
def test_lake_with_the_id_or_the_path_of_another_erases_nothing(runtally, ada, hub, name, has_same_id):
    (bo := Host(runtally, "bo")).add_sessions("covert", "own")
    bo.forget_targets("--project", "/work/covert")
    if has_same_id:
        edit_manifest(bo, store_id=read_lake(ada.store / "lake")[0].manifest.store_id, sequence=99)
    shutil.rmtree(hub.inputs / "ada")
    hub.receive_lake(bo.store / "lake", name)
    assert hub.load_inputs() == ["covert", "kept", "own"]


def test_moved_lake_retracts_until_its_original_returns(ada, hub):
    original = shutil.move(hub.inputs / "ada", "original")
    ada.forget_targets("covert")
    hub.receive_lake(ada.store / "lake", "renamed")
    assert hub.load_inputs() == ["kept"]
    hub.receive_lake(original, "ada")
    assert hub.load_inputs() == ["covert", "kept"]


def test_outdated_copy_neither_restores_nor_erases(ada, hub):
    before = shutil.copytree(ada.store / "lake", "before")
    hub.receive_lake(before, "backup-1")
    hub.load_inputs()
    ada.forget_targets("covert")
    during = shutil.copytree(ada.store / "lake", "during")
    assert hub.merge_from(ada) == ["kept"]
    for name in ("ada", "backup-2"):
        hub.receive_lake(before, name)
        assert hub.load_inputs() == ["kept"]
    ada.forget_targets("--undo")
    ada.load_inputs()
    assert hub.merge_from(ada) == ["covert", "kept"]
    hub.receive_lake(during, "ada")
    assert hub.load_inputs() == ["covert", "kept"]


def test_partly_copied_lake_changes_nothing(ada, hub):
    ada.forget_targets("covert")
    next(hub.receive_lake(ada.store / "lake", "ada").glob("reads/*")).unlink()
    assert hub.load_inputs() == ["covert", "kept"]
    assert "half copied" in hub.load_result.unreadable[0].reason
    assert hub.merge_from(ada) == ["kept"]


def test_hubs_that_merge_each_other_both_remove_it(runtally, ada, hub):
    (peer := Host(runtally, "peer")).merge_from(hub)
    hub.merge_from(peer)
    ada.forget_targets("covert")
    assert hub.merge_from(ada) == hub.merge_from(peer) == peer.merge_from(hub) == ["kept"]


def test_lake_that_a_hub_forgets_leaves_the_hubs_after_it(runtally, hub):
    (middle := Host(runtally, "middle")).merge_from(hub)
    (top := Host(runtally, "top")).merge_from(middle)
    middle.forget_targets(middle.inputs / "hub")
    assert find_files_containing(middle.store, "inputs/hub") == []
    assert top.merge_from(middle) == []


def test_what_an_earlier_release_merged_and_forgot_is_removed(ada, hub):
    lake, _ = read_lake(hub.store / "lake")
    parts = [read_segment(lake.directory, segment) for segment in lake.manifest.segments]
    parts = [rows | {"merged_reads": rows["merged_reads"].select(["read_id", "lake", "is_its_own"])} for rows in parts]
    lake.commit(write_segment(lake, parts), list(lake.manifest.segments))
    ada.forget_targets("covert")
    edit_manifest(ada, committed_at=None)
    names = [segment.name for segment in read_lake(ada.store / "lake")[0].manifest.segments]
    edit_manifest(hub, merged_lakes=[], merged={str(hub.inputs / "ada"): names})
    assert hub.merge_from(ada) == ["kept"]
