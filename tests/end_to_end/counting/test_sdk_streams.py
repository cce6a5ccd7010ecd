"""Counting rules for Agent SDK streams."""

import json

from scripts import synthetic
from scripts.synthetic import (
    build_stream_init,
    build_stream_response,
    build_stream_result,
    build_usage,
    encode_jsonl,
    write_jsonl,
)

CRASH_FIELDS = {"subtype": "error_during_execution", "is_error": True}
ATTEMPT_COLUMNS = "output_tokens, usage_source, usage_is_partial, outcome, turn_count, tool_use_count"


def build_uncached_counts(tokens):
    return 1, tokens, 0, 0


def load_attempts(runtally, logs):
    runtally.run_report(logs)
    return {id: tuple(rest) for id, *rest in runtally.run_sql(f"select session_id, {ATTEMPT_COLUMNS} from attempts")}


def build_stream_event(kind, **overrides):
    return {"type": "stream_event", "event": {"type": kind, **overrides}}


def test_each_session_in_stream_file_is_one_attempt(runtally, logs):
    tools = [("t1", "Read"), ("t2", "Bash")]
    sessions = {
        "turns": [
            build_stream_init(),
            build_stream_response("a", build_uncached_counts(1), tools[:1]),
            build_stream_response("a", build_uncached_counts(1), tools),
            build_stream_result("1", build_uncached_counts(100), num_turns=2),
            build_stream_result("2", build_uncached_counts(250)),
        ],
        "cleared": [
            build_stream_init(),
            build_stream_result("1", build_uncached_counts(100)),
            {"type": "conversation_reset"},
            build_stream_result("2", build_uncached_counts(300)),
        ],
        "crashed-later": [
            build_stream_init(),
            build_stream_result("1", build_uncached_counts(100)),
            build_stream_response("a", build_uncached_counts(1)),
            build_stream_result("2", (0, 0, 0, 0), **CRASH_FIELDS),
        ],
        "crashed": [
            build_stream_init(),
            build_stream_response("a", build_uncached_counts(3)),
            build_stream_response("a", build_uncached_counts(3), tools),
            build_stream_result("1", (0, 0, 0, 0), **CRASH_FIELDS),
        ],
        "nothing": [build_stream_init(), build_stream_result("1", (0, 0, 0, 0), is_error=True)],
        "free": [build_stream_init(), build_stream_result("1", (0, 0, 0, 0))],
        "killed": [
            build_stream_init(),
            build_stream_event("message_start", message={"id": "msg_a"}),
            build_stream_response("a", build_uncached_counts(1)),
            build_stream_event("message_delta", usage=build_usage(build_uncached_counts(70))),
        ],
        "per-turn": [
            build_stream_init(),
            build_stream_result("1", None, usage=build_usage(build_uncached_counts(10))),
            build_stream_result("2", None, usage=build_usage(build_uncached_counts(20))),
        ],
    }
    write_jsonl(
        logs / "many.log",
        [b"npm warn something", *(event | {"session_id": id} for id, events in sessions.items() for event in events)],
    )
    assert load_attempts(runtally, logs) == {
        "turns": (250, "result", False, "succeeded", 3, 2),
        "cleared": (400, "result", False, "succeeded", 2, 0),
        "crashed-later": (100, "result", True, "failed", 2, 0),
        "crashed": (3, "partial", True, "failed", 1, 2),
        "nothing": (None, "none", False, "failed", 1, 0),
        "free": (0, "result", False, "succeeded", 1, 0),
        "killed": (70, "partial", True, None, None, 0),
        "per-turn": (30, "result", False, "succeeded", 2, 0),
    }
    assert runtally.run_sql("select count(*) from runs") == [(0,)]


def test_streams_load_from_every_container_format(runtally, logs):
    def build_events(session):
        return [
            build_stream_init(session),
            build_stream_response("a", build_uncached_counts(1), [("t", "Read")], session),
            build_stream_result("1", build_uncached_counts(50), session),
        ]

    (logs / "execution.json").write_text(json.dumps(build_events("action"), indent=2))
    (logs / "verbose.json").write_text(json.dumps(build_events("verbose")))
    (logs / "cut.json").write_text(json.dumps(build_events("cut"), indent=2)[:-40])
    (logs / "result.json").write_text(json.dumps(build_events("bare")[-1], indent=2))
    (logs / "powershell.txt").write_text(encode_jsonl(build_events("redirected")).decode(), "utf-16")
    (logs / "empty.json").write_text("[]")
    complete_attempt = (50, "result", False, "succeeded", 1, 1)
    assert load_attempts(runtally, logs) == {
        **dict.fromkeys(("action", "verbose", "redirected"), complete_attempt),
        "bare": (*complete_attempt[:-1], None),
        "cut": (1, "partial", True, None, None, 1),
    }


