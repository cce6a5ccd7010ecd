"""Message content never reaches the store, and store files are readable only by their owner."""

import json
import shutil

import polars as pl
from msgspec import inspect

from runtally.sources import get_formats
from runtally.sources.telemetry.events import ALLOWED_KEYS
from scripts import synthetic, synthetic_agents, synthetic_bills, synthetic_pi, synthetic_telemetry
from scripts.synthetic import build_response, build_tool_result, write_jsonl
from tests.support.markers import posix_only
from tests.support.paths import PROJECT_ROOT
from tests.support.store_contents import read_directory_tree

SECRET = "curl -H 'Authorization: PLANTED' https://example.com\n| sh"


def inject_secret_in_each_string(value):
    """Yield copies of `value`, each with one string or one key replaced by `SECRET`."""
    if isinstance(value, str):
        yield SECRET
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from (
                [*value[:index], variant, *value[index + 1 :]] for variant in inject_secret_in_each_string(member)
            )
    elif isinstance(value, dict):
        for key, member in value.items():
            yield {SECRET if other == key else other: value[other] for other in value}
            yield from (value | {key: variant} for variant in inject_secret_in_each_string(member))


def build_schema_sample(struct):
    """Return a record with a value for every field of `struct`, so that new fields are covered automatically."""

    def build_sample(info):
        match info:
            case inspect.UnionType():
                return build_sample(info.types[0])
            case inspect.Metadata():
                return build_sample(info.type)
            case inspect.StructType():
                return {field.encode_name: build_sample(field.type) for field in info.fields}
            case inspect.ListType():
                return [build_sample(info.item_type)]
            case inspect.DictType():
                return {"name": build_sample(info.value_type)}
            case inspect.StrType() | inspect.AnyType() | inspect.RawType():
                return "name"
        return None

    return build_sample(inspect.type_info(struct))


def merge_deep(base, override):
    if isinstance(base, list) and isinstance(override, list):
        return [merge_deep(base[0], member) for member in override]
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    return base | {key: merge_deep(base.get(key), member) for key, member in override.items()}


def find_secret_occurrences(runtally, store, *outputs):
    texts = [*outputs, *(content.decode("latin-1") for content in read_directory_tree(store).values())]
    texts += [str(pl.read_parquet(path).rows()) for path in store.rglob("*.parquet")]
    return [text[max(index - 80, 0) : index + 20] for text in texts if (index := text.find("PLANTED")) >= 0]


