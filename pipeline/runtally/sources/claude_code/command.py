"""Determine the session id of a `claude` command before it starts.

`--session-id` is added only to a command that is known to start a local session. No list of subcommands is needed: any
word that could be one rules it out.
"""

import re
import uuid
from collections.abc import Sequence
from itertools import takewhile

from runtally.sources.agent_command import UUID_PATTERN, AgentCommand

_LONG_NAMES = {"c": "--continue", "h": "--help", "n": "--name", "p": "--print", "r": "--resume", "v": "--version"}
_SHORT_FLAGS = re.compile(r"-([chpv]*)(.?)(.*)", re.DOTALL)  # Flags, then an option that takes the rest as its value.
_RESUME_OPTIONS = {"--continue", "--resume", "--from-pr"}
# These start no session, or one that runs elsewhere or after the command has exited.
_SESSIONLESS_OPTIONS = set(
    """--background --bg --cloud --environment --exec --help --init-only --rc --remote --remote-control --teleport
    --version""".split()
)
# The next argument is a value, even if it looks like an option or a subcommand.
_VALUE_OPTIONS = set(
    """--add-dir --advisor --agent --allowed-tools --allowedTools --append-system-prompt --disallowed-tools
    --disallowedTools --effort --fallback-model --input-format --model --name --output-format --permission-mode
    --session-id --setting-sources --system-prompt --tools""".split()
)
_OPTIONAL_VALUE_OPTIONS = {"--resume", "--from-pr"}
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9_:-]*")


def prepare_command(command: Sequence[str]) -> AgentCommand:
    """Return `command`, with `--session-id` added if it starts a new local session."""
    arguments = list(takewhile(lambda argument: argument != "--", command[1:]))
    options, operands = _parse_arguments(arguments)
    # After `--print`, a single word is the prompt.
    candidates = arguments[:1] if "--print" in options else operands
    if any(map(_SUBCOMMAND.fullmatch, candidates)) or not _SESSIONLESS_OPTIONS.isdisjoint(options):
        return AgentCommand(list(command))
    is_resume = not _RESUME_OPTIONS.isdisjoint(options)
    resumed_id = _parse_session_id(options.get("--resume", ""))
    if "--session-id" in options:
        session_id = _parse_session_id(options["--session-id"])
        return AgentCommand(list(command), session_id, resumed_id if is_resume else session_id)
    if is_resume and "--fork-session" not in options:
        return AgentCommand(list(command), resumed_id, resumed_id)
    session_id, insert_index = str(uuid.uuid4()), len(arguments) + 1
    extended_command = [*command[:insert_index], "--session-id", session_id, *command[insert_index:]]
    return AgentCommand(extended_command, session_id, resumed_id, is_new=not is_resume)


def _parse_arguments(arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Return the values of the options by long name, and the other arguments."""
    options: dict[str, str] = {}
    operands, open_option = [], ""
    for argument in arguments:
        name = value = ""
        if open_option in _VALUE_OPTIONS or (open_option in _OPTIONAL_VALUE_OPTIONS and not argument.startswith("-")):
            options[open_option] = argument
        elif argument.startswith("--"):
            name, _, value = argument.partition("=")
        elif match := _SHORT_FLAGS.fullmatch(argument):
            options |= {_LONG_NAMES[letter]: "" for letter in match[1]}
            name, value = _LONG_NAMES.get(match[2], ""), match[3]
        else:
            operands.append(argument)
        if name:
            options[name] = value
        open_option = "" if value or "=" in argument else name
    return options, operands


def _parse_session_id(value: str) -> str | None:
    """Return the id in `value`, which can also be a session's name or the path of its transcript."""
    match = re.fullmatch(rf"(?:.*[/\\])?({UUID_PATTERN.pattern})(?:\.jsonl)?", value)
    return match[1] if match else None
