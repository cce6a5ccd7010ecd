"""DuckDB's `hash` often gives one value to texts that differ in only their 8th and 16th characters."""

from itertools import product

import duckdb

from scripts.synthetic import build_response, build_tool_result, write_jsonl
from scripts.synthetic_agents import build_gemini_header, build_gemini_response

CHARACTER_PAIRS = list(product("0123456789abcdefghij", repeat=2))


def list_similar_texts(prefix):
    texts = [f"{prefix:-<7}{first}-------{second}--------" for first, second in CHARACTER_PAIRS]
    assert duckdb.sql("select count(distinct hash(t)) from unnest(?) as _(t)", params=[texts]).fetchall() < [(400,)]
    return texts


def test_tool_calls_are_counted_separately(runtally, logs):
    ids = list_similar_texts("toolu_")
    lines = (
        line
        for index, id in enumerate(ids)
        for line in (build_response(id, index, tools=[(id, "Read")]), build_tool_result(id, index, "x" * index))
    )
    runtally.run_report(write_jsonl(logs / "s.jsonl", lines))
    rows = runtally.run_sql("select tool_use_id, result_bytes from tool_calls order by result_bytes")
    assert rows == [(id, index) for index, id in enumerate(ids)]


def test_sessions_keep_their_own_project_and_thread(runtally, logs):
    directories = dict(zip(list_similar_texts("s"), list_similar_texts("/work/"), strict=True))
    lines = (build_response(id, 1, session=id, cwd=directory) for id, directory in directories.items())
    runtally.run_report(write_jsonl(logs / "s.jsonl", lines))
    rows = runtally.run_sql("select session_id, project, thread_step from requests order by session_id")
    assert rows == [(id, directory, 1) for id, directory in directories.items()]


def test_gemini_requests_are_counted_separately(runtally, logs):
    responses = [build_gemini_response(id, index, (100, 0, 10, 0)) for index, id in enumerate(list_similar_texts("m"))]
    report = runtally.run_report(write_jsonl(logs / "session-1.jsonl", [build_gemini_header("g"), *responses]))
    assert (report.get_value("requests.count"), report.output_tokens) == (400, 4000)