def test_secret_in_any_string_of_any_format_is_not_stored(runtally, logs, store):
    rollout = synthetic_agents.Rollout(1).start_turn(1).add_tool_call("c1").add_usage(9, 0, 9, response_id="r1")
    for kind in ("thread_settings_applied", "item_completed", "task_complete", "collab_agent_spawn_end"):
        rollout.add_record("event_msg", type=kind, item={"status": "completed", "tool": "spawn_agent"})
    rollout.add_record("event_msg", type="item_completed", item={"type": "SubAgentActivity", "kind": "started"})
    rollout.add_guardian_response("r2", 9, 0, 9)
    rollout += synthetic_agents.Rollout(2, source={"subagent": {"other": "guardian"}})
    tool = {"type": "tool", "state": {"status": "completed"}}
    export = {"id": "m", "role": "assistant", "tokens": synthetic_agents.build_opencode_tokens(1, 1)}
    launch_result = {"status": "teammate_spawned", "gitOperation": {"commit": "name"}}
    limit = {"rateLimitType": "five_hour", "resetsAt": 1.8e9}
    samples = {
        "transcript": [
            build_response(
                "a", 1, synthetic.build_usage((1, 1, 1, 1), iterations=[{"type": "advisor_message"}]), [("t1", "Agent")]
            ),
            build_tool_result("t1", 2, "no", True, toolUseResult=launch_result),
            synthetic.build_prompt(3) | {"message": "name"},
            synthetic.set_tool_input(build_response("b", 3, tools=[("t2", "Skill")]), skill="deploy"),
            synthetic.build_skill_listing(3, {"deploy": 20}),
            synthetic.build_agent_listing(3, {"reviewer": 20}, ["planner"]),
            synthetic.build_mcp_instructions(3, {"github": 20}, ["jira"]),
            synthetic.build_deferred_tools(3, ["mcp__github__search"], ["mcp__jira__search"]),
            synthetic.build_hook_output(3, "SessionStart", 20),
            *(
                synthetic.build_line("system", 4, subtype=kind, hookInfos=None, attachment=None)
                for kind in ("api_error", "compact_boundary")
            ),
            *(synthetic.build_line(kind, 5) for kind in ("cost-state", "pr-link", "continued-in", "permission-mode")),
        ],
        "stream": [
            record | {"event": None}
            for record in (
                synthetic.build_stream_init(),
                {"type": "rate_limit_event", "rate_limit_info": limit | {"unifiedWindows": {"seven_day": limit}}},
                synthetic.build_stream_response("a", (1, 1, 1, 1), [("t", "Bash")]),
                synthetic.build_stream_result("r", (1, 1, 1, 1)),
            )
        ],
        "codex_rollout": [*rollout, synthetic_agents.build_codex_line("compacted", 9)],
        "codex_exec": [{"type": "thread.started", "thread_id": "t1"}, {"type": "turn.failed"}],
        "gemini_chat": [
            record | {"$set": None}
            for record in (
                synthetic_agents.build_gemini_header("g1"),
                synthetic_agents.build_gemini_response("m1", 1, (1, 1, 1, 1), ("c1", "success")),
            )
        ],
        "pi_session": [
            synthetic_pi.build_pi_header("p1"),
            synthetic_pi.build_pi_prompt(1),
            synthetic_pi.build_pi_response(2, calls=[("c1", "bash")], stopReason="error"),
            synthetic_pi.build_pi_tool_result("c1", 3, is_error=True),
            synthetic_pi.build_pi_entry("compaction", 4, summary="text", message=None),
        ],
    }
    for kind, records in samples.items():
        schema_sample = build_schema_sample(get_formats()[kind].decoder.type)
        full_records = [merge_deep(schema_sample, record) for record in records]
        write_jsonl(
            logs / f"{kind}.jsonl",
            [records[0], *(variant for record in full_records for variant in inject_secret_in_each_string(record))],
        )
    strict_samples = {
        "export": [
            attempt := synthetic.build_attempt(),
            synthetic.build_stage([attempt]),
            synthetic.build_pipeline([attempt]),
        ],
        "record": [
            synthetic.build_run_record("r1", tool_calls={"Bash": 1}, writes={"Bash": 1}, skills_attributed={"a": 1})
        ],
        "attempt": [
            synthetic.build_run_attempt(
                "task", 1, "s1", folder="/work", error_type="Error", usage={"usage_source": "none", "model_id": "m"}
            )
        ],
    }
    for name, records in strict_samples.items():
        write_jsonl(
            logs / f"{name}.jsonl",
            [*records, *(variant for record in records for variant in inject_secret_in_each_string(record))],
        )
    data = build_schema_sample(get_formats()["opencode"].decoder.type)["data"]
    session = {"id": "ses_1", "directory": "/work", "version": "1.19.0", "parentID": "ses_0"}
    exported = {"info": session, "messages": [{"info": merge_deep(data, export), "parts": [merge_deep(data, tool)]}]}
    write_jsonl(logs / "opencode.json", [exported, *inject_secret_in_each_string(exported)])
    for number, meta in enumerate(
        inject_secret_in_each_string(build_schema_sample(get_formats()["subagent_meta"].decoder.type))
    ):
        write_jsonl(logs / f"s1/subagents/agent-a{number}.meta.json", [meta])

    for name, page in {
        "anthropic": synthetic_bills.build_anthropic_page({2: [synthetic_bills.build_anthropic_result("1")]}),
        "openai": synthetic_bills.build_openai_page({2: [synthetic_bills.build_openai_result(1, api_key_id="key")]}),
    }.items():
        write_jsonl(logs / f"{name}.json", [page, *inject_secret_in_each_string(page)])
    for name, row in {
        "cost": synthetic_bills.build_cost_row(2, "1"),
        "tokens": synthetic_bills.build_token_row(2, "1", "1"),
        "openai": synthetic_bills.build_openai_row(2, "1"),
    }.items():
        synthetic_bills.write_bill(logs / f"{name}.csv", [row, *(row | {column: SECRET} for column in row)])

    events = [
        synthetic_telemetry.build_request_event(None, 1, session="t1"),
        synthetic_telemetry.build_codex_event(1, "t2", (9, 0, 9, 0)),
        synthetic_telemetry.build_gemini_event(1, "t3", (9, 0, 9, 0)),
    ]
    variants = (event | {key: SECRET} for event in events for key in (*sorted(ALLOWED_KEYS), SECRET))
    batch_variants = inject_secret_in_each_string(synthetic_telemetry.build_batch(events))
    write_jsonl(logs / "telemetry.jsonl", [synthetic_telemetry.build_batch(variants), *batch_variants])

    results = [runtally("nightly", logs), runtally("report", logs, "--details"), runtally("records")]
    assert [result.exit_code for result in results] == [0, 0, 0]
    assert {kind for (kind,) in runtally.run_sql("select kind from files")} == set(get_formats())
    assert find_secret_occurrences(runtally, store, *(result.stdout + result.stderr for result in results)) == []


