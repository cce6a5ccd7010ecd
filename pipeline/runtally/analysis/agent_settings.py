"""The agents' settings that the plan can recommend. runtally never reads or edits the files that they go in.

Checked against `sdk.d.ts` of claude-agent-sdk 0.3.359, and Codex's source of August 2026. The compaction buffer of
33,000 tokens and the default of `MAX_MCP_OUTPUT_TOKENS` are only reported by users. The settings for unused items
were checked against 0.3.362, and Claude Code's documentation of skills, subagents and MCP.
"""

import json
import re
from typing import Literal, NamedTuple

type Role = Literal[
    "any", "main", "subagent", "task"
]  # The threads that a setting reaches. `task`: a task's main ones.

COMMAND_LINE = "the task's command line"
TERMINAL = "a terminal"
USER_FILES = {"claude_code": "~/.claude/settings.json", "codex": "~/.codex/config.toml"}
PROJECT_FILES = {"claude_code": ".claude/settings.json", "codex": ".codex/config.toml"}

_THRESHOLDS = (400_000, 300_000, 200_000, 150_000, 120_000, 100_000)
_TTLS = ("5m", "1h")
_APP_SERVER = re.compile(r"ide|ccd_\w+|Claude_(Browser|Preview)")  # Supplied by the desktop app or an IDE.


class AgentSetting(NamedTuple):
    agent: str
    key: str  # `env.NAME` is an environment variable in the settings file, and `--name` an option.
    field: str  # The field of `replay.scenarios.Settings` that it sets.
    values: tuple[int | str, ...] = ()  # The candidates, from the mildest. Models come from the price list.
    role: Role = "any"
    offset: int = 0  # The setting's value, less the replayed one.
    note: str = ""

    @property
    def is_shared(self) -> bool:
        """Whether one value suits every owner. A cache TTL or a model can gain for one and lose for another."""
        return self.field not in ("cache_ttl", "models")

    def format_snippet(self, value: int | str) -> str:
        value = value + self.offset if isinstance(value, int) else value
        if self.key.startswith("--"):
            return f"{self.key} {value}"
        if self.agent == "codex":
            return f"{self.key} = {json.dumps(value)}"
        section, _, name = self.key.rpartition(".")
        return json.dumps({section: {name: str(value)}} if section else {name: value})

    def get_file(self, is_for_tasks: bool) -> str:
        if self.key.startswith("--"):
            return COMMAND_LINE
        return (PROJECT_FILES if is_for_tasks else USER_FILES)[self.agent]


AGENT_SETTINGS = (
    AgentSetting(
        "claude_code",
        "autoCompactWindow",
        "compact_at",
        _THRESHOLDS,
        offset=33_000,
        note="Claude Code compacts about 33,000 tokens below its window."
        " modelSettings.<model>.autoCompactWindow and CLAUDE_CODE_AUTO_COMPACT_WINDOW override the setting.",
    ),
    AgentSetting(
        "claude_code",
        "promptCacheTtl",
        "cache_ttl",
        _TTLS,
        "main",
        note="A subscription gets the hour by default, within its usage limits.",
    ),
    AgentSetting("claude_code", "subagentPromptCacheTtl", "cache_ttl", _TTLS, "subagent"),
    AgentSetting("claude_code", "bashOutputMaxChars", "max_bash_bytes", (12_000,), note="The default is 30,000."),
    AgentSetting("claude_code", "env.MAX_MCP_OUTPUT_TOKENS", "max_mcp_tokens", (5_000,), note="The default is 25,000."),
    AgentSetting(
        "claude_code",
        "env.CLAUDE_CODE_SUBAGENT_MODEL",
        "models",
        role="subagent",
        note="The saving is net of the subagents that would move from a cheaper model. From version 2.1.251,"
        " the model in an agent's own file overrides the setting.",
    ),
    AgentSetting(
        "codex",
        "model_auto_compact_token_limit",
        "compact_at",
        _THRESHOLDS,
        note="Codex caps the limit at 90% of the model's window.",
    ),
    AgentSetting("codex", "tool_output_token_limit", "max_result_tokens", (5_000,)),
    *(AgentSetting(agent, "--model", "models", role="task") for agent in ("claude_code", "codex", "gemini_cli", "pi")),
)
SHARED_INDEXES = [index for index, setting in enumerate(AGENT_SETTINGS) if setting.is_shared]


class ItemSetting(NamedTuple):
    """`action` is a snippet for the settings file `location`, or what to do in the terminal or in Claude Code."""

    action: str
    location: str | None  # None if the item cannot be turned off; `action` then says why.


def get_item_setting(
    kind: str, name: str, plugin: str | None, is_plugin_used: bool, is_for_project: bool
) -> ItemSetting:
    """Return how to turn off an unused item in Claude Code, and keep every used one."""
    settings_file = (PROJECT_FILES if is_for_project else USER_FILES)["claude_code"]
    if plugin and not is_plugin_used:
        return ItemSetting(f"claude plugin disable {plugin}{' --scope local' * is_for_project}", TERMINAL)
    if kind == "subagent_type":  # A rule also removes a built-in type or a plugin's from the listing.
        return ItemSetting(json.dumps({"permissions": {"deny": [f"Agent({name})"]}}), settings_file)
    if kind == "skill" and plugin:  # `skillOverrides` does not apply to plugins, and a deny rule leaves the entry.
        return ItemSetting(f"only with its plugin {plugin}, which is used", None)
    if kind == "skill":  # Also for a bundled skill. `/<name>` still runs it.
        return ItemSetting(json.dumps({"skillOverrides": {name: "user-invocable-only"}}), settings_file)
    if _APP_SERVER.fullmatch(name):
        return ItemSetting("the desktop app or IDE supplies it", None)
    if name.startswith("claude_ai_"):
        return ItemSetting("disable the claude.ai connector in /mcp", "Claude Code")
    if "_" in name:  # It can stand for other characters, and `serverName` needs the exact name.
        return ItemSetting("disable the server in /mcp", "Claude Code")
    return ItemSetting(json.dumps({"deniedMcpServers": [{"serverName": name}]}), settings_file)
