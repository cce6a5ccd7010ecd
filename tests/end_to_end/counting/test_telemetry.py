"""Telemetry alone and together with logs. Costs are at Sonnet 4.6's rates: 3, 15, 3.75 or 6, and 0.30 per million."""

import pytest

from runtally.model import incremental
from runtally.model.runner import ModelRunner
from scripts.synthetic import build_line, build_prompt, build_response, build_tool_result, write_jsonl
from scripts.synthetic_agents import Rollout, build_gemini_header, build_gemini_response
from scripts.synthetic_telemetry import (
    ACCOUNT,
    append_export,
    build_batch,
    build_codex_event,
    build_event,
    build_gemini_event,
    build_request_event,
    build_tool_event,
)
from tests.support.cli import query_sessions, write_config
from tests.support.store_contents import find_files_containing, read_model_tables

TITLE = {"query_source": "generate_session_title", "model": "claude-haiku-4-5"}
SUBAGENT = {"query_source": "agent:builtin:Explore"}


def write_events(path, events, service="claude-code", **resource):
    return write_jsonl(path, [build_batch(events, service, **resource)])


def test_session_known_only_from_telemetry(runtally, logs, store):
    split = {"cache_creation_5m_tokens": 1000, "cache_creation_1h_tokens": 0}
    events = [
        build_event("user_prompt", 0, prompt="PRIVATE", vcs__repository__name="shop"),
        build_request_event("title", 1, (500, 20, 0, 0), **TITLE),
        # It ends before the response that called it does.
        build_tool_event("toolu_1", 1.9, tool_result_size_bytes="4000", tool_parameters="PRIVATE"),
        build_request_event("a", 2, ("10", "100", "1000", "9000"), effort="high", **split),
        build_request_event("suggestion", 3, (50_000, 5, 0, 0), query_source="prompt_suggestion"),
        build_request_event("b", 4, (10, 100, 1000, 10_000), **split),
        build_tool_event("toolu_2", 5, success="false", error_type="ShellError", error="PRIVATE"),
        build_event("tool_decision", 6, tool_use_id="toolu_3", tool_name="Edit", decision="reject", source="config"),
        build_tool_event("toolu_4", 7, "PRIVATE words", success="maybe"),
        build_event("compaction", 8, trigger="auto", success="true", pre_tokens="11000", post_tokens="900"),
        build_event("compaction", 9, trigger="auto", success="false"),
        build_event("api_error", 10, status_code="529", error="PRIVATE"),
        build_event("api_retries_exhausted", 10, status_code="529"),
        build_event("hook_execution_start", 0, session="throwaway"),
    ]
    report = runtally.run_report(write_events(logs / "otel.json", events, host__name="ada-laptop"))
    columns = "turns, model, cold_start_context_total, final_error, person, machine, repository"
    assert query_sessions(runtally, columns) == {
        "s1": (4, "claude-sonnet-4-6", 10_000, "http_529", ACCOUNT, "ada-laptop", "shop")
    }
    query = "select request_id, subagent_type, carried_tokens, cache_miss_reason, effort from requests order by all"
    assert runtally.run_sql(query) == [
        ("req_a", "main", 0, None, "high"),
        ("req_b", "main", 10_010, None, None),
        ("req_suggestion", "auxiliary", None, None, None),
        ("req_title", "auxiliary", None, None, None),
    ]
    assert runtally.run_sql(
        "select request_id, tool_name, outcome, result_tokens from tool_calls order by called_at"
    ) == [
        ("req_a", "Bash", "ok", 900),  # The context grew by 1,000 tokens, of which 100 were the reply.
        ("req_b", "Bash", "nonzero_exit", None),
        ("req_b", "Edit", "denied", None),
        ("req_b", "other", None, None),
    ]
    assert runtally.run_sql("select type, error_type, tokens_before from events order by occurred_at") == [
        ("compaction", None, 11_000),
        ("api_error", "http_529", None),
    ]
    assert runtally.run_sql("select field from dropped_values") == [("success",)]
    assert report.get_value("requests.subagent_rate") == 0
    assert not report.get_row("cost.total_usd")["is_lower_bound"]
    assert find_files_containing(store, "PRIVATE") == []


