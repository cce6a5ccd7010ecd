"""A count that is edited in a loaded file replaces the earlier one, for every agent."""

import json

from scripts.synthetic import build_response, write_jsonl
from scripts.synthetic_agents import (
    Rollout,
    build_gemini_header,
    build_gemini_response,
    build_opencode_message,
    build_opencode_session,
    build_opencode_tokens,
    write_database,
)
from scripts.synthetic_pi import build_pi_header, build_pi_response
from tests.support.inputs import build_counts, write_rollouts

AGENTS = ("claude_code", "codex", "gemini_cli", "opencode", "pi")
QUERY = "select agent, count(*), sum(output_tokens) from requests group by agent order by agent"


def write_logs(logs, *outputs):
    """Write one session of each agent, whose responses have the output tokens `outputs`."""
    responses = list(enumerate(outputs, 1))
    write_jsonl(logs / "claude.jsonl", [build_response(str(n), n, build_counts(output)) for n, output in responses])
    write_jsonl(
        logs / "pi.jsonl", [build_pi_header("p"), *(build_pi_response(n, (1, output, 0, 0)) for n, output in responses)]
    )
    messages = [build_gemini_response(str(n), n, (9, 0, output, 0)) for n, output in responses]
    (logs / "session-1.json").write_text(json.dumps(build_gemini_header("g") | {"messages": messages}, indent=1))
    rollout, rows = Rollout(1).start_turn(1), [build_opencode_session("ses_a")]
    for n, output in responses:
        rollout.add_tool_call(f"c{n}").add_usage(9, 0, output)
        rows += build_opencode_message(f"m{n}", "ses_a", n, build_opencode_tokens(9, output))
    write_rollouts(logs, rollout)
    write_database(logs / "opencode.db", rows)


def test_edited_count_replaces_the_earlier_one_and_removed_records_stay(runtally, logs):
    for outputs, expected_total in (
        ((1, 500, 20), 521),
        ((1, 900, 20), 921),
        ((1, 300, 20), 321),
        ((1, 300, 10), 311),
        ((2,), 312),
    ):
        write_logs(logs, *outputs)
        runtally("usage", logs)
        assert runtally.run_sql(QUERY) == [(agent, 3, expected_total) for agent in AGENTS]
        assert runtally.run_sql("select count(*), count(request_id) from tool_calls") == [(3, 3)]


def test_fuller_copy_stays_when_its_file_returns_to_an_earlier_state(runtally, logs):
    records = [build_response("a", 1, build_counts(2)), build_response("a", 2, build_counts(50))]
    for record_count in (2, 1):
        runtally("usage", write_jsonl(logs / "s.jsonl", records[:record_count]))
    assert runtally.run_sql(QUERY) == [("claude_code", 1, 50)]
