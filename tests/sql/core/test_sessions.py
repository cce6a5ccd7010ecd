import msgspec
import pytest

from runtally.config import ModelSettings
from tests.sql.rows import build_locations, build_session


def build_settings(**sections):
    return msgspec.convert(sections, ModelSettings)


def test_task_and_outcome_each_take_the_lowest_non_null_precedence(run_model):
    labels = [
        {"session_id": "s", "precedence": 30, "task": "stage", "outcome": "failed"},
        {"session_id": "s", "precedence": 10, "task": "supplied"},
    ]
    sessions = [build_session("s"), build_session("unlabelled")]
    rows = run_model("int_sessions", "session_id, task, outcome", all_sessions=sessions, all_labels=labels)
    assert rows == [("s", "supplied", "failed"), ("unlabelled", None, None)]


@pytest.mark.parametrize(("precedence", "expected_task"), [(49, "label"), (51, "first match")])
def test_first_matching_task_rule_has_precedence_50(run_model, precedence, expected_task):
    rules = [
        {"name": "no match", "project": "shop", "branch": "main"},
        {"name": "first match", "project": "shop", "branch": "fix/*"},
        {"name": "second match", "project": "shop"},
    ]
    rows = run_model(
        "int_sessions",
        "task",
        settings=build_settings(tasks=rules),
        all_sessions=[build_session(directory="/src/shop", git_branch="Fix/cart")],
        all_labels=[{"session_id": "s", "precedence": precedence, "task": "label"}],
    )
    assert rows == [(expected_task,)]


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        ("/src/shop/.claude/worktrees/fix", ("/src/shop", "shop")),
        ("/src/shop/.worktrees/fix/web", ("/src/shop", "shop")),
        ("/src/shop/.gemini/worktrees/fix", ("/src/shop", "shop")),
        ("/home/a/.codex/worktrees/x/shop/web", ("/home/a/.codex/worktrees/shop", "shop")),
        (r"D:\agent\worktrees\0f3a\shop", (r"D:\agent\worktrees\shop", "shop")),
        ("/src/codex/worktrees/fix/web", ("/src/codex/worktrees/fix/web", "web")),
        ("/data/opencode/worktree/4b1d/calm-otter", ("/data/opencode/worktree/4b1d", "4b1d")),
        (r"\\?\c:\src\shop", (r"C:\src\shop", "shop")),
        (r"c:\src\shop", (r"C:\src\shop", "shop")),
        (None, (None, None)),
    ],
)
def test_project_and_repository_are_derived_from_directory(run_model, directory, expected):
    sessions = [build_session(directory=directory)]
    assert run_model("int_sessions", "project, repository", all_sessions=sessions) == [expected]


def test_person_is_derived_from_machine(run_model):
    settings = build_settings(people={"ada-*": "Ada"})
    sessions = [build_session("a", machine="ADA-laptop"), build_session("b", machine="runner")]
    rows = run_model("int_sessions", "session_id, person", settings=settings, all_sessions=sessions)
    assert rows == [("a", "Ada"), ("b", None)]


def test_fallback_summary_creates_a_session_only_without_a_log(run_model):
    summaries = [
        {"session_id": id, "source": "run_record", "is_fallback": id != "c", "locations": build_locations(2)}
        for id in ("a", "b", "c")
    ]
    columns = "session_id, source, get_read_ids(locations)"
    rows = run_model("int_sessions", columns, all_sessions=[build_session("a")], all_summaries=summaries)
    assert rows == [("a", "transcript", [1, 2]), ("b", "run_record", [2])]


def test_person_comes_from_account_rule_then_machine_rule_then_account(run_model):
    accounts = {"a": ["0f3a", "Ada@example.com"], "b": ["bo@example.com"], "c": ["0f3b", "cy@example.com"], "d": [None]}
    machines = {"a": "box-1", "b": "box-1"}
    rows = run_model(
        "int_sessions",
        "session_id, person, team",
        settings=ModelSettings(
            people={"box-*": "Bo", "ada@example.com": "Ada"}, teams={"platform": ["ada", "cy@example.com"]}
        ),
        all_sessions=[{"agent": "codex", "session_id": id, "machine": machines.get(id)} for id in accounts],
        all_contexts=[
            {"agent": "codex", "session_id": id, "account": name} for id, names in accounts.items() for name in names
        ],
    )
    assert rows == [("a", "Ada", "platform"), ("b", "Bo", None), ("c", "cy@example.com", "platform"), ("d", None, None)]
