"""The output of `whatif`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec

from runtally.analysis.replay.scenarios import Settings, parse_model_changes
from runtally.analysis.replay.whatif import WhatIfResult
from runtally.formatting import format_figure, format_list, format_value
from runtally.metrics.kpi_table import Figure
from runtally.report.model import Cell, Document, TextCell
from runtally.report.saving_text import SAME_WORK, describe_outcome, format_saving, list_assumptions
from runtally.report.scope_text import describe_scope, describe_window
from runtally.report.tables import build_section, build_table
from runtally.text import format_count


def build_whatif_row(result: WhatIfResult) -> dict[str, Any]:
    actual_usd = result.actual.value
    return {
        "actual_usd": actual_usd,
        "replayed_usd": None if actual_usd is None else actual_usd - result.outcome.saving_usd,
        **msgspec.structs.asdict(result.outcome),
        "unreplayed_usd": result.unreplayed_usd,
        "is_lower_bound": result.actual.is_lower_bound,
    }


def build_whatif_fields(result: WhatIfResult) -> dict[str, Any]:
    return {
        "schema_version": 1,
        **build_whatif_row(result),
        "scope": result.scope.to_dict(),
        "where": [{"name": name, **msgspec.structs.asdict(outcome)} for name, outcome in result.workloads],
        "warnings": list(_list_warnings(result)),
        "assumptions": list(_list_assumptions(result)),
    }


def build_whatif_document(result: WhatIfResult, now: datetime) -> Document:
    outcome, actual, scope = result.outcome, result.actual, result.scope
    replayed = Figure(build_whatif_row(result)["replayed_usd"], "usd", actual.is_lower_bound)
    share = f", or {outcome.saving_usd / actual.value:z.0%}" if actual.value else ""
    summary = (
        f"The net saving is {describe_outcome(outcome)}{share}:"
        f" the cost would have been {format_figure(replayed)} instead of {format_figure(actual)}."
    )
    if result.settings.compact_at:
        summary += f" It adds {format_count(outcome.compaction_count, 'compaction')}."
    summary = " ".join([summary, *_list_warnings(result)])
    rows: list[list[Cell]] = [
        [
            name,
            *(
                TextCell(format_saving(usd), usd)
                for usd in (part.saving_usd, part.saving_low_usd, part.saving_high_usd)
            ),
            Figure(part.compaction_count, "count"),
        ]
        for name, part in result.workloads
    ]
    table = build_table("Largest changes", ["Task or repository", "Saves", "Low", "High", "Compactions"], rows)
    return Document(
        "runtally whatif",
        describe_scope(scope, describe_window(scope, now)),
        (
            build_section("saving", f"With {format_list(list(_list_changes(result.settings)), 10)}", summary, table),
            build_section("assumptions", "Assumptions", " ".join(_list_assumptions(result))),
        ),
    )


def _list_changes(settings: Settings) -> Iterator[str]:
    if settings.compact_at:
        yield f"compaction at {settings.compact_at:,} tokens"
    if settings.cache_ttl:
        yield f"a {settings.cache_ttl} cache"
    if settings.max_result_tokens:
        yield f"tool results capped at {settings.max_result_tokens:,} tokens"
    yield from (f"{new} for {old}" for old, new in parse_model_changes(settings.models or ""))


def _list_warnings(result: WhatIfResult) -> Iterator[str]:
    for model, window, thread_count in result.oversized_threads:
        yield (
            f"The saving is too high: {model} accepts {window:,} tokens, which {format_count(thread_count, 'thread')}"
            " exceeded. Add a lower --compact-at."
        )


def _list_assumptions(result: WhatIfResult) -> Iterator[str]:
    yield SAME_WORK
    fields = {name for name, value in result.settings._asdict().items() if value}
    yield from list_assumptions(fields, result.own_kept_tokens)
    if result.unreplayed_usd:
        usd = format_value(result.unreplayed_usd, "usd")
        yield f"{usd} is not replayed in full: it is from a summary or a log's own cost, or has no thread."