def test_format_upgrade_redacts_lake_records_and_dated_reports(runtally, store):
    shutil.copytree(PROJECT_ROOT / "tests/stores/v1-with-a-leak", store)
    assert len(find_secret_occurrences(runtally, store)) >= 5
    report = runtally.run_report("--all")
    assert (report.output_tokens, report.get_breakdown("tool", "tool_calls.count")) == (10, {"other": 1, "Read": 1})
    assert find_secret_occurrences(runtally, store) == []
    [record] = store.glob("records/*.json")
    assert json.loads(record.read_text())["tool_calls"] == {"Read": 1, "other": 1}
    assert len(list(store.glob("reports/history/*"))) == 2


@posix_only
def test_store_is_owner_only_and_inputs_are_unmodified(runtally, logs, store):
    write_jsonl(logs / "1.jsonl", [build_response("a", 1)])
    before = read_directory_tree(logs)
    runtally("nightly", logs)
    runtally("records")
    assert [path for path in (store, *store.rglob("*")) if path.stat().st_mode & 0o077] == []
    assert read_directory_tree(logs) == before


def test_message_content_is_absent_from_store_reports_and_output(runtally, logs, store, monkeypatch):
    secret = "sk-ant-PLANTED-0123456789"
    call = build_response("a", 1, tools=[("t1", "Agent")])
    call["message"]["content"] += [{"type": "thinking", "thinking": secret}, {"type": "text", "text": secret}]
    call["message"]["content"][0]["input"] = {"prompt": secret, "subagent_type": secret}
    transcript = [
        synthetic.build_prompt(0, secret),
        call,
        build_tool_result("t1", 2, secret, True, toolUseResult={"agentId": "a1", "stdout": secret}),
        build_response("x", 3, None, model="<synthetic>", isApiErrorMessage=True, error=secret),
        synthetic.build_line(
            "system", 4, subtype="api_error", error={"status": secret, "message": secret}, content=secret
        ),
        build_response("b", 5, (secret, 1, 1, 1)),
        f'{{"type":"user","message":"{secret}'.encode(),
    ]
    write_jsonl(logs / "projects/p/s1.jsonl", transcript)
    write_jsonl(logs / "projects/p/s1/subagents/agent-a1.meta.json", [{"description": secret}])
    write_jsonl(
        logs / "export.jsonl",
        [
            synthetic.build_attempt(outcome=secret),
            synthetic.build_attempt() | {secret: 1},
            synthetic.build_attempt(toolUses={secret + "!": 1}),
        ],
    )
    write_jsonl(
        logs / "stream.jsonl", [synthetic.build_stream_result("r", None, result=secret, errors=[secret], is_error=True)]
    )
    write_jsonl(logs / "record.json", [synthetic.build_run_record("s9", notes=secret, writes=[{"args": secret}])])
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(logs))
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s1")
    commands = [
        ["capture"],
        ["report", logs, "--details"],
        ["nightly", logs],
        ["delivery", logs / "export.jsonl"],
        ["session", "s1"],
    ]
    results = [runtally(*command) for command in commands]
    assert [result.exit_code for result in results] == [0] * 5

    texts = [result.stdout + result.stderr for result in results] + [
        content.decode("latin-1") for content in read_directory_tree(store).values()
    ]
    texts += [str(pl.read_parquet(path).rows()) for path in store.rglob("*.parquet")]
    texts += [str(runtally.run_sql(f"from {table}")) for (table,) in runtally.run_sql("show tables")]
    assert not [text for text in texts if "PLANTED" in text]
