"""The wording of the plan, and of what a replay assumes."""

from collections.abc import Iterator, Mapping

from runtally.analysis.agent_settings import COMMAND_LINE
from runtally.analysis.replay.replayer import KEPT_TOKENS, MAX_KEPT_TOKENS, MIN_KEPT_TOKENS, Outcome
from runtally.analysis.replay.scenarios import SUMMARY_TOKENS, parse_model_changes
from runtally.analysis.savings import PACE_PERIOD, Plan, Saving
from runtally.formatting import format_list, format_value
from runtally.report.model import SavingEntry
from runtally.text import format_count

SAME_WORK = "The replay assumes that the same work gets done, at list prices. It says nothing of quality."
_MAX_OWNERS = 3
AGENT_NAMES = {"claude_code": "Claude Code", "codex": "Codex", "gemini_cli": "Gemini CLI"}
_TTL_NAMES = {"5m": "five minutes", "1h": "an hour"}
_CAPPED_RESULTS = {
    "max_bash_bytes": "Bash output at {:,} characters",
    "max_mcp_tokens": "MCP results at {:,} tokens",
    "max_result_tokens": "tool results at {:,} tokens",
}


def describe_plan(plan: Plan) -> str:
    if not plan.savings:
        return "No setting would save a dollar."
    pace = _describe_pace(plan.monthly_usd)
    return f"They add up to {describe_outcome(plan.outcome)} in this period{pace and '; ' + pace}."


def describe_outcome(outcome: Outcome) -> str:
    low, high, usd = (
        format_saving(usd) for usd in (outcome.saving_low_usd, outcome.saving_high_usd, outcome.saving_usd)
    )
    return usd if low == high else f"{usd} ({low} to {high})"


def format_saving(usd: float) -> str:
    return "-" * (round(usd, 4) < 0) + format_value(abs(usd), "usd")


def describe_saving(saving: Saving, own_kept_tokens: Mapping[str, int]) -> SavingEntry:
    setting, outcome = saving.setting, saving.outcome
    kind, title, value, trade_off = _describe_change(saving)
    workloads = [
        name if usd >= 0.995 * outcome.saving_usd and len(saving.workloads) == 1 else f"{name} ({format_saving(usd)})"
        for name, usd in saving.workloads
    ]
    snippet, file = setting.format_snippet(value), setting.get_file(is_for_tasks=not saving.people)
    own_tokens = {agent: tokens for agent, tokens in own_kept_tokens.items() if agent == setting.agent}
    assumptions = list(list_assumptions({setting.field}, own_tokens))
    if saving.excluded_owners and saving.people:
        assumptions.append("A task keeps its present value if its command line or its project's settings set that.")
    name, pace = setting.key.removeprefix("env."), _describe_pace(saving.monthly_usd)
    return SavingEntry(
        kind=kind,
        usd=outcome.saving_usd,
        low_usd=outcome.saving_low_usd,
        high_usd=outcome.saving_high_usd,
        monthly_usd=saving.monthly_usd,
        title=title,
        text=f"{title} ({name}){pace and ': ' + pace}. {trade_off}",
        where=format_list(workloads),
        action=f"Add {snippet} to {_describe_destination(saving, file)}.",
        agent=setting.agent,
        setting=name,
        snippet=snippet,
        file=file,
        trade_off=trade_off,
        compaction_count=outcome.compaction_count,
        method=" ".join(filter(None, [*assumptions, setting.note])),
        sessions=saving.sessions,
    )


def list_assumptions(fields: set[str], own_kept_tokens: Mapping[str, int]) -> Iterator[str]:
    """Yield the assumptions of a replay that changes the `fields` of `Settings`."""
    if "compact_at" in fields:
        own_values = (
            f" From your own compactions, it holds {tokens:,} for {AGENT_NAMES.get(agent, agent)}."
            for agent, tokens in own_kept_tokens.items()
        )
        yield (
            f"A compaction reads the context from the cache and writes {SUMMARY_TOKENS:,} tokens of output. The context"
            f" then holds its opening part and {KEPT_TOKENS:,} tokens; the range is for {MIN_KEPT_TOKENS:,} to"
            f" {MAX_KEPT_TOKENS:,}." + "".join(own_values)
        )
    if "cache_ttl" in fields:
        yield "After a pause of 5 to 60 minutes, a one-hour cache entry is read and a five-minute one is written again."
    if fields & _CAPPED_RESULTS.keys():
        yield "The agent does not fetch again what a cap removes."
    if "models" in fields:
        yield "The new model uses the same tokens, at its prices on each request's date."


def _describe_change(saving: Saving) -> tuple[str, str, int | str, str]:
    """Return the saving's kind, what to change, the setting's value, and the cost in other terms."""
    setting, value = saving.setting, saving.value
    agent, sessions = AGENT_NAMES.get(setting.agent, setting.agent), format_count(saving.session_count, "session")
    match setting.field:
        case "compact_at":
            compactions = format_count(saving.outcome.compaction_count, "compaction")
            trade_off = f"It adds {compactions} in {sessions}, and each can lose detail."
            return "long_context", f"Have {agent} compact at {int(value):,} tokens", int(value), trade_off
        case "cache_ttl":
            owner = "the subagents'" if setting.role == "subagent" else f"{agent}'s"
            trade_off = (
                "Writes cost more, so it pays only while the pauses continue."
                if value == "1h"
                else "Writes cost less, but replies after a pause are slower."
            )
            return "cache_lifetime", f"Keep {owner} cache for {_TTL_NAMES[value]}", value, trade_off
        case "models":
            [(old, new)] = parse_model_changes(value)
            subject = "subagents" if setting.role == "subagent" else format_list(saving.tasks, _MAX_OWNERS)
            trade_off = "It may need more tokens or do the work less well, so compare the results."
            return "cheaper_model", f"Run {subject} on {new} instead of {old}", new, trade_off
    results = _CAPPED_RESULTS[setting.field].format(int(value))
    trade_off = f"It shortens results in {sessions}, and the agent may have to ask again."
    return "oversized_results", f"Cap {agent}'s {results}", int(value), trade_off


def _describe_destination(saving: Saving, file: str) -> str:
    tasks = format_list(saving.tasks, _MAX_OWNERS)
    if file == COMMAND_LINE:
        return f"the command line of {tasks}"
    if not saving.people:
        return f"{file} in the working directory of {tasks}"
    owners, excluded_owners = [*saving.people, *saving.tasks], saving.excluded_owners
    if not excluded_owners:
        return file
    if len(excluded_owners) <= _MAX_OWNERS or len(excluded_owners) < len(owners):
        return f"{file}, except for {format_list(excluded_owners, _MAX_OWNERS)}"
    return f"{file}, for the sessions of {format_list(owners, _MAX_OWNERS)} only"


def _describe_pace(monthly_usd: float | None) -> str:
    if monthly_usd is None:
        return ""
    if abs(monthly_usd) < 0.005:
        return f"none of it in the last {PACE_PERIOD.days} days"
    return f"{format_saving(monthly_usd)} a month at the current pace"
