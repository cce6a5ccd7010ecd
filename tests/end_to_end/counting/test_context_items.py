"""Items in Claude Code's context. For the synthetic model, 37 bytes are 10 tokens."""

import pytest

from scripts.synthetic import (
    build_agent_listing,
    build_deferred_tools,
    build_fork,
    build_hook_output,
    build_line,
    build_mcp_instructions,
    build_prompt,
    build_response,
    build_skill_listing,
    build_slash_command,
    set_tool_input,
    write_jsonl,
)
from tests.support.store_contents import find_files_containing

WRITE_USD, READ_USD = 3.75e-6, 0.3e-6
DAY = 86_400
WRITE, READ = (0, 10, 20_000, 0), (0, 10, 0, 20_000)
SUBAGENT = {"isSidechain": True, "agentId": "a1"}


def assign_session(session, project, records):
    return [record | {"sessionId": session, "cwd": f"/work/{project}"} for record in records]


def build_call(name, offset, tool, **tool_input):
    return set_tool_input(build_response(name, offset, READ, [(f"toolu_{name}", tool)]), **tool_input)


def build_sessions():
    """Each project tests one behaviour."""
    skills = [
        "called",
        "typed",
        "attributed",
        "preloaded",
        "kit:short",
        "kit:idle",
        "spare:a",
        "spare:b",
        "cli:a",
        "seo",
    ]
    hook_success = {"type": "hook_success", "content": "x" * 370}
    preload = [{"type": "text", "text": "<command-message>x</command-message>\n<command-name>preloaded</command-name>"}]
    yield assign_session(
        "uses",
        "uses",
        [
            build_skill_listing(0, dict.fromkeys(skills, 370)),
            build_agent_listing(0, dict.fromkeys(["Explore", "general-purpose", "Plan", "worker"], 370)),
            build_deferred_tools(0, ["WebFetch", "mcp__claude_ai_My_Drive__search_pages", "mcp__jira__search_issues"]),
            build_mcp_instructions(0, dict.fromkeys(["claude.ai My Drive", "docs", "claude.ai Mail", "ide"], 370)),
            build_line("attachment", 0, attachment=hook_success | {"hookName": "Start", "hookEvent": "SessionStart"}),
            build_line("attachment", 0, attachment=hook_success | {"hookName": "Stop", "hookEvent": "Stop"}),
            build_response("u0", 1, WRITE),
            build_call("u1", 2, "Skill", skill="called") | {"attributionSkill": "called"},
            build_call("u2", 3, "Skill", skill="/called", args="PRIVATE"),
            build_call("u3", 4, "Skill", skill="short"),
            build_call("u4", 5, "Skill", skill="PRIVATE"),
            build_slash_command(6, "typed"),
            build_slash_command(6, "cli:PRIVATE"),
            build_prompt(6, "What does <command-name>/seo</command-name> mean?"),
            build_response("u5", 7, READ, attributionSkill="attributed"),
            build_call("u6", 8, "Agent", subagent_type="explore"),
            build_call("u7", 9, "Agent", prompt="PRIVATE"),
            build_call("u8", 10, "mcp__claude_ai_My_Drive__search_pages"),
            build_call("u9", 11, "ReadMcpResourceTool", server="docs"),
            build_prompt(12, preload, **SUBAGENT),
            build_response("u10", 13, WRITE, attributionAgent="worker", **SUBAGENT),
        ],
    )
    parent = [
        build_skill_listing(0, {"copied": 3700}),
        build_slash_command(0, "copied", uuid="prompt"),
        build_response("p1", 1, WRITE),
        build_response("p2", 2, READ),
    ]
    yield assign_session("parent", "forks", parent)
    yield assign_session("parent", "forks", parent)
    yield assign_session("fork", "forks", [*build_fork(parent, "fork", 50), build_response("f1", 51, READ)])
    yield assign_session(
        "compacted",
        "compacted",
        [
            build_skill_listing(0, {"dropped": 3700}),
            build_agent_listing(0, {"relisted": 3700}),
            build_response("c1", 1, WRITE),
            build_line("system", 3, subtype="compact_boundary"),
            build_agent_listing(2, {"relisted": 3700}),
            build_response("c2", 4, (0, 10, 10_000, 0)),
        ],
    )
    yield assign_session(
        "old",
        "history",
        [
            build_skill_listing(0, dict.fromkeys(["deleted", "kept", "rare"], 3700)),
            build_response("h1", 1, WRITE),
            build_response("h2", 2, READ, attributionSkill="rare"),
        ],
    )
    tools = [f"mcp__{server}__{tool}" for server in ("withdrawn", "reduced", "restored") for tool in "ab"]
    yield assign_session(
        "new",
        "history",
        [
            build_skill_listing(DAY, dict.fromkeys(["kept", "rare"], 3700)),
            build_deferred_tools(DAY, tools),
            build_hook_output(DAY, "SessionStart", 370),
            build_response("h3", DAY + 1, WRITE),
            build_deferred_tools(DAY + 2, [], tools[:3] + tools[4:]),
            build_deferred_tools(DAY + 3, tools[4:]),
            build_response("h4", DAY + 120, READ),
        ],
    )


@pytest.fixture(scope="module")
def shared_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("context")
    for index, records in enumerate(build_sessions()):
        write_jsonl(directory / f"logs/{index}.jsonl", records)
    return directory


@pytest.fixture
def loaded_runtally(runtally, shared_directory, monkeypatch):
    monkeypatch.setenv("RUNTALLY_DATA", str(shared_directory / "store"))
    assert runtally("usage", shared_directory / "logs").exit_code == 0
    return runtally


