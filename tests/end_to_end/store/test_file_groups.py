"""Files that share an identifier form one group, which an incremental build recomputes as a unit."""

import pytest

from scripts import synthetic, synthetic_agents
from scripts.synthetic import build_fork, build_line, build_response, build_tool_result, write_jsonl
from scripts.synthetic_agents import Rollout, build_gemini_header, build_gemini_response
from scripts.synthetic_pi import build_pi_entry, build_pi_header, build_pi_response, convert_to_pi_version_1
from tests.support.cli import load_output_tokens
from tests.support.inputs import write_session
from tests.support.store_contents import read_model_tables

OTHER_SESSION = {"session": "s2"}
ATTEMPT = synthetic.build_attempt()
CARRIED_LOG = [
    {"shape": "session", "session_id": "s1", "agent": "claude_code"},
    {"shape": "context", "session_id": "s1", "agent": "claude_code", "context_id": "1"},
    {"shape": "request", "session_id": "s1", "row_id": "req_a", "context_id": "1", "output_tokens": 10},
]
PARENT = Rollout(1).start_turn(1).add_usage(9, 0, 9)


def clear_request_id(record):
    return record | {"requestId": None}


def build_opencode_export(session, offset, parent=None, message="m"):
    info = {"id": session, "parentID": parent, "time": {"created": 1.8e12 + offset}}
    data = {"id": message, "role": "assistant", "time": {"created": 1.8e12 + 5 + bool(parent)}}
    return [
        {
            "info": info,
            "messages": [{"info": data | {"tokens": synthetic_agents.build_opencode_tokens(1, 1)}, "parts": []}],
        }
    ]


def build_opencode_parts_export(session, part):
    [export] = build_opencode_export(session, 0, message=f"m_{session}")
    export["messages"][0]["info"]["role"] = "user" if part["type"] == "compaction" else "assistant"
    export["messages"][0]["parts"].append(part | {"id": "p"})
    return [export]


def remove_turn_records(rollout):
    """Return `rollout` as a Codex release without turn ids writes it."""
    return [item for item in rollout if "turn_id" not in item["payload"]]


