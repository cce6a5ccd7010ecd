"""Matching of scheduled runs to sessions."""

from datetime import UTC, datetime

from scripts.synthetic import EPOCH, build_response, build_run_record, write_jsonl
from tests.support.cli import get_lower_bound_flags, write_config
from tests.support.units import DAY, HOUR


def test_due_runs_are_matched_across_daylight_saving_change(runtally, logs):
    # 03:00 in Berlin is 01:00 UTC until 25 October, and 02:00 from then on. Day -9 is 24 October.
    starts = {
        "on time": -9 * DAY + HOUR + 20,
        "after the change": -8 * DAY + 2 * HOUR + 20,
        "late": -7 * DAY + 3 * HOUR,
    }
    write_jsonl(
        logs / "records.jsonl", [build_run_record(name, offset, task="docs") for name, offset in starts.items()]
    )
    write_config(
        "[checks]\nnot_captured = true\n"
        "[[schedules]]\ntask = 'docs'\ncron = '0 3 * * *'\ntimezone = 'Europe/Berlin'\ngrace = '30m'"
    )
    report = runtally.run_report(logs, "--until", "2026-10-27")
    assert [run["status"] for run in report["due_runs"]] == ["captured", "captured", "captured", "not captured"]
    assert [run["is_late"] for run in report["due_runs"]] == [False, False, True, None]
    assert report.get_value_and_counts("sessions.output_tokens", "task", "docs") == (30, 4, 1, 0)
    assert report.get_value_and_counts("sessions.output_tokens", "day", "2026-10-27") == (None, 1, 1, 0)
    report = runtally.run_report(logs, "--since", "2026-10-22", "--until", "2026-10-24")
    assert [run["status"] for run in report["due_runs"]] == ["unknown", "unknown", "captured"]
    assert report.get_value_and_counts("schedules.captured_rate") == (1, 3, 2, 0)
    result = runtally("nightly", logs)
    assert result.exit_code == 3 and "of docs not captured" in result.stdout


def test_run_within_grace_period_is_pending(runtally, logs):
    now = (datetime.now(UTC) - EPOCH).total_seconds()
    write_jsonl(logs / "records.jsonl", [build_run_record("long ago", now - 9 * DAY)])
    write_config("[[schedules]]\ntask = 'docs'\ncron = '0 0 1 1 *'\ngrace = '400d'")
    assert runtally.run_report(logs, "--since", "366d")["due_runs"][-1]["status"] == "pending"


def test_missed_runs_are_kept_under_project_filter(runtally, logs):
    write_jsonl(logs / "s.jsonl", [build_response("a", 5)])
    write_config(
        "[[tasks]]\nname = 'the\u00a0docs'\nproject = 'shop'\n[[schedules]]\ntask = 'the docs'\ncron = '@daily'"
    )
    report = runtally.run_report(logs, "--project", "shop", "--until", "2026-11-03")
    assert [run["status"] for run in report["due_runs"]] == ["captured", "not captured"]
    assert get_lower_bound_flags(report, "cost_usd") == [True]
