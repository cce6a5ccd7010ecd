"""What an agent's command line tells about its session before it starts."""

import re
from typing import NamedTuple

UUID_PATTERN = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


class AgentCommand(NamedTuple):
    arguments: list[str]  # The command line to run.
    session_id: str | None = None  # The session that it writes to.
    resumed_id: str | None = None  # The session whose history it may continue: `session_id`, or a fork's parent.
    is_new: bool = False  # It is known to start a session without history.
    prints_header: bool = False  # It names its session on stderr.