def query_items(runtally, project, columns):
    return runtally.run_sql(
        f"select {columns} from context_items"
        f" where session_id in (select session_id from sessions where repository = '{project}') order by all"
    )


def find_unused_items(runtally, *arguments):
    return {item["name"]: item for item in runtally.run_report("--all", *arguments)["unused_context"]}


def test_every_kind_of_use_is_counted_once(loaded_runtally, shared_directory):
    assert dict(query_items(loaded_runtally, "uses", "name, use_count")) == {
        "called": 2,
        **dict.fromkeys(["typed", "attributed", "preloaded", "kit:short", "Explore", "general-purpose", "worker"], 1),
        **dict.fromkeys(["claude_ai_My_Drive", "docs"], 1),
        **dict.fromkeys(["kit:idle", "spare:a", "spare:b", "cli:a", "seo", "Plan", "jira", "claude_ai_Mail", "ide"], 0),
        "Start": None,
    }
    assert dict(query_items(loaded_runtally, "uses", "name, token_count"))["claude_ai_My_Drive"] == 10 + 100
    assert find_files_containing(shared_directory / "store", "PRIVATE", "private", "xxxx") == []


def test_fork_pays_for_its_own_requests_and_a_duplicate_file_for_none(loaded_runtally):
    assert query_items(loaded_runtally, "forks", "session_id, token_count, cost_usd, use_count") == [
        ("fork", 1000, pytest.approx(1000 * READ_USD), 0),
        ("parent", 1000, pytest.approx(1000 * (WRITE_USD + READ_USD)), 1),
    ]


def test_compaction_drops_what_precedes_it_in_the_file(loaded_runtally):
    assert query_items(loaded_runtally, "compacted", "name, token_count, cost_usd") == [
        ("dropped", 1000, pytest.approx(1000 * WRITE_USD)),
        ("relisted", 1000, pytest.approx(2000 * WRITE_USD)),
    ]


def test_each_unused_item_has_the_setting_for_its_origin(loaded_runtally):
    settings_file = ".claude/settings.json"
    items = find_unused_items(loaded_runtally, "--project", "uses")
    assert {name: (item["location"], item["action"]) for name, item in items.items()} == {
        "seo": (settings_file, '{"skillOverrides": {"seo": "user-invocable-only"}}'),
        "Plan": (settings_file, '{"permissions": {"deny": ["Agent(Plan)"]}}'),
        "jira": (settings_file, '{"deniedMcpServers": [{"serverName": "jira"}]}'),
        "claude_ai_Mail": ("Claude Code", "disable the claude.ai connector in /mcp"),
        "ide": (None, "the desktop app or IDE supplies it"),
        "spare:a": ("a terminal", "claude plugin disable spare --scope local"),
        "spare:b": ("a terminal", "claude plugin disable spare --scope local"),
        "kit:idle": (None, "only with its plugin kit, which is used"),
        "cli:a": (None, "only with its plugin cli, which is used"),
    }
    text = loaded_runtally("report", "--all", "--details", "--project", "uses").stdout
    assert "2 items of plugin spare" in text and "Still loaded and never used: 9," in text


def test_only_items_that_are_still_loaded_and_used_in_no_session_are_unused(loaded_runtally):
    items = find_unused_items(loaded_runtally, "--project", "history")
    assert items.keys() == {"kept", "reduced", "restored"}
    assert (items["kept"]["session_count"], items["kept"]["token_count"]) == (2, 1000)
    assert items["kept"]["cost_usd"] == pytest.approx(2000 * (WRITE_USD + READ_USD))


def test_window_selects_costs_by_request_time(loaded_runtally):
    items = find_unused_items(loaded_runtally, "--since", "2026-11-03T00:01")
    assert items.keys() == {"kept", "rare", "reduced", "restored"}
    assert items["kept"]["cost_usd"] == pytest.approx(1000 * READ_USD)
    assert items["kept"]["location"] == "~/.claude/settings.json"


def test_session_shows_its_items(loaded_runtally):
    lines = loaded_runtally("session", "fork").stdout.splitlines()
    assert ["skill", "copied", "$0.0003", "1.0k", "0"] in [line.split() for line in lines]


def test_cold_start_growth_names_the_items_that_changed(runtally, logs):
    for day in range(30):
        is_later, start = day >= 20, day * DAY
        records = [
            build_skill_listing(start, {"steady": 3700, "growing": 7400 if is_later else 3700}),
            build_mcp_instructions(start, {"jira": 29_600} if is_later else {}),
            # The later version logs a listing that the earlier one also sent.
            build_agent_listing(start, {"Explore": 59_200} if is_later else {}),
            build_response(str(day), start + 1, (0, 10, 40_000 if is_later else 30_000, 0)),
        ]
        columns = {"sessionId": f"s{day}", "version": f"2.1.{280 + is_later}", "entrypoint": "sdk-cli"}
        write_jsonl(logs / f"{day}.jsonl", [record | columns for record in records])
    report = runtally.run_report(logs)
    assert [change["split"] for change in report["cold_starts"]] == [
        None,
        {
            "changes": [
                {"kind": "mcp_server", "name": "jira", "previous_token_count": 0, "token_count": 8000},
                {"kind": "skill", "name": "growing", "previous_token_count": 1000, "token_count": 2000},
            ],
            "unexplained_tokens": 1000,
        },
    ]
    expected_text = "MCP server jira added (+8,000) and skill growing grew (+1,000); +1,000 unexplained"
    for kind in ("cold_start", "regression"):
        [finding] = report.get_findings(kind)
        assert expected_text in finding["text"]
