"""Counting rules for OpenCode databases and exports."""

import json
import sqlite3
from contextlib import closing

import pytest

from scripts import synthetic_agents
from scripts.synthetic import build_response, write_jsonl
from scripts.synthetic_agents import (
    build_opencode_message,
    build_opencode_parts,
    build_opencode_row,
    build_opencode_session,
    build_opencode_tokens,
    write_database,
)
from tests.support.cli import get_output_tokens_by_session
from tests.support.store_contents import USAGE_QUERY

TOKENS = build_opencode_tokens(100, 10)


def build_step_part(counts):
    return {"type": "step-finish", "tokens": counts}


def build_tool_part(status, exit_code=0):
    return {
        "type": "tool",
        "tool": "bash",
        "callID": "c1",
        "state": {"status": status, "metadata": {"exit": exit_code}},
    }


def build_call(id, name, status="completed", **state):
    return {"type": "tool", "id": id, "name": name, "state": {"status": status} | state}


def test_forked_and_migrated_messages_count_once(runtally, logs):
    first = build_opencode_tokens(1000, 60, 40, total=1100)
    rows = [
        build_opencode_session("ses_c"),
        build_opencode_session("ses_b", 100),
        build_opencode_session("ses_kid", 6, parent="ses_c"),
    ]
    rows += build_opencode_message("m1", "ses_c", 5, first, build_tool_part("completed", 1), build_step_part(first))
    rows += build_opencode_message(
        "m1", "ses_c", 5, build_opencode_tokens(1000, 60, 40), build_tool_part("completed", 1), is_v2=True
    )
    rows += build_opencode_message("m2", "ses_b", 5, first, build_tool_part("completed", 1), build_step_part(first))
    rows += build_opencode_message(
        "m3", "ses_b", 105, build_opencode_tokens(9, 20), build_tool_part("running"), is_v2=True
    )
    rows += build_opencode_message("m4", "ses_kid", 7, build_opencode_tokens(9, 3), agent="explore")
    synthetic_agents.write_database(logs / "anything.sqlite", rows)
    assert get_output_tokens_by_session(runtally, logs) == {"ses_c": 103, "ses_b": 20}
    assert runtally.run_sql("select session_id, outcome from tool_calls order by 1") == [
        ("ses_b", None),
        ("ses_c", "nonzero_exit"),
    ]


def test_tool_call_that_changes_part_index_counts_once(runtally, logs):
    for parts in ([build_tool_part("running")], [{"type": "reasoning"}, build_tool_part("completed")]):
        rows = [
            build_opencode_session("ses_a"),
            *build_opencode_message("m1", "ses_a", 1, build_opencode_tokens(9, 9), *parts, is_v2=True),
        ]
        runtally("usage", synthetic_agents.write_database(logs / "opencode.db", rows))
    assert runtally.run_sql("select outcome from tool_calls") == [("ok",)]


def test_steps_reasoning_tokens_and_exports_are_counted(runtally, logs):
    rows = [build_opencode_session("ses_old", version="1.2.0"), build_opencode_session("ses_new")]
    rows += build_opencode_message(
        "m1",
        "ses_old",
        1,
        build_opencode_tokens(9, 50, 10),
        build_step_part(build_opencode_tokens(9, 100, 40)),
        build_step_part(build_opencode_tokens(9, 50, 10)),
    )
    rows += build_opencode_message("m2", "ses_new", 2, build_opencode_tokens(9, 15, 5))
    rows += build_opencode_message("m3", "ses_new", 3, build_opencode_tokens(0, 0), {"type": "step-start"})
    rows += build_opencode_message("m4", "ses_new", 4, build_opencode_tokens(0, 0), error={"name": "ProviderAuthError"})
    synthetic_agents.write_database(logs / "opencode.db", rows)
    messages = [{"info": json.loads(row["data"]) | {"id": row["id"]}, "parts": []} for _, row in rows[5:6]]
    (logs / "export.json").write_text(json.dumps({"info": {"id": "ses_new"}, "messages": messages}, indent=2))
    report = runtally.run_report(logs)
    assert [output for *_, output in runtally.run_sql(USAGE_QUERY)] == [100, 50, 20, None]
    assert "ProviderAuthError" in report.get_findings("failed_run")[0]["text"]


