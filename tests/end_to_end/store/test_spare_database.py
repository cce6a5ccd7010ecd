"""A large database and its previous version are updated in turn, so that a night copies neither."""

import sys

import duckdb
import pytest

from runtally.model import database
from runtally.store import spare_database
from scripts.synthetic import build_response, write_jsonl
from tests.support.cli import load_output_tokens
from tests.support.database_faults import simulate_power_cut
from tests.support.store_contents import find_files_containing, read_model_tables

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems always copy")
SPARE_PATH = ".runtally-cache/spare.duckdb"


@pytest.fixture(autouse=True)
def copies(monkeypatch):
    """Treat every database as large, and list the copies that are made of it."""
    targets, copy_published = [], database.copy_published
    monkeypatch.setattr(spare_database, "MIN_SPARE_BYTES", 0)
    monkeypatch.setattr(
        database, "copy_published", lambda store, target: targets.append(target) or copy_published(store, target)
    )
    return targets


@pytest.fixture
def run_night(runtally, logs):
    def run(name):
        write_jsonl(logs / f"{name}.jsonl", [build_response(name, 1, session=name)])
        runtally.run_json("nightly", logs)

    return run


def test_nights_copy_once_and_equal_a_rebuild(runtally, logs, store, tmp_path, run_night, copies):
    for number in range(5):
        run_night(f"s{number}")
    assert len(copies) == 1
    assert runtally.run_sql("select count(*) from batches") == [(5,)]
    runtally.run_report(logs, "--data", tmp_path / "rebuilt")
    assert read_model_tables(store) == read_model_tables(tmp_path / "rebuilt")


def test_load_without_a_report_keeps_the_last_report(runtally, logs, run_night, copies):
    for number in range(3):
        run_night(f"s{number}")
    write_jsonl(logs / "new.jsonl", [build_response("new", 1)])
    assert load_output_tokens(runtally, logs) == 40
    query = "select value from kpis where metric = 'requests.output_tokens' and dimension = 'all'"
    assert (runtally.run_sql(query), runtally.run_sql("select count(*) from batches")) == ([(30,)], [(3,)])
    assert len(copies) == 1


def test_open_client_keeps_its_version(runtally, store, run_night):
    run_night("s0")
    with duckdb.connect() as client:
        client.execute(f"attach '{store}/runtally.duckdb' as store (read_only)")
        for number in range(1, 4):
            run_night(f"s{number}")
        assert client.execute("select session_id from store.requests").fetchall() == [("s0",)]
    assert runtally.run_sql("select count(*) from requests") == [(4,)]


def test_open_file_and_hard_link_are_not_changed(store, tmp_path, run_night):
    run_night("s0")
    expected = (store / "runtally.duckdb").read_bytes()
    with (store / "runtally.duckdb").open("rb") as backup_source:
        run_night("s1")
        (link := tmp_path / "link.duckdb").hardlink_to(store / "runtally.duckdb")
        expected_link = link.read_bytes()
        for name in ("s2", "s3"):
            run_night(name)
        assert (backup_source.read() == expected, link.read_bytes() == expected_link) == (True, True)


def test_changed_spare_is_not_used(runtally, store, run_night):
    for name in ("s0", "s1"):
        run_night(name)
    with duckdb.connect(store / SPARE_PATH) as client:
        client.execute("update request_facts set output_tokens = 999")
    run_night("s2")
    assert runtally.run_sql("select sum(output_tokens) from requests") == [(30,)]


def test_damaged_spare_does_not_fail_the_night(runtally, store, run_night):
    for name in ("s0", "s1"):
        run_night(name)
    simulate_power_cut(store / SPARE_PATH, b"", "zeroed pages")
    run_night("s2")
    assert runtally.run_sql("select sum(output_tokens) from requests") == [(30,)]


def test_forget_removes_the_spare(runtally, store, run_night):
    for name in ("private-session", "s1", "s2"):
        run_night(name)
    assert store / SPARE_PATH in find_files_containing(store, "private-session")
    assert runtally("forget", "private-session", "--yes").exit_code == 0
    assert find_files_containing(store, "private-session") == []
