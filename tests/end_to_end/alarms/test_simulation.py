"""The false-alarm and detection rates that the docs state, over 100 simulated nights of 20 tasks and one person."""

import random
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from runtally.alerts.lifecycle import list_new_events
from runtally.analysis.context import AnalysisContext
from runtally.analysis.findings.rules import detect_findings
from runtally.api.request import create_request
from runtally.api.stages import open_measurements
from runtally.config import Config
from runtally.load_result import LoadResult
from runtally.metrics.catalog import METRICS, TOTAL_COST, TOTAL_TOKENS
from runtally.metrics.kpi_table import KpiTable
from runtally.store.alarm_log import AlarmHistory, EventType
from runtally.store.layout import StoreLayout
from scripts.synthetic import EPOCH, write_jsonl
from tests.end_to_end.alarms.runs import build_task_run, write_daily_spend

FIRST_NIGHT, DAY_COUNT = 30, 130
HOLIDAYS = {24, 25, 53, 60, 77, 105}  # Thanksgiving and the day after, Christmas, New Year and two Mondays.


def is_working_day(day):
    return day % 7 < 5 and day not in HOLIDAYS


def get_pattern_factor(number, day):
    """Of five tasks, one runs on working days, one has little to do on the others, and one does more on Mondays."""
    factors = [int(is_working_day(day)), 1 if is_working_day(day) else 0.2, 3 if day % 7 == 0 else 1, 1, 1]
    return factors[number % 5]


def simulate_nights(runtally, logs, seed, get_changes=lambda number, day: {}, max_sigma=0.4):
    """Return the alarm events. `get_changes` returns a run's `factor`, or other fields that differ."""
    rng, records = random.Random(seed), []
    for number in range(20):
        usd, sigma = rng.uniform(0.2, 3), rng.uniform(0.1, max_sigma)
        for day in range(DAY_COUNT):
            changes = get_changes(number, day)
            if factor := rng.lognormvariate(0, sigma) * get_pattern_factor(number, day) * changes.pop("factor", 1):
                fields = {"duration_s": 600 * factor * rng.lognormvariate(0, 0.1)} | changes
                records.append(build_task_run(f"task{number}", day, usd * factor, max(round(30 * factor), 1), **fields))
    write_jsonl(logs / "r.jsonl", records)
    write_daily_spend(logs, [20 * rng.lognormvariate(0, 0.5) * is_working_day(day) for day in range(DAY_COUNT)])
    runtally("usage", logs)
    history, load_result = AlarmHistory(), LoadResult()
    with open_measurements(create_request(StoreLayout(Path("store")), Config()), load_result) as all_measurements:
        for day in range(FIRST_NIGHT, DAY_COUNT):
            now = EPOCH + timedelta(days=day, hours=5, minutes=30)
            measurements = replace(all_measurements.with_scope(until=now), now=now)
            kpis = measurements.compute_kpis([METRICS[TOTAL_COST], METRICS[TOTAL_TOKENS]], ["day"])
            context = AnalysisContext(measurements, KpiTable(kpis), Config(), load_result, (), history, is_batch=True)
            history = AlarmHistory([*history.events, *list_new_events(history, detect_findings(context), now, "", ())])
    return history.events


def get_day(event):
    return (event.at - EPOCH).days


@pytest.mark.parametrize("seed", range(2))
def test_fewer_than_1_night_in_20_has_a_false_alarm(runtally, logs, seed):
    events = simulate_nights(runtally, logs, seed)
    assert len({get_day(event) for event in events if event.event is EventType.OPENED}) < 100 / 20


def test_each_trouble_is_one_alarm_from_its_start_to_its_end(runtally, logs):
    troubles = {  # By task: the kind, the changes, and the nights from the first bad run to the alarm.
        3: ("regression", {"factor": 3}, 2),
        4: ("activity_drop", {"factor": 0.05}, 2),
        8: ("failed_run", {"outcome": "failed"}, 0),
        9: ("stale", {"factor": 0}, 2),
        0: ("stale", {"factor": 0}, 2),
        1: ("regression", {"factor": 3}, 2),
    }
    first_day, recovery_day = 43, 112

    def get_changes(number, day):
        return dict(troubles[number][1]) if number in troubles and first_day <= day < recovery_day else {}

    events = simulate_nights(runtally, logs, 0, get_changes, max_sigma=0.2)
    for number, (kind, _, delay) in troubles.items():
        opened, *reminders, resolved = (e for e in events if (e.subject, e.kind) == (f"task{number}", kind))
        assert (opened.event, get_day(opened)) == (EventType.OPENED, first_day + delay)
        assert {(event.since - EPOCH.date()).days for event in (opened, *reminders)} == {first_day - (kind == "stale")}
        assert [event.event for event in reminders] == [EventType.REMINDED] * len(reminders) and len(reminders) >= 9
        assert resolved.event is EventType.RESOLVED and 0 <= get_day(resolved) - recovery_day <= (
            9 if number == 1 else 3
        )
    assert len({get_day(event) for event in events if event.event is EventType.REMINDED}) <= 10