def test_live_database_is_unmodified_and_read_incrementally(runtally, logs):
    with closing(sqlite3.connect(logs / "opencode.db")) as connection:
        connection.execute("pragma journal_mode = wal")
        old_rows = [
            row
            for n in range(50)
            for row in build_opencode_message(f"m{n}", "ses_a", 100 * n, build_opencode_tokens(9, 1))
        ]
        synthetic_agents.upsert_rows(
            connection, [build_opencode_session("ses_a"), ("credential", {"id": "key", "value": "PLANTED"}), *old_rows]
        )
        before = (logs / "opencode.db").read_bytes(), (logs / "opencode.db-wal").read_bytes()
        assert runtally.run_report(logs).output_tokens == 50
        assert before == ((logs / "opencode.db").read_bytes(), (logs / "opencode.db-wal").read_bytes())
        synthetic_agents.upsert_rows(
            connection, build_opencode_message("m49", "ses_a", 4900, build_opencode_tokens(9, 500))
        )
        connection.execute("delete from message where id = 'm0'")
        connection.commit()
        assert runtally.run_json("nightly", logs)["lines_read"] == 1
        assert runtally.run_report(logs).output_tokens == 549


def test_calls_are_read_from_parts_table_and_inline_content(runtally, logs):
    rows = [build_opencode_session("ses_a", version="2.8.1")]
    rows += build_opencode_message("m1", "ses_a", 1, TOKENS, build_call("c3", "grep"), is_v2=True)
    parts = [{"type": "text"}, build_call("c1", "shell", metadata={"exit": 7}), build_call("c2", "edit", "error")]
    rows += build_opencode_parts("m1", "ses_a", 1, *parts, is_v2=True)
    rows += build_opencode_message("m2", "ses_a", 2, build_opencode_tokens(0, 0), is_v2=True)
    rows += build_opencode_parts("m2", "ses_a", 2, {"type": "reasoning"}, build_call("c1", "read"), is_v2=True)
    runtally("usage", write_database(logs / "opencode.db", rows))
    assert runtally.run_sql("select request_id, tool_name, outcome from tool_calls order by all") == [
        ("opencode:m1", "edit", "failed"),
        ("opencode:m1", "grep", "ok"),
        ("opencode:m1", "shell", "nonzero_exit"),
        ("opencode:m2", "read", "ok"),
    ]
    assert runtally.run_sql("select used_lines, ignored_lines, duplicate_lines from files") == [(5, 3, 0)]


@pytest.mark.parametrize("is_v2", [False, True])
def test_call_that_an_upgrade_moves_to_parts_table_counts_once(runtally, logs, is_v2):
    call = build_call("c1", "read")
    rows = [build_opencode_session("ses_a"), *build_opencode_message("m1", "ses_a", 1, TOKENS, call, is_v2=is_v2)]
    runtally("usage", write_database(logs / "opencode.db", rows))
    runtally("usage", write_database(logs / "opencode.db", build_opencode_parts("m1", "ses_a", 1, call, is_v2=True)))
    assert runtally.run_sql("select outcome from tool_calls") == [("ok",)]


def test_updated_row_of_parts_table_replaces_its_earlier_state(runtally, logs):
    rows = [build_opencode_session("ses_a"), *build_opencode_message("m1", "ses_a", 1, TOKENS, is_v2=True)]
    rows += build_opencode_message("m2", "ses_a", 500, TOKENS, is_v2=True)
    write_database(logs / "opencode.db", rows)
    for offset, status in ((1, "running"), (900, "error")):
        parts = build_opencode_parts("m1", "ses_a", offset, build_call("c1", "read", status), is_v2=True)
        runtally("usage", write_database(logs / "opencode.db", parts))
    assert runtally.run_sql("select outcome from tool_calls") == [("failed",)]


