"""A DuckDB client in another process opens the database read-write."""

import duckdb
import pytest

from runtally import open_store
from runtally.model import database
from tests.support.cli import load_output_tokens
from tests.support.database_faults import open_client
from tests.support.inputs import write_session
from tests.support.markers import posix_only

pytestmark = posix_only

TOTAL_QUERY = "select sum(output_tokens) from requests"
DELETION = "delete from request_facts; delete from internal.spend"


@pytest.fixture
def database_path(runtally, logs, store):
    write_session(logs, "a")
    assert load_output_tokens(runtally, logs) == 10
    return store / "runtally.duckdb"


def test_commands_continue_while_client_holds_the_file(runtally, logs, store, database_path):
    with open_client(database_path) as execute_statement:
        assert load_output_tokens(runtally, logs) == 10
        execute_statement(DELETION)
        assert runtally.run_sql(TOTAL_QUERY) == [(10,)]
        assert open_store(store).get_usage()["output_tokens"].to_list() == [10]
        for command in (["session", "a"], ["compare", "2020-01..", "2021-01.."], ["records"]):
            assert runtally(*command).exit_code == 0
        assert runtally("forget", "a", "--yes").exit_code == 0
        assert runtally.run_sql(TOTAL_QUERY) == [(None,)]
    assert not list(store.glob(".runtally-scratch/*"))


@pytest.mark.parametrize("is_after_run", [False, True])
def test_wal_of_killed_client_is_ignored(runtally, logs, database_path, is_after_run):
    with open_client(database_path, is_killed=True) as execute_statement:
        if is_after_run:
            write_session(logs, "b", 5)
            runtally.run_report(logs)
        execute_statement(DELETION)
    assert database_path.with_suffix(".duckdb.wal").stat().st_size
    assert runtally.run_sql(TOTAL_QUERY) == [(15 if is_after_run else 10,)]
    assert load_output_tokens(runtally, logs) == (15 if is_after_run else 10)
    assert not database_path.with_suffix(".duckdb.wal").exists()


def test_checkpointed_change_is_reverted(runtally, store, database_path):
    with open_client(database_path) as execute_statement:
        execute_statement(f"{DELETION}; checkpoint")
        assert runtally.run_sql(TOTAL_QUERY) == [(10,)]
    assert not (store / "set-aside").exists()


@pytest.mark.parametrize("is_killed", [False, True])
def test_added_objects_are_saved_when_the_file_is_replaced(runtally, logs, store, database_path, is_killed):
    with open_client(database_path, is_killed) as execute_statement:
        execute_statement("create table teams as select 'red' as team; create view mine as from requests, teams")
    write_session(logs, "b", 5)
    result = runtally("usage", logs)
    [saved_path] = store.glob("set-aside/**/*.duckdb")
    assert f"(mine, teams) is now in {saved_path}" in result.stderr
    with duckdb.connect(saved_path, read_only=True) as connection:
        assert connection.execute("show tables").fetchall() == [("mine",), ("teams",)]
        assert connection.execute("from teams").fetchall() == [("red",)]


def test_checkpoint_between_verification_and_copy_is_not_published(runtally, logs, database_path, monkeypatch):
    write_session(logs, "b", 5)
    copy_published = database.copy_published
    with open_client(database_path) as execute_statement:

        def copy_after_checkpoint(*arguments):
            execute_statement(f"{DELETION}; checkpoint")
            return copy_published(*arguments)

        monkeypatch.setattr(database, "copy_published", copy_after_checkpoint)
        assert load_output_tokens(runtally, logs) == 15