def test_session_split_across_files_is_one_attempt(runtally, logs):
    for session, version in (("old", "2.1.178"), ("new", "2.1.277")):
        first = [build_stream_init(session, version), build_stream_result("1", build_uncached_counts(100), session)]
        write_jsonl(logs / f"{session}-first.jsonl", first)
        write_jsonl(logs / f"{session}-copy.jsonl", first)
        write_jsonl(
            logs / f"{session}-resumed.jsonl",
            [build_stream_init(session, version), build_stream_result("2", build_uncached_counts(150), session)],
        )
    assert {id: (row[0], row[4]) for id, row in load_attempts(runtally, logs).items()} == {
        "old": (250, 2),
        "new": (150, 2),
    }


def test_resumed_calls_are_ordered_by_cumulative_usage_not_file_name(runtally, logs):
    for session, names in (("up", "12"), ("down", "21")):
        write_jsonl(
            logs / f"{session}{names[0]}.jsonl",
            [build_stream_init(session), build_stream_result("1", build_uncached_counts(100), session, **CRASH_FIELDS)],
        )
        write_jsonl(
            logs / f"{session}{names[1]}.jsonl",
            [build_stream_init(session), build_stream_result("2", build_uncached_counts(300), session)],
        )
    calls = [
        build_stream_result(str(tokens), build_uncached_counts(tokens), "appended", result_index=0)
        for tokens in (100, 300)
    ]
    write_jsonl(
        logs / "appended.jsonl", [{"type": "user", "message": {}}, build_stream_init("appended", "2.1.200"), *calls]
    )
    assert {id: (row[0], row[3]) for id, row in load_attempts(runtally, logs).items()} == {
        "up": (300, "succeeded"),
        "down": (300, "succeeded"),
        "appended": (400, "succeeded"),
    }


def test_non_json_lines_between_documents_are_rejected_alone(runtally, logs):
    arrays = [
        json.dumps([build_stream_result("1", build_uncached_counts(5), session)], indent=indent)
        for session, indent in (("a", None), ("b", 2))
    ]
    (logs / "runs.json").write_text("\n".join(["warning: old node", arrays[0], "Error: boom", arrays[1]]))
    assert load_attempts(runtally, logs).keys() == {"a", "b"}
    assert runtally.run_sql("select count(*) from invalid_lines") == [(2,)]


def test_forked_stream_excludes_parent_total(runtally, logs):
    def write_stream(session, own_tokens, cumulative_tokens):
        response = synthetic.build_stream_response(session, (own_tokens, 1, 0, 0), session=session)
        result_event = synthetic.build_stream_result(
            session, (cumulative_tokens, 1, 0, 0), session, usage=build_usage((own_tokens, 1, 0, 0))
        )
        write_jsonl(
            logs / f"{session}.jsonl",
            [
                synthetic.build_stream_init(session),
                response,
                result_event | {"total_cost_usd": cumulative_tokens / 1e5},
            ],
        )

    write_stream("base", 100_000, 100_000)
    for number in range(3):
        write_stream(f"fork{number}", 1000, 101_000)
    write_jsonl(
        logs / "429.jsonl", [synthetic.build_stream_result("r", None, "limited", is_error=True, api_error_status=429)]
    )
    report = runtally.run_report(logs)
    assert report.get_value("attempts.all.input_tokens") == 103_000
    query = "select error_type, cost_usd from attempts where session_id in ('base', 'limited') order by session_id"
    assert runtally.run_sql(query) == [(None, 1), ("http_429", None)]


def test_sessions_that_share_their_files_in_either_order_count_once(runtally, logs):
    for name, totals in (("x", (10, 20)), ("y", (20, 10))):
        results = (
            build_stream_result(name + id, (1, total, 0, 0), id) for id, total in zip(("k1", "k2"), totals, strict=True)
        )
        write_jsonl(logs / f"{name}.jsonl", [build_stream_init("k1"), build_stream_init("k2"), *results])
    runtally.run_report(logs)
    assert runtally.run_sql("select session_id, output_tokens from attempts order by all") == [("k1", 20), ("k2", 20)]