def test_error_and_metadata_determine_outcome(runtally, logs):
    def build_error(error, **state):
        return {"status": "error", "error": error} | state

    cases = [
        ("bash", build_error("The user rejected permission to use this specific tool call."), "rejected"),
        ("bash", build_error("Error: The user rejected permission to use this"), "rejected"),
        ("bash", build_error("The user has specified a rule which prevents this"), "denied"),
        ("bash", build_error("Tool execution aborted"), "cancelled"),
        ("bash", build_error("killed", metadata={"interrupted": True, "exit": 143}), "cancelled"),
        ("bash", build_error("No match for: The user rejected permission"), "failed"),
        ("shell", build_error({"type": "tool.execution", "message": "The user has specified a rule"}), "denied"),
        ("shell", build_error({"type": "tool.execution", "message": "Permission denied: /etc"}), "failed"),
        ("shell", build_error({"type": "permission.rejected", "message": "Permission denied: shell"}), "denied"),
        ("shell", build_error({"type": "permission.rejected", "message": "use rg"}), "rejected"),
        ("shell", build_error({"type": "aborted", "message": "The user declined this tool call"}), "rejected"),
        ("shell", build_error({"type": "aborted"}), "cancelled"),
        ("shell", build_error({"type": "tool.interrupted"}), "cancelled"),
        ("execute", {"metadata": {"error": True}}, "failed"),
        ("execute", {"metadata": {"toolCalls": [{"tool": "find", "status": "error"}]}}, "ok"),
        ("lint", {"metadata": {"error": True}}, "ok"),
    ]
    calls = [build_call(f"c{index:02d}", name, **state) for index, (name, state, _) in enumerate(cases)]
    rows = [build_opencode_session("ses_a"), *build_opencode_message("m1", "ses_a", 1, TOKENS, *calls, is_v2=True)]
    error_rate = runtally.run_report(write_database(logs / "opencode.db", rows)).get_row("tool_calls.error_rate")
    assert runtally.run_sql("select outcome from tool_calls order by tool_use_id") == [case[2:] for case in cases]
    assert (error_rate["numerator"], error_rate["denominator"]) == (3, 5)


@pytest.mark.parametrize(("name", "key"), [("task", "sessionId"), ("subagent", "sessionID")])
def test_parallel_and_resumed_subagents_are_matched_by_session_id(runtally, logs, name, key):
    launches = [("ses_b", "completed"), ("ses_c", "error"), ("ses_d", "completed"), ("ses_b", "completed")]
    calls = [build_call(f"c{n}", name, status, metadata={key: id}) for n, (id, status) in enumerate(launches)]
    rows = [build_opencode_session("ses_a"), *build_opencode_message("m1", "ses_a", 1, TOKENS, *calls)]
    rows += [build_opencode_session(id, 2, parent="ses_a") for id in ("ses_b", "ses_c", "ses_d")]
    rows += build_opencode_message("m2", "ses_b", 3, TOKENS) + build_opencode_message("m3", "ses_c", 4, TOKENS)
    report = runtally.run_report(write_database(logs / "opencode.db", rows))
    assert runtally.run_sql("select agent_id, has_record from subagents order by 1") == [
        ("ses_b", True),
        ("ses_c", True),
        ("ses_d", False),
    ]
    assert report.get_row("requests.output_tokens")["is_lower_bound"]


def test_v2_compaction_is_an_event_and_with_usage_a_request(runtally, logs):
    rows = [build_opencode_session("ses_a"), build_opencode_session("ses_fork", 100)]
    for id, session in (("m1", "ses_a"), ("m2", "ses_fork")):
        rows.append(build_opencode_row(id, session, 1, "compaction", status="completed", reason="auto", tokens=TOKENS))
    rows.append(build_opencode_row("m3", "ses_a", 2, "compaction", reason="manual"))
    rows.append(build_opencode_row("m4", "ses_a", 3, "compaction", status="failed", tokens=TOKENS))
    rows.append(build_opencode_row("m5", "ses_a", 4, "compaction", status="running"))
    report = runtally.run_report(write_database(logs / "opencode.db", rows))
    assert (report.get_value("requests.count"), report.get_value("compactions.count")) == (2, 2)
    assert runtally.run_sql("select session_id, compaction_trigger from events order by occurred_at") == [
        ("ses_a", "auto"),
        ("ses_a", "manual"),
    ]