def test_threads_are_formed_only_where_events_identify_them(runtally, logs):
    def build_requests(session, sizes, attributes):
        return [
            build_request_event(f"{session}{index}", 10 + index, (size, 1, 0, 0), session=session, **attributes(index))
            for index, size in enumerate(sizes)
        ]

    sizes = [1000, 5000, 1100, 5100]
    events = [
        *build_requests("ids", sizes, lambda index: SUBAGENT | {"agent_id": f"a{index % 2}"}),
        *build_requests("no_ids", sizes, lambda _: SUBAGENT),
        *build_requests("old", sizes, lambda index: {"query_source": None} | ({} if index % 2 else {"model": "small"})),
        *build_requests("old_task", sizes, lambda _: {"query_source": None}),
        build_tool_event("toolu_1", 20, "Task", session="old_task", duration_ms="15000"),
        build_tool_event("toolu_2", 20, "Agent", session="ids", duration_ms="15000"),
        build_tool_event("toolu_3", 40, "Agent", session="ids"),
    ]
    runtally.run_report(write_events(logs / "otel.json", events))
    query = "select session_id, list(carried_tokens order by requested_at) from requests group by all"
    assert dict(runtally.run_sql(query)) == {
        "ids": [0, 0, 1000, 5000],
        "no_ids": [None] * 4,
        "old": [None, 0, None, 5000],
        "old_task": [None] * 4,
    }
    assert runtally.run_sql("select tool_use_id, subagent_type, has_record from subagents order by all") == [
        ("toolu_1", None, True),
        ("toolu_2", "Explore", True),
        ("toolu_3", None, False),
    ]


def test_cache_lifetime_is_inferred_from_the_reported_cost(runtally, logs):
    short_usd, long_usd = 0.0045 + 0.0375, 0.0045 + 0.06
    costs = {"5m": short_usd, "1h": long_usd, "stale_1h": 1.5 * long_usd, "mixed": 0.05325, "no_cost": None}
    events = [
        build_request_event(name, 1, (1000, 100, 10_000, 0), session=name, cost_usd=usd) for name, usd in costs.items()
    ]
    runtally.run_report(write_events(logs / "otel.json", events))
    assert query_sessions(runtally, "cost_usd, cost_is_partial") == {
        "5m": (0.042, False),
        "1h": (0.0645, False),
        "stale_1h": (0.0645, False),
        "mixed": (0.042, True),
        "no_cost": (0.042, True),
    }
    assert runtally.run_sql("select logged_cost_usd from requests where session_id = 'mixed'") == [(0.05325,)]


def test_sequence_gap_is_a_loss_only_within_a_turn_of_a_session_without_a_log(runtally, logs):
    prompt, request = "user_prompt", "api_request"
    sequences = {
        "lost": [(prompt, 0), (request, 1), (request, 4)],
        "lost_reply": [(prompt, 0), (prompt, 2), (request, 3)],
        "lost_after_resume": [(prompt, 0), (request, 1), (request, 2), (prompt, 0), (request, 2)],
        "logged": [(prompt, 0), (request, 1), (request, 4)],
        "resumed": [(prompt, 0), (request, 1), (prompt, 0), (request, 1), (prompt, 9), (request, 10)],
        "cleared": [(prompt, 50), (request, 51)],
        "reordered": [(prompt, 0), (request, 2), ("auth", 1), (request, 3)],
        "filtered": [(request, 50), (request, 55)],
    }
    events = [
        build_request_event(f"{session}{index}", index, session=session, event__sequence=number)
        if name == request
        else build_event(name, index, session, event__sequence=number)
        for session, steps in sequences.items()
        for index, (name, number) in enumerate(steps)
    ]
    write_events(logs / "otel.json", events)
    write_jsonl(logs / "log.jsonl", [build_response("logged1", 1, session="logged")])
    assert runtally.run_report(logs).get_row("cost.total_usd")["is_lower_bound"]
    assert query_sessions(runtally, "turns_are_partial") == {name: (name.startswith("lost"),) for name in sequences}


def test_unknown_event_with_token_counts_is_reported_as_drift(runtally, logs):
    events = [build_request_event("a", 1), build_request_event("b", 2, event__name="model_call")]
    report = runtally.run_report(write_events(logs / "otel.json", events))
    assert report.output_tokens == 10
    assert report.get_row("cost.total_usd")["is_lower_bound"]
    assert ["model_call" in finding["text"] for finding in report.get_findings("schema_drift")] == [True]


