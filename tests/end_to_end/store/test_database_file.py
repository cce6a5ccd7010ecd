"""The DuckDB file as other clients see it, and the constraints on its path."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import duckdb
import pytest

from scripts.synthetic import build_response, write_jsonl
from tests.support.paths import EXAMPLE_OPTIONS, PROJECT_ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="other systems reject these file names")
@pytest.mark.parametrize("name", ["a?b", os.fsdecode(b"caf\xe9") if sys.platform == "linux" else ""])
def test_store_path_unsupported_by_duckdb_is_rejected(runtally, logs, tmp_path, name):
    write_jsonl(logs / "s.jsonl", [build_response("a", 1)])
    assert runtally("report", logs, "--data", tmp_path / name).has_failed_with("path", "--data")
    assert not (tmp_path / name).exists()


def test_database_is_relocatable_and_commented(runtally, store, tmp_path):
    runtally.run_report(*EXAMPLE_OPTIONS)
    moved = (store / "runtally.duckdb").rename(tmp_path / "moved.duckdb")
    (store / "lake").rename(tmp_path / "elsewhere")
    with duckdb.connect(moved, read_only=True) as connection:
        assert connection.execute("select count(*) from request_models").fetchall() == [(832,)]
        for listing in ("duckdb_columns()", "duckdb_tables()", "duckdb_views()"):
            uncommented_query = f"from {listing} where not internal and schema_name = 'main' and comment is null"
            assert connection.execute(uncommented_query).fetchall() == []


def test_every_table_and_view_opens_in_duckdb_1_4(runtally, store):
    def run_client(query):
        command = [
            Path(sysconfig.get_path("scripts"), "duckdb"),
            "-readonly",
            "-json",
            store / "runtally.duckdb",
            query,
        ]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout or "[]")

    runtally.run_report("--config", PROJECT_ROOT / "data/example/runtally.toml")
    assert run_client("select version() as version")[0]["version"].startswith("v1.4.")
    rows = {table["name"]: run_client(f"from {table['name']}") for table in run_client("show tables")}
    assert len(rows["requests"]) == 832