def test_v1_compaction_counts_once_across_fork_and_upgrade(runtally, logs):
    rows = [build_opencode_session("ses_a"), build_opencode_session("ses_fork", 100)]
    for id, session in (("m1", "ses_a"), ("m2", "ses_fork")):
        rows += [build_opencode_row(id, session, 1, "user"), build_opencode_row(id, session, 1, "compaction")]
        rows += build_opencode_parts(id, session, 1, {"type": "compaction", "auto": True})
    rows += [build_opencode_session("ses_v2_fork", 200), build_opencode_row("m3", "ses_v2_fork", 1, "compaction")]
    rows += build_opencode_message("m4", "ses_a", 2, TOKENS)
    report = runtally.run_report(write_database(logs / "opencode.db", rows))
    assert (report.get_value("requests.count"), report.get_value("compactions.count")) == (1, 1)
    assert runtally.run_sql("select session_id, compaction_trigger from events") == [("ses_a", "auto")]


@pytest.mark.parametrize("count", [10**15, -5])
@pytest.mark.parametrize("is_v2", [False, True])
def test_count_out_of_range_is_dropped_and_listed(runtally, logs, count, is_v2):
    tokens = build_opencode_tokens(count, 10)
    rows = [build_opencode_session("ses_a"), *build_opencode_message("m1", "ses_a", 1, tokens, is_v2=is_v2)]
    runtally("usage", write_database(logs / "opencode.db", rows))
    assert runtally.run_sql("select input_tokens, output_tokens, cost_usd from requests") == [(None, 10, None)]
    assert runtally.run_sql("select field from dropped_values") == [("data.tokens.input",)]


def test_json_storage_is_read_and_deduplicated_with_database(runtally, logs):
    session = {"id": "ses_a", "directory": "/work/old", "version": "1.1.65", "time": {"created": 1.8e12}}
    large_call = build_tool_part("completed") | {"metadata": "x" * 50_000}  # Its ids are not in the file's head.
    documents = {"session/global/ses_a": session}
    for n in (1, 2):
        ids = {"sessionID": "ses_a", "messageID": f"msg_{n}"}
        time = {"created": 1.8e12 + n, "completed": 1.8e12 + 9}
        documents[f"message/ses_a/msg_{n}"] = {
            "id": f"msg_{n}",
            "sessionID": "ses_a",
            "role": "assistant",
            "time": time,
        }
        documents[f"part/msg_{n}/prt_{n}a"] = {"id": f"prt_{n}a", "type": "text", "text": "x" * 50_000} | ids
        documents[f"part/msg_{n}/prt_{n}b"] = large_call | {"id": f"prt_{n}b"} | ids
        documents[f"part/msg_{n}/prt_{n}c"] = {"id": f"prt_{n}c"} | ids | build_step_part(TOKENS)
    for name, document in documents.items():
        write_jsonl(logs / f"storage/{name}.json", [json.dumps(document, indent=2).encode()])
    write_jsonl(logs / "storage/session_diff/ses_a.json", [build_response("excluded", 1)])
    assert runtally.run_report(logs).get_breakdown("project") == {"/work/old": 20}
    assert runtally.run_sql("select count(*) from files") == [(9,)]
    rows = build_opencode_message("msg_1", "ses_a", 1, TOKENS, build_step_part(TOKENS))
    write_database(logs / "opencode.db", [rows[0], ("part", rows[1][1] | {"id": "prt_1c"})])
    report = runtally.run_report(logs)
    assert (report.output_tokens, report.get_value("tool_calls.count")) == (20, 2)


def test_truncated_message_file_is_listed_as_invalid(runtally, logs):
    write_jsonl(logs / "storage/message/ses_a/msg_1.json", [b'{\n  "id": "msg_1",\n  "sessionID": "ses_a",\n  "ro'])
    write_jsonl(logs / "s.jsonl", [build_response("a", 1)])
    assert runtally.run_report(logs)["inputs"]["invalid_lines"] == 1


def test_database_that_the_environment_names_is_read(runtally, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("OPENCODE_DB", "work.sqlite")
    rows = [build_opencode_session("ses_a"), *build_opencode_message("m1", "ses_a", 1, TOKENS)]
    write_database(tmp_path / "opencode/work.sqlite", rows)
    assert runtally.run_report().output_tokens == 10