def write_logs(directory):
    error = {"isApiErrorMessage": True, "error": "overloaded", "message": {"model": "<synthetic>"}, "uuid": "u1"}
    records = [
        build_prompt(0),
        build_response("a", 1, (1000, 100, 0, 0), [("toolu_1", "Bash")], "tool_use"),
        build_tool_result("toolu_1", 2),
        build_response("b", 3, (1200, 2, 0, 0), stop_reason=None),
        build_line("assistant", 9, **error),
    ]
    write_jsonl(directory / "s1.jsonl", records)
    write_jsonl(directory / "old.jsonl", [build_response(name, 1, (7, 1, 0, 0), session="old") for name in "xy"])
    write_jsonl(directory / "resumed.jsonl", [build_response("r", 1, (1, 10, 0, 1000), session="resumed")])


def write_export(directory):
    first = [build_request_event("a", 1.02, (1000, 100, 0, 0), effort="high"), build_tool_event("toolu_1", 2)]
    second = [
        build_request_event("title", 1.5, (500, 20, 0, 0), **TITLE),
        build_request_event("b", 3.02, (1200, 300, 0, 0), effort="high"),
        build_event("api_error", 9.01, status_code=529),
        *(build_request_event(None, offset, (7, 5, 0, 0), session="old") for offset in (1, 2, 3)),
        build_request_event("r", 1, session="other_id"),
    ]
    write_jsonl(directory / "otel.json", map(build_batch, [first, second, first]))


@pytest.mark.parametrize("order", [(write_logs, write_export), (write_export, write_logs)])
def test_request_in_a_log_and_in_telemetry_counts_once(runtally, logs, store, tmp_path, order):
    for write in order:
        write(logs / write.__name__)
        report = runtally.run_report(logs)
    query = "select session_id, source_type, output_tokens, output_is_partial, query_source from requests order by all"
    assert runtally.run_sql(query) == [
        ("old", "log", 5, False, "repl_main_thread"),
        ("old", "log", 5, False, "repl_main_thread"),
        ("old", "telemetry", 5, False, "repl_main_thread"),
        ("resumed", "log", 10, False, "repl_main_thread"),
        ("s1", "log", 100, False, "repl_main_thread"),
        ("s1", "log", 300, False, "repl_main_thread"),
        ("s1", "telemetry", 20, False, "generate_session_title"),
    ]
    assert runtally.run_sql("select distinct person, repository from requests") == [(ACCOUNT, "shop")]
    assert query_sessions(runtally, "tool_calls") == {"s1": (1,), "old": (0,), "resumed": (0,)}
    assert runtally.run_sql("select event_id from events") == [("u1",)]
    assert runtally.run_sql("select used_lines, duplicate_lines from files where kind = 'telemetry'") == [(2, 1)]
    assert [tuple(row.values()) for row in report["telemetry_only"]] == [
        (True, "generate_session_title", 1, 0.0006, False),
        (True, "repl_main_thread", 1, 0.000096, False),
    ]
    assert "Only telemetry saw 2 requests" in " ".join(runtally("report", logs).stdout.split())
    assert runtally.run_report(logs / "write_export").output_tokens == 445
    runtally.run_report(logs, "--data", tmp_path / "fresh")
    assert read_model_tables(store) == read_model_tables(tmp_path / "fresh")


def test_merged_lake_and_forgotten_sessions(runtally, logs, store, tmp_path):
    write_logs(tmp_path / "laptop_logs")
    runtally.run_report(tmp_path / "laptop_logs", "--data", tmp_path / "laptop")
    write_export(logs)
    write_events(logs / "more.json", [build_request_event("k", 1, (1, 1000, 0, 0), session="kept")])
    runtally.run_report(logs)
    assert runtally.run_report(logs, tmp_path / "laptop/lake").output_tokens == 1445

    assert runtally("forget", "--session", "old", "--yes").exit_code == 0
    assert runtally.run_report(logs).output_tokens == 1430
    assert runtally("forget", "--project", "/work/shop", "--yes").exit_code == 0
    write_events(logs / "late.json", [build_request_event("late", 60), build_request_event("l", 60, session="old")])
    runtally.run_report(logs)
    assert set(query_sessions(runtally, "turns")) == {"kept", "other_id"}
    assert find_files_containing(store, "req_title", "req_late") == []


