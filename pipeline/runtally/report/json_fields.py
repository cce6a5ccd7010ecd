"""The fields of `report.json` that no renderer formats."""

from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl
import polars.selectors as cs

from runtally.analysis.analyse import Analysis
from runtally.analysis.telemetry_spend import TelemetrySpend
from runtally.metrics.populations import MEASURED_POPULATIONS
from runtally.model.fingerprint import get_price_list_version
from runtally.report.input_summary import MAX_LISTED_PROBLEMS, InputSummary
from runtally.report.sections import data_quality, limits, setting_changes

_DUE_RUN_COLUMNS = ("task", "at", "status", "session_id", "has_failed", "delay_ms", "is_late")
_MAX_COLD_STARTS = 5000  # The latest are listed. They grow with projects times versions.


def build_json_fields(
    analysis: Analysis, inputs: InputSummary, telemetry_spend: Sequence[TelemetrySpend], store_option: str
) -> dict[str, Any]:
    context, plan = analysis.context, analysis.plan
    measurements, load_result = context.measurements, context.load_result
    export_findings = measurements.get_population("export_findings").sort("path", "line", "finding")
    reconciliation = data_quality.summarise_reconciliation(context)
    undated_counts = {
        name: count
        for name in ("requests", *MEASURED_POPULATIONS, "reconciliation", "export_findings")
        if name != "task_runs" and (count := measurements.reader.undated_counts.get(name))  # Runs repeat the others.
    }
    cold_starts = context.cold_start_changes.drop("name")
    is_listed = pl.col("first_at").rank("ordinal", descending=True) <= _MAX_COLD_STARTS
    return {
        "scope": measurements.scope.to_dict() | {"undated_left_out": undated_counts, "outside": inputs.out_of_scope},
        "price_list": get_price_list_version(),
        "inputs": {
            **inputs.counts,
            "skipped_files": load_result.skipped_file_count,
            "unreadable": [problem._asdict() for problem in load_result.unreadable],
            "bad_links": [problem._asdict() for problem in load_result.bad_links],
            "unrecognised": [problem._asdict() for problem in load_result.unrecognised],
            "first_invalid_lines": inputs.list_problems("invalid_lines").to_dicts(),
        },
        "cold_starts": _to_records(cold_starts.filter(is_listed)),
        "cold_starts_left_out": max(len(cold_starts) - _MAX_COLD_STARTS, 0),
        "plan": msgspec.structs.asdict(plan.outcome) | {"monthly_usd": plan.monthly_usd},
        "waste": analysis.wastes,
        "telemetry_only": [group._asdict() for group in telemetry_spend],
        "unused_context": context.context_items.unused_items.to_dicts() if context.context_items else [],
        "setting_changes": setting_changes.list_change_records(context, store_option),
        "limit_windows": limits.list_window_records(context.limit_usage),
        "coverage": _to_records(pl.DataFrame(context.coverage, infer_schema_length=None)),
        "due_runs": _to_records(measurements.due_runs.select(_DUE_RUN_COLUMNS)),
        "reconciliation": reconciliation.to_dicts(),
        "export_findings": _to_records(export_findings["finding", "path", "line", "detail"].head(MAX_LISTED_PROBLEMS)),
    }


def _to_records(frame: pl.DataFrame) -> list[dict[str, Any]]:
    return frame.with_columns(cs.datetime().dt.replace_time_zone("UTC")).to_dicts()
