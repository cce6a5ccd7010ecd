"""Alarms over many batches: their notifications, acknowledgements and tables."""

import re
import shutil

import pytest

from scripts.synthetic import write_jsonl
from tests.end_to_end.alarms.runs import build_task_run, build_task_runs, format_day, list_alarms, write_daily_spend
from tests.support.cli import write_config
from tests.support.store_contents import read_directory_tree

USUAL_USD = 0.06


@pytest.fixture
def run_batch(runtally, logs, set_night, webhook):
    """Run a batch on `day` with the `records` up to that day, and return the start of each line that was sent."""

    def run(day, records=(), *arguments):
        if new_records := [record for record in records if record["started_at"][:10] <= format_day(day)]:
            write_jsonl(logs / "r.jsonl", sorted(new_records, key=lambda record: record["started_at"]))
        set_night(day)
        webhook.bodies.clear()
        result = runtally("nightly", logs, *arguments)
        assert result.exit_code == 0, result.stderr
        return re.findall(r"^- ([\w ]+):", "\n".join(webhook.messages), re.MULTILINE)

    return run


def get_finding(runtally, logs, kind, *arguments):
    [finding] = runtally.run_report(logs, *arguments).get_findings(kind)
    return finding


def test_outage_is_notified_at_its_start_weekly_and_at_its_end(runtally, run_batch):
    records = [build_task_run("a", day, outcome="failed" if 10 <= day < 20 or day == 25 else "ok") for day in range(26)]
    messages = {day: run_batch(day, records) for day in (9, 10, 11, 16, 17, 19, 20, 25)}
    expected_messages = {10: ["New"], 17: ["Still open"], 20: ["Resolved"], 25: ["New"]}
    assert {day: lines for day, lines in messages.items() if lines} == expected_messages
    rows = runtally.run_sql("select finding_id, since::varchar, state, ended_at::date::varchar from alarms")
    assert rows == [
        (rows[0][0], format_day(10), "resolved", format_day(20)),
        (rows[0][0], format_day(25), "open", None),
    ]


def test_regression_opens_worsens_and_resolves_under_a_short_window(runtally, run_batch):
    records = build_task_runs("a", [*[USUAL_USD] * 20, *[0.18] * 5, *[0.4] * 4, *[USUAL_USD] * 3])
    messages = [run_batch(day, records, "--since", "1d") for day in (21, 22, 23, 27, 28, 31)]
    assert messages == [[], ["New"], [], ["Worse"], [], ["Resolved"]]
    assert runtally.run_sql("select distinct kind, since::varchar from alarm_events") == [
        ("regression", format_day(20))
    ]


def test_runaway_that_becomes_a_regression_is_not_called_resolved(runtally, run_batch):
    records = build_task_runs("a", [*[USUAL_USD] * 20, *[0.6] * 3])
    assert [run_batch(day, records) for day in (20, 21, 22)] == [["New"], [], ["New"]]
    assert runtally.run_sql("select kind, state from alarms") == [("runaway_run", "closed"), ("regression", "open")]


def test_failure_between_two_batches_is_notified_once(run_batch):
    records = [build_task_run("a", day, hour=hour) for day in range(4) for hour in (1, 3)]
    records.append(build_task_run("a", 2, hour=2, outcome="failed"))
    assert [run_batch(day, records) for day in (1, 2, 3)] == [[], ["New"], ["Resolved"]]


def test_weekly_batch_notifies_what_happened_since_the_last(runtally, run_batch):
    records = build_task_runs("a", [0.6 if day == 12 else USUAL_USD for day in range(19)])
    records.append(build_task_run("a", 11, hour=9, outcome="failed"))
    assert [run_batch(day, records) for day in (10, 18)] == [[], ["New", "New"]]