def test_codex_gemini_and_cowork(runtally, logs):
    codex_events = [
        build_codex_event(0, "c1", (9000, 0, 0, 0)),
        build_event("codex.sse_event", 1, "c1", event__kind="response.completed"),
        build_event("codex.api_request", 1, "c1", http__response__status_code=500),
        build_codex_event(2, "c1", (10_000, 9000, 50, 20), auth_mode="Chatgpt"),
        build_event("codex.tool_result", 3, "c1", call_id="call_1", tool_name="shell", success="true", output="é" * 9),
        build_event("codex.tool_decision", 4, "c1", call_id="call_2", decision="denied", source="User"),
        build_event("codex.tool_result", 4, "c1", call_id="call_2", tool_name="shell", success="false"),
        build_event("codex.api_request", 5, "c1", http__response__status_code=429),
    ]
    gemini_events = [
        build_gemini_event(1, "g1", (300, 0, 5, 0), role="utility_router"),
        build_gemini_event(2, "g1", (1000, 400, 30, 12)),
        build_event("gen_ai.client.inference.operation.details", 2, "g1", gen_ai__usage__input_tokens=1000),
        build_event("gemini_cli.tool_call", 3, "g1", function_name="read_file", success=True, content_length=70),
        build_gemini_event(2, "logged", (1000, 400, 30, 12)),
        build_event("gemini_cli.tool_call", 3, "logged", function_name="read_file", success=True),
    ]
    write_events(logs / "codex.json", codex_events, "codex_exec")
    write_events(logs / "gemini.json", gemini_events, "gemini-cli")
    write_events(
        logs / "cowork.json",
        [build_request_event("w", 1, session="w1", query_source="sdk", anthropic__provider="vertex")],
        "cowork",
    )
    runtally.run_report(logs)
    write_jsonl(
        logs / "session-1.jsonl", [build_gemini_header("logged"), build_gemini_response("m1", 2, (70, 0, 7, 0))]
    )
    runtally.run_report(logs)
    columns = (
        "surface, is_unattended, turns, input_tokens, output_tokens, cold_start_context_total, final_error, person"
    )
    assert query_sessions(runtally, columns) == {
        "c1": ("codex/exec", True, 2, 10_000, 50, 10_000, "http_429", ACCOUNT),
        "g1": ("gemini_cli", False, 2, 900, 47, 1000, None, ACCOUNT),
        "logged": ("gemini_cli", False, 1, 70, 7, 70, None, ACCOUNT),
        "w1": ("cowork", False, 1, 1, 10, 1000, None, ACCOUNT),
    }
    assert runtally.run_sql("select session_id, outcome, result_bytes from tool_calls order by all") == [
        ("c1", "ok", 18),
        ("c1", "rejected", None),
        ("g1", "ok", 70),
    ]
    assert runtally.run_sql("select type from events order by occurred_at") == [("api_retry",), ("api_error",)]
    query = "select session_id, billing_provider, is_subscription from requests where output_tokens in (10, 50)"
    assert sorted(runtally.run_sql(query)) == [("c1", "openai", True), ("w1", "google", False)]
    assert runtally.run_sql("select count(*) from requests where cost_usd is null") == [(0,)]


def test_codex_threads_that_have_a_rollout_use_only_that(runtally, logs):
    parent = Rollout(1).start_turn(1).add_usage(9, 0, 1)
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}
    child = Rollout(2, source=source).start_turn(2).add_usage(9, 0, 2)
    write_events(logs / "otel.json", [build_codex_event(3, log.id, (9, 0, 100, 0)) for log in (parent, child)], "codex")
    assert runtally.run_report(logs).output_tokens == 200
    write_jsonl(logs / "parent.jsonl", parent)
    write_jsonl(logs / "child.jsonl", child)
    runtally.run_report(logs)
    assert query_sessions(runtally, "output_tokens, person") == {parent.id: (3, ACCOUNT)}


def test_replay_of_telemetry_equals_that_of_the_log(runtally, logs):
    counts = [(5, 200, 20_000, 20_000 * step) for step in range(1, 9)]
    write_jsonl(logs / "log/s1.jsonl", [build_response(f"l{n}", 10 * n, usage) for n, usage in enumerate(counts)])
    split = {"cache_creation_5m_tokens": 20_000, "cache_creation_1h_tokens": 0}
    events = [build_request_event(f"t{n}", 10 * n, usage, session="s2", **split) for n, usage in enumerate(counts)]
    write_events(
        logs / "otel/logs.json", [*events, build_request_event("title", 35, (9, 9, 0, 0), session="s2", **TITLE)]
    )
    runtally.run_report(logs)
    logged, reported = (runtally.run_json("whatif", "--compact-at", "100000", "--session", s) for s in ("s1", "s2"))
    assert reported["compaction_count"] == logged["compaction_count"] > 0
    assert reported["saving_usd"] == pytest.approx(logged["saving_usd"])


