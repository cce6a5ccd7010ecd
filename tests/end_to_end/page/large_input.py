"""An input with more rows than the page shows at first. Input costs $3 a million tokens, and output $15."""

import random
from datetime import timedelta
from typing import NamedTuple

from scripts.synthetic import EPOCH, build_response, build_run_attempt, build_tool_result, write_jsonl
from tests.support.units import DAY, HOUR

NOW = EPOCH + timedelta(days=44, hours=12)  # Wednesday, 16 December 2026.
REPOSITORIES = ["shop", "Shop", "=cmd()", "it's", *(f"repository-{index}" for index in range(20))]
TOOL_COUNT, FAILING_TOOL, SLOWEST_TOOL = 84, "tool_83", "tool_82"
TASK, TASK_RUN_COUNT, OLD_FAILURE_INDEX = "sync", 88, 3  # Twice a day.
CONFIG = """
sources = ["logs"]
timezone = "UTC"
schedules = [
    {task = "sync", cron = "0 0,12 * * *", end = 2026-12-15},
    {task = "idle", cron = "0 5 * * *", start = 2026-12-05, end = 2026-12-14},
]
"""


class Session(NamedTuple):
    id: str
    repository: str
    day: int
    output_tokens: int  # Of each of its two requests, which have as many input tokens.
    is_priced: bool

    @property
    def usd(self):
        return 2 * self.output_tokens * 18e-6 if self.is_priced else None

    @property
    def date(self):
        return str(EPOCH.date() + timedelta(self.day))


def list_sessions():
    generator = random.Random(26)
    return [
        Session(
            f"s{index:03}", REPOSITORIES[index % 24], generator.randrange(42), 90_007 - 300 * index, index % 50 != 49
        )
        for index in range(300)
    ]


def sum_usd(is_included):
    return sum(session.usd or 0 for session in list_sessions() if is_included(session))


def write_large_input(directory):
    """Write the logs and their config, and return the config's path."""
    for index, session in enumerate(list_sessions()):
        offset, tool = session.day * DAY + 8 * HOUR + 60 * index, f"tool_{index % TOOL_COUNT}"
        fields = {"session": session.id, "cwd": f"/work/{session.repository}"}
        model = "claude-sonnet-4-6" if session.is_priced else "unlisted-model"
        counts, duration = (session.output_tokens, session.output_tokens, 0, 0), 50 if tool == SLOWEST_TOOL else 1
        records = [
            build_response(f"{index}a", offset, counts, [(f"t{index}", tool)], model=model, **fields),
            build_tool_result(f"t{index}", offset + duration, is_error=tool == FAILING_TOOL, **fields),
            build_response(f"{index}b", offset + 55, counts, model=model, **fields),
        ]
        write_jsonl(directory / f"logs/{session.id}.jsonl", records)
    failure = {"outcome": "failed", "exit_code": 7}
    attempts = [
        build_run_attempt(TASK, index * 12 * HOUR, **failure if index == OLD_FAILURE_INDEX else {})
        for index in range(TASK_RUN_COUNT)
    ]
    write_jsonl(directory / "logs/attempts.jsonl", [*attempts, build_run_attempt("idle", 33 * DAY + 5 * HOUR)])
    (directory / "runtally.toml").write_text(CONFIG)
    return directory / "runtally.toml"
