"""Which `claude` commands get `--session-id`."""

import shlex

import pytest

from runtally.sources.claude_code.command import prepare_command

ID = "11111111-2222-4333-8444-555555555555"


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "'Explain this project'",
        "--model opus --permission-mode plan 'Fix the build'",
        "-p triage",
        "-p /triage --max-turns 3",
        "--allowedTools Bash Read --future-option value --print triage",
        "-p --append-system-prompt -c --name=--bg hello",
        "-pn nightly hello",
        "-p --fork-session -c hello",
    ],
)
def test_new_local_session_gets_an_id(arguments):
    command = prepare_command(["claude", *shlex.split(arguments)])
    assert command.arguments == ["claude", *shlex.split(arguments), "--session-id", command.session_id]
    assert command.is_new == ("--fork-session" not in arguments)


def test_id_is_inserted_before_the_end_of_options():
    command = prepare_command(["claude", "-p", "--", "-c"])
    assert command.arguments == ["claude", "-p", "--session-id", command.session_id, "--", "-c"]


@pytest.mark.parametrize(
    "arguments",
    [
        *("ultrareview", "remote-control", "auto-mode defaults", "mcp list", "future-command -p 80"),
        *("--dangerously-skip-permissions daemon status", "--model opus future-command", "--debug=api update"),
        *("-pc hello", "-cp hello", "-p --continue", "-r", "-p --resume nightly hello", "--from-pr 12"),
        *("--bg 'Fix it'", "--background 'Fix it'", "--cloud 'Fix it'", "-p --remote 'Fix it'", "--teleport", "--rc"),
        *("--version", "-v", "-h", "-p --session-id invalid"),
    ],
)
def test_other_command_is_unchanged(arguments):
    command = prepare_command(["claude", *shlex.split(arguments)])
    assert (command.arguments, command.session_id) == (["claude", *shlex.split(arguments)], None)


@pytest.mark.parametrize(
    "arguments",
    [f"-p --resume {ID}", f"--resume={ID}", f"-pr {ID} hello", f"-r{ID}", f"-r /a/{ID}.jsonl", f"--session-id {ID}"],
)
def test_named_session_is_kept(arguments):
    command = prepare_command(["claude", *shlex.split(arguments)])
    assert command[:4] == (["claude", *shlex.split(arguments)], ID, ID, False)