def test_codex_events_after_the_end_of_the_log_make_the_total_a_lower_bound(runtally, logs):
    rollout = Rollout(1).start_turn(1).add_usage(1000, 0, 10)
    write_jsonl(logs / "rollout-1.jsonl", rollout)
    write_events(logs / "1.json", [build_codex_event(5, rollout.id, (1000, 0, 10, 0))], "codex_exec")
    assert not runtally.run_report(logs).get_row("cost.total_usd")["is_lower_bound"]
    write_events(logs / "2.json", [build_codex_event(86_400, rollout.id, (2000, 0, 10, 0))], "codex_exec")
    assert [(row["requests"], row["is_lower_bound"]) for row in runtally.run_json("usage", logs, "--by", "agent")] == [
        (1, True)
    ]


def test_plan_in_events_marks_their_requests_and_the_logs_copies_as_subscription_use(runtally, logs):
    write_jsonl(logs / "s1.jsonl", [build_response("a", 1)])
    events = [
        build_request_event("a", 1, anthropic__plan="team"),
        build_request_event("b", 1, session="s2", anthropic__plan="max"),
        build_request_event("c", 1, session="s3"),
    ]
    write_events(logs / "otel.json", events)
    runtally.run_report(logs)
    assert runtally.run_sql("select is_subscription from requests order by request_id") == [(True,), (True,), (False,)]


def test_forget_names_the_session_that_an_earlier_name_of_a_rotated_file_keeps(runtally, logs):
    path = write_events(logs / "otel.json", [build_request_event("a", 1)])
    runtally.run_report(logs)
    path.rename(logs / "otel-1.json")
    write_events(path, [build_request_event("b", 2, session="s2")])
    runtally.run_report(logs)
    output = runtally("forget", logs / "otel-1.json", "--yes").stdout
    assert "Other files have these sessions too, so they stay: s1." in output and "Forgotten" not in output


def test_requests_of_one_session_belong_to_their_own_accounts(runtally, logs):
    write_config('people = {"zed@example.com" = "Zed"}\nteams = {web = ["Zed"]}')
    emails = ["amy@example.com", "Zed@example.com", "zed@example.com"]
    write_events(logs / "otel.json", [build_request_event(str(n), n, user__email=e) for n, e in enumerate(emails)])
    rows = runtally.run_json("usage", logs, "--by", "team,person")
    assert [(row["team"], row["person"], row["requests"]) for row in rows] == [
        ("web", "Zed", 2),
        ("unknown", "amy@example.com", 1),
    ]


def test_attribution_follows_an_export_that_is_moved(runtally, logs):
    write_config("".join(f'[[attribution]]\nsource = "{name}"\nperson = "{name}"\n' for name in ("ada", "bo")))
    path = write_events(logs / "ada/otel.json", [build_request_event("a", 1, user__email=None)])
    assert runtally.run_report(logs).get_breakdown("person") == {"ada": 10}
    path.parent.rename(logs / "bo")
    assert runtally.run_report(logs).get_breakdown("person") == {"bo": 10}


def test_night_rebuilds_only_the_sessions_with_new_events(runtally, logs, store, tmp_path, monkeypatch):
    def write_night(number):
        """Each file continues the last one's session and starts the next, which would chain all files."""
        events = [build_request_event(f"{number}_{n}", number, session=f"s{n}") for n in (number, number + 1)]
        write_events(logs / f"{number}.json", events)

    for night in range(5):
        write_night(night)
    runtally.run_report(logs)
    built_sessions, finish_pass = set(), ModelRunner.finish_pass

    def record_sessions(runner):
        if runner.connection.execute("from duckdb_tables() where table_name = 'telemetry__sessions'").fetchall():
            built_sessions.update(runner.connection.execute("select session_id from telemetry__sessions").fetchall())
        finish_pass(runner)

    monkeypatch.setattr(ModelRunner, "finish_pass", record_sessions)
    write_night(5)
    runtally.run_report(logs)
    assert built_sessions == {("s5",), ("s6",)}
    monkeypatch.setattr(incremental, "LINES_PER_PASS", 25)
    runtally.run_report(logs, "--data", tmp_path / "fresh")
    assert read_model_tables(store) == read_model_tables(tmp_path / "fresh")


def test_generated_export_has_its_known_totals(runtally, logs):
    append_export(logs, 600)
    runtally.run_report(logs)
    query = "select count(*), max(abs(cost_usd - logged_cost_usd)) < 1e-9 from requests"
    assert runtally.run_sql(query) == [((logs / "logs.json").read_text().count('"api_request"'), True)]
