"""Logs of every agent for one working directory."""

from hashlib import sha256
from pathlib import Path

from scripts.synthetic import build_attempt, build_response, build_run_attempt, build_run_record, write_jsonl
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
from tests.support.inputs import build_subagent_fields, write_rollouts, write_session


def write_private_logs(logs, directory, number):
    """Write sessions of every agent that ran in or under `directory`, with 1000 output tokens per request."""
    name = f"covert{number}"
    write_session(logs, f"{name}-claude", 1000, cwd=f"{directory}/src")
    subagent = build_response(name, 2, (1, 1000, 0, 0), session=f"{name}-claude", cwd="/tmp", **build_subagent_fields())
    write_jsonl(logs / f"{name}-claude/subagents/agent-a1.jsonl", [subagent])
    write_jsonl(logs / f"{name}-record.json", [build_run_record(f"{name}-claude")])
    parent = Rollout(number * 10, cwd=directory).start_turn(number * 10).add_usage(1, 0, 1000)
    child = Rollout(number * 10 + 1, parent_thread_id=parent.id).start_turn(number * 10 + 1).add_usage(2, 0, 1000)
    write_rollouts(logs, parent, child)
    write_jsonl(
        logs / f"{name}-pi.jsonl",
        [build_pi_header(f"{name}-pi", cwd=directory), build_pi_response(number, (1, 1000, 0, 0))],
    )
    for project in ("slug", sha256(directory.encode()).hexdigest()):
        chat = [build_gemini_header(f"{name}-{project}"), build_gemini_response(name + project, 1, (1, 0, 1000, 0))]
        write_jsonl(logs / f"tmp/{project}/chats/session-{name}.jsonl", chat)
    (logs / "tmp/slug/.project_root").write_text(directory)
    table, session = build_opencode_session(f"{name}-opencode")
    write_database(
        logs / "opencode.db",
        [
            (table, session | {"directory": directory}),
            build_opencode_session(f"{name}-child", parent=f"{name}-opencode"),
            *build_opencode_message(name, f"{name}-child", number, build_opencode_tokens(1, 1000)),
        ],
    )
    write_jsonl(logs / f"{name}-attempt.json", [build_run_attempt(name, number, folder=directory)])
    write_jsonl(Path(directory, f".ad-sdlc/{name}.jsonl"), [build_attempt(name, offset=number, session=name)])
