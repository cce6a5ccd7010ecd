"""Saving run records to a directory, with one file per session."""

import json

import pytest

from runtally.capture.destination import is_remote, resolve_destination, save_records
from runtally.capture.labels import LabelPolicy
from scripts.synthetic import build_run_record, write_jsonl


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "records"


def save_record(directory, session_id, **fields):
    return save_records(str(directory), [build_run_record(session_id, **fields)], LabelPolicy(overrides=True))


def read_records(directory):
    return {path.name: json.loads(path.read_text()) for path in directory.iterdir()}


@pytest.mark.parametrize(
    ("destination", "expected"),
    [("drive:runs", True), (":local:out", True), ("s3,region=eu:bucket", True), ("out", False), ("./a:b", False)],
)
def test_is_remote_recognizes_rclone_syntax(destination, expected):
    assert is_remote(destination) == expected


def test_only_local_destinations_are_resolved(tmp_path):
    resolved = list(map(resolve_destination, ["out", "~/out", "drive:~/out"]))
    assert resolved == [str(tmp_path / "out"), str(tmp_path / "home/out"), "drive:~/out"]


def test_relabelled_record_is_renamed(directory):
    save_record(directory, "s1", task="first")
    saved = save_record(directory, "s1", task="second")
    assert list(saved) == ["2026-11-02-second-s1.json"]
    assert read_records(directory) == saved


def test_unchanged_record_is_not_rewritten(directory):
    [name] = save_record(directory, "s1")
    inode = (directory / name).stat().st_ino
    save_record(directory, "s1")
    assert (directory / name).stat().st_ino == inode


def test_duplicate_and_corrupt_files_of_a_session_are_merged_into_one(directory):
    write_jsonl(directory / "2026-11-01-docs-s1.json", [build_run_record("s1", task="docs")])
    write_jsonl(directory / "2026-11-03-unknown-s1.json", [b"{corrupt"])
    save_record(directory, "s1")
    assert {name: record["task"] for name, record in read_records(directory).items()} == {
        "2026-11-02-docs-s1.json": "docs"
    }


def test_session_id_that_is_a_suffix_of_another_has_its_own_file(directory):
    save_record(directory, "a-s1", task="first")
    save_record(directory, "s1", task="second")
    assert read_records(directory).keys() == {"2026-11-02-second-s1.json", "2026-11-02-first-a-s1.json"}


def test_file_that_is_not_named_like_a_record_is_kept(directory):
    write_jsonl(directory / "analysis-s1.json", [{"session_id": "s1"}])
    save_record(directory, "s1")
    assert read_records(directory)["analysis-s1.json"] == {"session_id": "s1"}
