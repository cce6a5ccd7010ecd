"""`runtally export`."""

import shutil

import duckdb
import pyarrow.dataset as ds

import runtally as library
from scripts.synthetic import build_response, write_jsonl
from tests.support.cli import write_config
from tests.support.store_contents import find_files_containing

DECEMBER = 29 * 86_400  # 1 December, 00:00 UTC.
NOVEMBER_FILE, DECEMBER_FILE = (f"requests/month=2026-{month}/data.parquet" for month in (11, 12))


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def query_requests(directory, columns):
    with duckdb.connect() as connection:
        return connection.execute(f"select {columns} from '{directory}/requests/*/*.parquet' order by all").fetchall()


def test_export_mirrors_the_store_and_rewrites_only_what_changed(runtally, logs, store):
    output_directory = logs / "export"
    write_config('machine = "laptop"\ntimezone = "Asia/Tokyo"')
    write_jsonl(logs / "a.jsonl", [build_response("a", DECEMBER - 1), build_response("u", 0, timestamp=None)])
    write_jsonl(logs / "b.jsonl", [build_response("b", DECEMBER, session="private")])
    runtally("usage", logs)
    assert runtally("export", "--to", output_directory).stdout.endswith("; 0 unchanged, 0 removed.\n")
    assert query_requests(output_directory, "request_id, month") == [
        ("req_a", "2026-11"),
        ("req_b", "2026-12"),
        ("req_u", None),
    ]
    for path in output_directory.iterdir():
        table = ds.dataset(path).to_table()
        assert [(table.num_rows,)] == runtally.run_sql(f"select count(*) from {path.name}")
        assert table.column_names == [row[0] for row in runtally.run_sql(f"describe {path.name}")]
    assert {"sessions", "tool_calls", "summaries", "bill_comparison", "context_items", "limit_windows"} <= {
        p.name for p in output_directory.iterdir()
    }

    files = read_files(output_directory)
    runtally("usage", logs)
    (store / "runtally.duckdb").unlink()
    assert library.open_store().export_tables(output_directory).written == ()
    assert read_files(output_directory) == files
    assert runtally.run_sql("select count(*) from files") == [(2,)]

    write_jsonl(logs / "c.jsonl", [build_response("c", DECEMBER + 1, session="private")])
    runtally("usage", logs)
    written = runtally.run_json("export", "--to", output_directory)["written"]
    assert DECEMBER_FILE in written and not any("2026-11" in path for path in written)
    assert read_files(output_directory)[NOVEMBER_FILE] == files[NOVEMBER_FILE]

    (output_directory / "requests/month=2026-12/notes.txt").write_text("mine")
    (output_directory / ".runtally-draft").write_text("private")  # Left by a killed export.
    copy = shutil.copytree(output_directory / "requests", output_directory / "copy")
    runtally("forget", "--session", "private", "--yes")
    write_config('people = {laptop = "Ada"}')
    assert DECEMBER_FILE in runtally.run_json("export", "--to", output_directory)["removed"]
    assert query_requests(output_directory, "request_id, person") == [("req_a", "Ada"), ("req_u", "Ada")]
    assert (output_directory / "requests/month=2026-12/notes.txt").exists()
    assert not (output_directory / "sessions/month=2026-12").exists()
    assert find_files_containing(output_directory, "private") == [copy / "month=2026-12/data.parquet"]


def test_export_refuses_a_destination_that_it_would_damage(runtally, logs, store, tmp_path):
    assert runtally("export", "--to", "out").has_failed_with("no store")
    runtally("usage", write_jsonl(logs / "a.jsonl", [build_response("a", 1)]))
    assert runtally("export", "--to", store / "lake/out").has_failed_with("belongs to the store")
    assert runtally("export", "--to", "s3://bucket/out").has_failed_with("local directory")
    path = write_jsonl(tmp_path / "out" / NOVEMBER_FILE, [b"mine"])
    assert runtally("export", "--to", "out").has_failed_with("not exported by runtally")
    assert list(read_files(tmp_path / "out")) == [NOVEMBER_FILE]
    path.unlink()
    runtally("export", "--to", "out")
    files = read_files(tmp_path / "out")
    runtally("usage", logs, "--data", "other")
    assert runtally("export", "--to", "out", "--data", "other").has_failed_with("another store")
    assert read_files(tmp_path / "out") == files
