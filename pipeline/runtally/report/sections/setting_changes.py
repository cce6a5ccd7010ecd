"""The section "Did it work?": each lasting change of a setting, and what cost did since."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from runtally.analysis.context import AnalysisContext
from runtally.analysis.setting_changes import ChangedSetting, Result, Setting, SettingChange
from runtally.formatting import format_day, format_list, format_value
from runtally.metrics.kpi_table import Figure
from runtally.metrics.scope import Scope
from runtally.report.model import Cell, Section, TextCell, Tone
from runtally.report.tables import MAX_SECTION_ROWS, build_section, build_table
from runtally.report.verdict_text import build_interval_cell, describe_verdict

TITLE = "Did it work?"
MAX_JSON_CHANGES = 1000
_SETTING_LABELS = {
    Setting.MODEL: "model",
    Setting.SUBAGENT_MODEL: "subagents' model",
    Setting.COMPACTION_POINT: "compaction point",
    Setting.CACHE_LIFETIME: "cache lifetime",
    Setting.SUBAGENT_CACHE_LIFETIME: "subagents' cache lifetime",
    Setting.OPENING_CONTEXT: "opening context",
}
_TONES: dict[Result, Tone] = {Result.CHEAPER: "good", Result.COSTLIER: "bad"}  # For the clear results.


def build_change_sections(context: AnalysisContext, store_option: str) -> Iterator[Section]:
    """Yield the section, unless nothing changed."""
    if not (changes := context.setting_changes):
        return
    rows: list[list[Cell]] = [
        [
            _get_name(change),
            str(context.to_local_day(change.changed_at)),
            format_list(list(map(_describe_setting, change.settings))),
            _get_unit(change),
            Figure(change.verdict.before_usd, "usd", change.verdict.is_before_lower_bound),
            Figure(change.verdict.after_usd, "usd", change.verdict.is_after_lower_bound),
            build_interval_cell(change.verdict.interval),
            Figure(change.verdict.before_count),
            Figure(change.verdict.after_count),
            _build_result_cell(change),
        ]
        for change in changes
    ]
    columns = ["Task or repository", "Since", "Change", "Cost per", "Before", "After", "95% interval"]
    columns += ["Runs before", "Runs after", "Result"]
    commands = (
        [*row[:2], _format_command(change, context.measurements.scope, store_option)]
        for row, change in zip(rows, changes, strict=True)
    )
    summary = (
        "Lasting changes of model, compaction point, cache lifetime or opening context, and the mean cost on each side,"
        " up to the neighbouring change. Whatever else changed at the time, such as the work, is in the result too."
    )
    yield build_section(
        "changes",
        TITLE,
        summary,
        build_table("", columns, rows, max_rows=MAX_SECTION_ROWS),
        build_table("Commands that show the detail", [*columns[:2], "Command"], commands, "", True, MAX_SECTION_ROWS),
    )


def describe_recent_changes(context: AnalysisContext) -> list[str]:
    """Return one text for each recent change that is still in effect, clear results first.

    The opening context comes last among those, because it also changes without anyone's intent.
    """
    changes = [change for change in context.setting_changes if change.is_recent and not change.after_until]
    changes.sort(key=lambda change: (change.result not in _TONES, _is_only_opening_context(change)))
    return [_describe_change(context, change) for change in changes]


def list_change_records(context: AnalysisContext, store_option: str) -> list[dict[str, Any]]:
    """Return the latest changes for `report.json`."""
    return [
        {
            "task": change.task,
            "repository": change.repository,
            "agent": change.agent,
            "changed_at": change.changed_at.replace(tzinfo=UTC),
            "settings": [setting._asdict() for setting in change.settings],
            "before_since": change.before_since.replace(tzinfo=UTC),
            "after_until": change.after_until and change.after_until.replace(tzinfo=UTC),
            "unit": _get_unit(change),
            "result": change.result,
            "verdict": change.verdict,
            "text": _describe_change(context, change),
            "command": _format_command(change, context.measurements.scope, store_option),
        }
        for change in context.setting_changes[:MAX_JSON_CHANGES]
    ]


def _describe_change(context: AnalysisContext, change: SettingChange) -> str:
    day, verdict = format_day(context.to_local_day(change.changed_at)), change.verdict
    text = f"{_get_name(change)} changed its {format_list(list(map(_describe_setting, change.settings)))} on {day}."
    result = "" if change.result in _TONES else f"{_describe_result(change).capitalize()}. "
    return f"{text} {result}{describe_verdict(_get_unit(change), verdict)}"


def _describe_setting(change: ChangedSetting) -> str:
    old, new = (
        value if isinstance(value, str) else "none" if value is None else format_value(value, "tokens")
        for value in (change.old_value, change.new_value)
    )
    return f"{_SETTING_LABELS[change.setting]} from {old} to {new}"


def _build_result_cell(change: SettingChange) -> TextCell:
    ratio = change.verdict.change_ratio if change.result in _TONES else None
    return TextCell(_describe_result(change), ratio, _TONES.get(change.result, ""))


def _describe_result(change: SettingChange) -> str:
    if change.result is Result.UNDECIDED:
        return "cannot tell" if change.after_until else "cannot tell yet"
    if change.result is Result.UNCHANGED:
        return "about the same"
    caveat = "" if change.verdict.is_robust else ", on incomplete costs"
    return f"{abs(change.verdict.change_ratio or 0):,.0%} {change.result}{caveat}"


def _is_only_opening_context(change: SettingChange) -> bool:
    return all(setting is Setting.OPENING_CONTEXT for setting, _, _ in change.settings)


def _get_name(change: SettingChange) -> str:
    return change.task or f"{change.repository} ({change.agent or 'unknown'})"


def _get_unit(change: SettingChange) -> str:
    return "run" if change.task else "request"


def _format_command(change: SettingChange, scope: Scope, store_option: str) -> str:
    """Return the `compare` of the change's two sides, under the report's filters."""
    subject: dict[str, Sequence[str]] = {"task": [change.task or "unknown"]}
    if change.repository:
        subject |= {"repository": [change.repository], "agent": [change.agent or "unknown"]}
    options = (f"--{name}={value}" for name, values in {**scope.filters, **subject}.items() for value in values)
    start, middle, end = map(
        _format_instant, (change.before_since, change.changed_at, change.after_until or scope.until)
    )
    return f"runtally compare{store_option} {shlex.join([f'{start}..{middle}', f'{middle}..{end}', *options])}"


def _format_instant(instant: datetime | None) -> str:
    return f"{instant:%Y-%m-%dT%H:%M:%SZ}" if instant else ""