# Per link type: the records of the first file, those of the second, and optionally the second file's name.
CASES = {
    "request id": ([build_response("a", 1)], [build_response("a", 2, **OTHER_SESSION)]),
    "carried request": (
        [synthetic.build_run_attempt("t", 0, "s1", log=CARRIED_LOG)],
        [build_response("a", 2, **OTHER_SESSION)],
    ),
    "message and time": (
        [clear_request_id(build_response("a", 1))],
        [clear_request_id(build_response("a", 1, **OTHER_SESSION))],
    ),
    "forked from": (
        [clear_request_id(build_response("a", 1))],
        [clear_request_id(build_response("a", 9, forkedFrom={"sessionId": "s1"}, **OTHER_SESSION))],
    ),
    "call and result": (
        [build_response("a", 1, tools=[("toolu_1", "Read")])],
        [build_tool_result("toolu_1", 2, **OTHER_SESSION)],
    ),
    "event": tuple([build_line("system", 1, s, subtype="compact_boundary", uuid="u")] for s in ("s1", "s2")),
    "invocation": tuple([synthetic.build_slash_command(1, "deploy", session=s, uuid="u")] for s in ("s1", "s2")),
    "session": ([build_response("a", 1)], [build_response("b", 2)]),
    "teammate": (
        [
            build_response("a", 1, tools=[("t", "Agent")]),
            build_tool_result("t", 2, toolUseResult={"status": "teammate_spawned", "name": "ada", "team_name": "red"}),
        ],
        [build_response("b", 9, teamName="red", agentName="ada", **OTHER_SESSION)],
    ),
    "handover": ([build_response("b", 2, **OTHER_SESSION)], [build_line("continued-in", 3, continuedInSessionId="s2")]),
    "side file": (
        [build_response("a", 1, isSidechain=True, agentId="a1")],
        [{"agentType": "Explore"}],
        "s1/subagents/agent-a1.meta.json",
    ),
    "path": ([build_response("a", 1), b"{damaged"], [build_response("b", 2, **OTHER_SESSION)], "first.jsonl"),
    "run record": ([build_response("a", 1)], [synthetic.build_run_record("s1", task="docs")]),
    "stream": ([build_response("a", 1)], [synthetic.build_stream_result("r", (1, 1, 1, 1), "s1")]),
    "export's session": ([build_response("a", 1)], [synthetic.build_attempt(sdkSessionId="s1")]),
    "export's attempt and stage": ([ATTEMPT], [synthetic.build_stage([ATTEMPT], turnCount=99)]),
    "export's attempt and run": ([ATTEMPT], [synthetic.build_pipeline([ATTEMPT])]),
    "attempt's session": ([build_response("a", 1)], [synthetic.build_run_attempt("docs", 0, "s1")]),
    "attempt's end": (
        [synthetic.build_run_attempt("docs", 0, outcome=None, ended_at=None)],
        [synthetic.build_run_attempt("docs", 0)],
    ),
    "codex thread": (PARENT, Rollout(1).start_turn(2).add_usage(5, 0, 5)),
    "codex turn": (PARENT, Rollout(2).start_turn(1).add_usage(9, 0, 9)),
    "codex fork": (
        remove_turn_records(PARENT),
        remove_turn_records(Rollout(2, 50, forked_from_id=PARENT.id).add_usage(9, 0, 9)),
    ),
    "codex parent": (PARENT, Rollout(2, 50, parent_thread_id=PARENT.id).start_turn(2).add_usage(5, 0, 5)),
    "codex root": (PARENT, Rollout(2, 50, session_id=PARENT.id).start_turn(2).add_usage(5, 0, 5)),
    "codex launch": (
        Rollout(2).add_record("event_msg", type="collab_agent_spawn_end", new_thread_id=PARENT.id),
        PARENT,
    ),
    "codex guardian": (
        Rollout(1).start_turn(1).add_guardian_response("r1", 5, 0, 5),
        Rollout(2, source={"subagent": {"other": "guardian"}}).start_turn(2).add_usage(5, 0, 5, response_id="r1"),
    ),
    "codex exec": ([synthetic.build_run_attempt("docs", 0, "t1")], [{"type": "thread.started", "thread_id": "t1"}]),
    "gemini message": tuple(
        [build_gemini_header(s), build_gemini_response("m", 1, (1, 0, 1, 0))] for s in ("g1", "g2")
    ),
    "gemini session": (
        [build_gemini_header("g1"), build_gemini_response("m", 1, (1, 0, 1, 0))],
        [build_gemini_header("g1", -5)],
    ),
    "opencode fork": (build_opencode_export("ses_a", 0), build_opencode_export("ses_b", 100, message="n")),
    "opencode parent": (build_opencode_export("ses_a", 0), build_opencode_export("ses_b", 1, "ses_a", "n")),
    "opencode subagent": (
        build_opencode_parts_export(
            "ses_a", {"type": "tool", "tool": "task", "state": {"metadata": {"sessionId": "ses_b"}}}
        ),
        build_opencode_export("ses_b", 1, "ses_c", "n"),
    ),
    "opencode compaction": tuple(build_opencode_parts_export(s, {"type": "compaction"}) for s in ("ses_a", "ses_b")),
    "pi session": ([build_pi_header("p1"), build_pi_response(1)], [build_pi_header("p1", -5)]),
    "pi entry id": (
        [build_pi_header("p2", 50), build_pi_response(1, timestamp=None)],
        [build_pi_header("p1"), build_pi_response(1)],
    ),
    "pi request time": (
        [build_pi_header("p2", 50), convert_to_pi_version_1(build_pi_response(1))],
        [build_pi_header("p1"), build_pi_response(1)],
    ),
    "pi compaction": tuple([build_pi_header(s), build_pi_entry("compaction", 1)] for s in ("p2", "p1")),
}


@pytest.mark.parametrize("name", CASES)
def test_incremental_load_of_linked_files_equals_rebuild(runtally, logs, store, name):
    first, second, *second_file_name = CASES[name]
    write_jsonl(logs / "first.jsonl", first)
    runtally("usage", logs)
    write_jsonl(logs / (second_file_name or ["second.jsonl"])[0], second)
    assert runtally("usage", logs).exit_code == 0
    assert len(runtally.run_sql("select distinct group_id from internal.file_groups")) == 1
    incremental_tables = read_model_tables(store)
    (store / "runtally.duckdb").unlink()
    runtally("usage", logs)
    assert incremental_tables == read_model_tables(store)


def test_long_fork_chain_forms_one_file_group(runtally, logs):
    for n in range(300):
        inherited_records = build_fork([build_response(str(n - 1), 10 * n - 9)], f"s{n}", 10 * n) if n else []
        write_jsonl(logs / f"{n}.jsonl", [*inherited_records, build_response(str(n), 10 * n + 1, session=f"s{n}")])
    load_output_tokens(runtally, logs)
    write_session(logs, "s0")
    assert load_output_tokens(runtally, logs) == 3010
    assert runtally.run_sql("select count(distinct group_id) from internal.file_groups") == [(1,)]
