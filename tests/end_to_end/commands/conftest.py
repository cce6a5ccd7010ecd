"""Fixtures for the tests of commands."""

import pytest

from scripts.synthetic import build_prompt, build_response, build_tool_result, write_jsonl


@pytest.fixture
def transcript(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s1")
    tools = [("t1", "mcp__slack__slack_send_message"), ("t2", "mcp__git__get_merge_request"), ("t3", "Write")]
    records = [
        build_prompt(0, entrypoint="remote_trigger"),
        build_response("a", 1, tools=tools, attributionSkill="triage"),
        build_tool_result("t1", 90.5),
    ]
    return write_jsonl(tmp_path / "home/.claude/projects/-work-shop/s1.jsonl", records)


@pytest.fixture
def complete_words(runtally):
    """A function that returns the completions of the last of its arguments, as bash requests them."""

    def request_completions(*words):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("_RUNTALLY_COMPLETE", "complete_bash")
            patch.setenv("COMP_WORDS", "\n".join(["runtally", *map(str, words)]))
            patch.setenv("COMP_CWORD", str(len(words)))
            result = runtally()
        assert (result.exit_code, result.stderr) == (0, "")
        return list(filter(None, result.stdout.splitlines()))

    return request_completions