def test_regression_on_an_abandoned_surface_is_closed_without_a_message(runtally, run_batch):
    records = build_task_runs("a", [*[USUAL_USD] * 10, *[0.18] * 3])
    records += [
        build_task_run("a", day, USUAL_USD, surface="claude_code_remote/remote_trigger") for day in range(13, 22)
    ]
    assert [run_batch(day, records) for day in (12, 21)] == [["New"], []]
    assert runtally.run_sql("select state from alarms") == [("closed",)]


def test_acknowledgement_with_an_end_covers_further_runaways(runtally, logs, run_batch):
    records = build_task_runs("a", [*[USUAL_USD] * 10, 0.6, 0.6])
    assert run_batch(10, records) == ["New"]
    runtally("ack", get_finding(runtally, logs, "runaway_run")["finding_id"], "--until", "7d")
    assert run_batch(11, records) == []


def test_open_alarm_outlasts_the_window_and_retirement(run_batch):
    records = [*build_task_runs("other", [USUAL_USD] * 51), build_task_run("a", 2, outcome="failed")]
    assert [run_batch(day, records, "--since", "1d") for day in (2, 4, 50)] == [["New"], [], ["Still open"]]


def test_acknowledged_level_is_the_new_baseline(runtally, logs, run_batch):
    records = build_task_runs("a", [*[USUAL_USD] * 20, *[0.18] * 12, *[0.54] * 3])
    assert run_batch(22, records) == ["New"]
    finding_id = get_finding(runtally, logs, "regression")["finding_id"]
    assert runtally("ack", finding_id[:8].upper()).stdout.startswith("Acknowledged: a regressed")
    assert runtally.run_sql("select state from alarms") == [("acknowledged",)]
    finding = get_finding(runtally, logs, "regression")
    assert (finding["is_alarm"], finding["is_acknowledged"]) == (False, True)
    write_config("[checks]\nregressions = true")
    assert [run_batch(day, records) for day in (23, 31)] == [[], []]
    write_config("")
    assert run_batch(34, records) == ["New"]
    finding = get_finding(runtally, logs, "regression")
    assert (finding["finding_id"], finding["since"], finding["is_acknowledged"]) == (finding_id, format_day(32), False)
    assert "+200%" in finding["text"]


def test_acknowledgement_with_an_end_keeps_the_baseline(runtally, logs, run_batch):
    records = build_task_runs("a", [*[USUAL_USD] * 20, *[0.18] * 20])
    run_batch(22, records)
    finding_id = get_finding(runtally, logs, "regression")["finding_id"]
    assert f"until {format_day(32)} 05:30" in runtally("ack", finding_id, "--until", "10d").stdout
    assert [run_batch(day, records) for day in (31, 33)] == [[], ["New"]]
    assert get_finding(runtally, logs, "regression")["since"] == format_day(20)


def test_acknowledged_failure_covers_its_outage_only_and_can_be_withdrawn(runtally, logs, set_night):
    def write_runs(outcomes):
        write_jsonl(logs / "r.jsonl", [build_task_run("a", day, outcome=text) for day, text in enumerate(outcomes)])
        set_night(len(outcomes) - 1)

    write_runs(["ok", "failed"])
    finding_id = get_finding(runtally, logs, "failed_run")["finding_id"]
    runtally("ack", finding_id)
    write_runs(["ok", "failed", "failed"])
    assert list_alarms(runtally.run_report(logs)) == []
    runtally("ack", finding_id, "--undo")
    assert list_alarms(runtally.run_report(logs)) == [("failed_run", "a", format_day(1))]
    runtally("ack", finding_id)
    write_runs(["ok", "failed", "failed", "ok", "failed"])
    assert list_alarms(runtally.run_report(logs)) == [("failed_run", "a", format_day(4))]


