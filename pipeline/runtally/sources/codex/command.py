"""Determine the session id of a `codex` command. Codex chooses the id itself, so the command line is never changed."""

import re
from collections.abc import Sequence

from runtally.sources.agent_command import UUID_PATTERN, AgentCommand

_HEADER_LINE = re.compile(rf"^session id: +({UUID_PATTERN.pattern})\s*$", re.MULTILINE)
_COLOR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def prepare_command(command: Sequence[str]) -> AgentCommand:
    arguments = list(command)
    prints_header = not {"exec", "e", "review"}.isdisjoint(arguments) and "--json" not in arguments
    index = next((index for index, argument in enumerate(arguments) if argument in ("resume", "fork")), None)
    if index is None:
        return AgentCommand(arguments, is_new=True, prints_header=prints_header)
    # With `--last`, the only operand is the prompt.
    resumed_id = None if "--last" in arguments else next(filter(UUID_PATTERN.fullmatch, arguments[index:]), None)
    session_id = resumed_id if arguments[index] == "resume" else None
    return AgentCommand(arguments, session_id, resumed_id, prints_header=prints_header)


def parse_header_session_id(output: bytes) -> str | None:
    """Return the id in the header that `codex exec` prints before the prompt, unless `--json` is given."""
    match = _HEADER_LINE.search(_COLOR_CODE.sub("", output.decode(errors="replace")))
    return match[1] if match else None
