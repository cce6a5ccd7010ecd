"""Resource limits of DuckDB connections."""

import os

from runtally.connections import connect_writable
from scripts.synthetic import build_response, write_jsonl


def test_thread_count_and_memory_limit_are_capped_on_64_cores(runtally, logs, tmp_path, monkeypatch):
    """With one thread per core on 64 cores, DuckDB's buffers alone would exceed the memory limit."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    with connect_writable(None, tmp_path) as connection:
        settings = connection.sql("select current_setting('threads'), current_setting('memory_limit')").fetchall()
    assert settings == [(4, "1.3 GiB")]
    for day in (1, 2):
        write_jsonl(logs / f"{day}.jsonl", [build_response(str(day), day)])
        assert runtally.run_report(logs).output_tokens == 10 * day
