"""Builders of daily runs. Day 0 is Monday, 2 November 2026."""

from datetime import timedelta

from scripts.synthetic import EPOCH, build_response, build_run_record, write_jsonl
from tests.support.units import DAY, HOUR

USD_PER_OUTPUT_TOKEN = 15e-6


def format_day(day):
    return str(EPOCH.date() + timedelta(day))


def build_task_run(task, day, usd=0.6, turns=20, hour=2, **overrides):
    counts = (0, round(usd / USD_PER_OUTPUT_TOKEN), 0, 0)
    fields = {"task": task, "turns": turns, "outcome": "completed"} | overrides
    return build_run_record(f"{task}-{day}-{hour}", day * DAY + hour * HOUR, counts, **fields)


def build_task_runs(task, costs, **overrides):
    """Return one run a day from day 0. A cost of None skips the day."""
    return [build_task_run(task, day, usd, **overrides) for day, usd in enumerate(costs) if usd is not None]


def write_daily_spend(logs, costs):
    """Write one interactive session a day from day 0, each in a project of its own."""
    for day, usd in enumerate(costs):
        if usd:
            counts, fields = (0, round(usd / USD_PER_OUTPUT_TOKEN), 0, 0), {"session": f"s{day}", "cwd": f"/w/p{day}"}
            write_jsonl(logs / f"{day}.jsonl", [build_response(str(day), day * DAY + 12 * HOUR, counts, **fields)])


def list_alarms(report):
    return sorted((item["kind"], item["subject"], item["since"]) for item in report["findings"] if item["is_alarm"])