def test_acknowledged_spike_does_not_cover_the_rise_that_follows(runtally, logs, run_batch):
    write_daily_spend(logs, [*[5] * 20, 21])
    assert run_batch(21) == ["New"]
    finding_id = get_finding(runtally, logs, "spend_spike")["finding_id"]
    runtally("ack", finding_id)
    write_daily_spend(logs, [*[5] * 20, *[21] * 5])
    assert run_batch(25) == ["New"]
    runtally("ack", finding_id)
    write_daily_spend(logs, [*[5] * 20, *[21] * 20])
    assert run_batch(40) == [] and runtally.run_report(logs)["findings"] == []


def test_acknowledged_check_does_not_fire_until_it_recurs(runtally, logs, set_night):
    write_jsonl(logs / "r.jsonl", build_task_runs("a", [USUAL_USD]))
    limit = "[[checks.limits]]\nmetric = 'sessions.turns'\nmax = 15"
    write_config(limit)
    set_night(0)
    assert runtally("nightly", logs).exit_code == 3
    set_night(2)
    finding = get_finding(runtally, logs, "check")
    assert finding["since"] == format_day(0)
    runtally("ack", finding["finding_id"])
    assert " ok: " in runtally("nightly", logs).stdout
    write_config("")
    runtally("nightly", logs)
    write_config(limit)
    assert runtally("nightly", logs).exit_code == 3


def test_state_travels_with_the_lake_and_survives_an_older_backup(runtally, logs, store, run_batch, tmp_path):
    def keep_only_lake():
        shutil.move(store / "lake", tmp_path / "copy")
        shutil.rmtree(store)
        store.mkdir()
        shutil.move(tmp_path / "copy", store / "lake")

    records = build_task_runs("a", [*[USUAL_USD] * 20, *[0.18] * 20])
    assert run_batch(22, records) == ["New"]
    [(finding_id,)] = runtally.run_sql("select finding_id from alarms")
    backup = shutil.copytree(store / "lake", tmp_path / "backup")
    keep_only_lake()
    assert run_batch(23, records) == []
    keep_only_lake()
    assert runtally("ack", finding_id).exit_code == 0
    keep_only_lake()
    assert run_batch(24, records) == []
    shutil.copytree(backup, store / "lake", dirs_exist_ok=True)
    assert run_batch(30, records) == [] and list_alarms(runtally.run_report(logs)) == []
    assert list_alarms(runtally.run_report(store / "lake", "--data", tmp_path / "hub")) == []


def test_batch_on_other_paths_does_not_resolve_an_alarm(runtally, run_batch, tmp_path, webhook):
    assert run_batch(0, [build_task_run("a", 0, outcome="failed")]) == ["New"]
    write_jsonl(tmp_path / "other/r.jsonl", [build_task_run("b", 0)])
    assert runtally("nightly", tmp_path / "other").exit_code == 0
    assert len(webhook.messages) == 1 and run_batch(1) == []


def test_forgotten_task_leaves_no_name_in_the_alarms(runtally, logs, store, run_batch):
    records = [build_task_run("private-task", 0, outcome="failed"), build_task_run("b", 0)]
    assert run_batch(0, records) == ["New"]
    assert runtally("forget", "private-task-0-2", "--yes").exit_code == 0
    assert run_batch(1) == []
    assert [path for path, content in read_directory_tree(store).items() if b"private-task" in content] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["abc"], "too short"),
        (["{id}", "ffffffff"], "has the id ffffffff"),
        (["{id}", "--undo"], "no acknowledged finding"),
        (["{id}", "--until", "yesterday"], "not in the future"),
        (["{id}", "--until", "soon"], "cannot parse"),
    ],
)
def test_invalid_acknowledgement_is_refused_whole(runtally, logs, set_night, arguments, message):
    write_jsonl(logs / "r.jsonl", [build_task_run("a", 0, outcome="failed")])
    set_night(0)
    finding_id = get_finding(runtally, logs, "failed_run")["finding_id"]
    assert runtally("ack", *(text.format(id=finding_id) for text in arguments)).has_failed_with(message)
    assert runtally.run_sql("select count(*) from alarm_events") == [(0,)]
