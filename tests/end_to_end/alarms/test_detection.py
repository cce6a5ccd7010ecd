"""What one report finds in a history, without any earlier batch."""

import pytest

from scripts.synthetic import build_response, build_run_attempt, format_timestamp, write_jsonl
from tests.end_to_end.alarms.runs import build_task_run, build_task_runs, format_day, list_alarms, write_daily_spend
from tests.support.cli import write_config
from tests.support.units import DAY, HOUR

STEADY_COSTS = [0.06, 0.055, 0.065, 0.058, 0.062] * 4


@pytest.mark.parametrize("run_count", [3, 24, 100])
def test_tripled_task_stays_a_regression_from_its_first_run(runtally, logs, set_night, run_count):
    write_jsonl(logs / "r.jsonl", build_task_runs("a", [*STEADY_COSTS, *[0.18] * run_count]))
    set_night(19 + run_count)
    report = runtally.run_report(logs)
    assert list_alarms(report) == [("regression", "a", format_day(20))]
    [cost] = [row for row in report["regressions"] if row["figure"] == "cost"]
    assert (cost["status"], cost["earlier_runs"]) == ("regressed", 20)
    assert (cost["earlier_median"], cost["recent_median"]) == pytest.approx((0.06, 0.18))
    assert report.get_findings("regression")[0]["usd"] == pytest.approx(0.12 * run_count)


def test_tripled_output_is_a_regression_although_the_context_dominates_the_cost(runtally, logs, set_night):
    records = [build_task_run("a", day, 0.06 if day < 20 else 0.18, cache_read=2_000_000) for day in range(23)]
    write_jsonl(logs / "r.jsonl", records)
    set_night(22)
    [finding] = runtally.run_report(logs)["findings"]
    assert finding["is_alarm"] and "median output 4.0k → 12.0k (+200%" in finding["text"]


def test_unattended_runs_of_a_project_raise_an_alarm_only_if_they_are_routine(runtally, logs, set_night):
    for project, interval in (("daily", DAY), ("ad hoc", HOUR)):
        for number in range(13):
            name, counts = f"{project}-{number}".replace(" ", "-"), (0, 1000 if number < 10 else 3000, 0, 0)
            fields = {"session": name, "cwd": f"/w/{project}", "entrypoint": "sdk-cli"}
            write_jsonl(
                logs / f"{name}.jsonl", [build_response(name, 12 * DAY - (12 - number) * interval, counts, **fields)]
            )
    set_night(12)
    findings = runtally.run_report(logs).get_findings("regression")
    assert [(finding["subject"], finding["is_alarm"]) for finding in findings] == [("daily", True), ("ad hoc", False)]


def test_lasting_tenfold_cost_is_one_alarm_and_its_end_is_none(runtally, logs, set_night):
    records = [
        *build_task_runs("lasting", [*STEADY_COSTS, *[0.6] * 70]),
        *build_task_runs("ended", [*STEADY_COSTS, *[0.6] * 65, *STEADY_COSTS[:5]]),
    ]
    write_jsonl(logs / "r.jsonl", records)
    set_night(89)
    assert list_alarms(runtally.run_report(logs, "--task", "lasting")) == [("regression", "lasting", format_day(20))]
    assert runtally.run_report(logs, "--task", "ended")["findings"] == []


def test_activity_drop_is_found_and_never_becomes_the_baseline(runtally, logs, set_night):
    def build_runs(task, turn_counts):
        return [build_task_run(task, day, 0.003 * count, count) for day, count in enumerate(turn_counts)]

    records = [
        *build_runs("dropped", [20] * 77 + [1] * 3),
        *build_runs("twice only", [20] * 78 + [1] * 2),
        *build_runs("halved", [20] * 70 + [10] * 10),
        *build_runs("repaired", [20] * 10 + [1] * 65 + [20] * 5),
        *build_runs("idle at weekends", [1 if day % 7 > 4 or day == 77 else 20 for day in range(80)]),
        *build_runs("never starts", [20] * 77),
    ]
    write_jsonl(logs / "a.jsonl", [build_run_attempt("never starts", day * DAY + 2 * HOUR) for day in (77, 78, 79)])
    write_jsonl(logs / "r.jsonl", records)
    set_night(79)
    report = runtally.run_report(logs)
    assert list_alarms(report) == [("activity_drop", task, format_day(77)) for task in ("dropped", "never starts")]
    assert "1 turn a run instead of 20, for 3 runs" in report["findings"][0]["text"]


def test_unpriced_run_is_a_runaway_by_tokens(runtally, logs, set_night):
    runaway = build_task_run("a", 20, 6, 2000, model="unlisted-model")
    write_jsonl(logs / "r.jsonl", [*build_task_runs("a", [0.06] * 20), runaway])
    set_night(20)
    [finding] = runtally.run_report(logs).get_findings("runaway_run")
    assert finding["is_alarm"] and "400.0k tokens, 100× the usual" in finding["text"]


def test_earlier_runaways_hide_a_new_one_only_if_they_are_periodic(runtally, logs, set_night):
    records = [
        *build_task_runs("irregular", [0.6 if day in (5, 9, 28) else 0.06 for day in range(29)]),
        *build_task_runs("weekly", [0.6 if day in (14, 21, 28) else 0.06 for day in range(29)]),
    ]
    write_jsonl(logs / "r.jsonl", records)
    set_night(28)
    assert [item["subject"] for item in runtally.run_report(logs).get_findings("runaway_run")] == ["irregular"]


@pytest.mark.parametrize(("failed_offset", "retried_offset"), [(10, 0), (0, 10)])
def test_failure_is_not_hidden_by_the_retry_of_an_overlapping_run(
    runtally, logs, set_night, failed_offset, retried_offset
):
    failure = {"outcome": "failed", "exit_code": 1}
    attempts = [
        build_run_attempt("a", failed_offset, attempt_id="lost", **failure),
        build_run_attempt("a", retried_offset, run_id="retried", **failure),
        build_run_attempt("a", 90, run_id="retried", retry_index=1),
    ]
    write_jsonl(logs / "r.jsonl", attempts)
    set_night(2)
    [finding] = runtally.run_report(logs).get_findings("failed_run")
    assert (finding["is_alarm"], finding["sessions"], "run well" in finding["text"]) == (True, ["lost"], False)


def test_outage_dates_from_its_first_failure_and_a_running_attempt_does_not_end_it(runtally, logs, set_night):
    attempts = [build_run_attempt("a", day * DAY, outcome="failed" if day > 2 else "succeeded") for day in range(20)]
    running = build_run_attempt("a", 20 * DAY + 5 * HOUR, outcome=None, exit_code=None, ended_at=None, duration_ms=None)
    write_jsonl(logs / "r.jsonl", [*attempts, running])
    set_night(20)
    assert list_alarms(runtally.run_report(logs)) == [("failed_run", "a", format_day(3))]


def test_only_a_finished_unattended_run_with_turns_is_a_recovery(runtally, logs, set_night):
    def build_session(name, day, hour, is_hanging=False, entrypoint="sdk-cli"):
        session, tools = f"{name}-{day}-{hour}", [(f"{name}{day}", "Bash")] * is_hanging
        fields = {"session": session, "cwd": f"/w/{name}", "entrypoint": entrypoint}
        return build_response(session, day * DAY + hour * HOUR, tools=tools, **fields)

    sessions = [build_session("hangs", day, 5, is_hanging=day > 2) for day in range(6)]
    sessions += [build_session("debugged", day, 1, is_hanging=day == 3) for day in range(4)]
    sessions.append(build_session("debugged", 4, 9, entrypoint="cli"))
    write_jsonl(logs / "s.jsonl", sessions)
    write_jsonl(logs / "r.jsonl", [build_task_run("empty", 2), build_task_run("empty", 3, outcome="failed")])
    write_jsonl(logs / "a.jsonl", [build_run_attempt("empty", 4 * DAY)])
    set_night(5)
    expected_alarms = [("failed_run", subject, format_day(3)) for subject in ("debugged", "empty", "hangs")]
    assert list_alarms(runtally.run_report(logs)) == expected_alarms


@pytest.mark.parametrize(
    ("costs", "first_day", "text"),
    [
        ([*[5] * 7, 43, 43, *[5] * 19, 43], 28, "took $43.00, 9× the usual day of $5.00"),
        ([*[5] * 30, *[21] * 10], 30, "a typical day takes $21.00, 4.2× the earlier $5.00"),
        ([*[5] * 30, 21, 21], 30, "2 days in a row"),
    ],
)
def test_spike_and_rise_in_daily_spend(runtally, logs, set_night, costs, first_day, text):
    write_daily_spend(logs, costs)
    set_night(len(costs))
    report = runtally.run_report(logs)
    assert list_alarms(report) == [("spend_spike", format_day(first_day), format_day(first_day))]
    assert text in report["findings"][0]["text"]


def test_growth_long_before_the_first_batch_is_the_baseline(runtally, logs, set_night):
    write_daily_spend(logs, [*[1] * 20, *[10] * 80])
    set_night(100)
    assert runtally.run_report(logs)["findings"] == []


def test_silence_is_stale_after_an_earlier_week_off(runtally, logs, set_night):
    write_daily_spend(logs, [5 if day % 7 < 5 and not 14 <= day < 21 else 0 for day in range(33)])
    set_night(36)  # Tuesday: only Monday is missing.
    assert list_alarms(runtally.run_report(logs)) == []
    set_night(43)
    assert [(kind, since) for kind, _, since in list_alarms(runtally.run_report(logs))] == [("stale", format_day(32))]


def test_task_is_stale_only_at_times_when_it_usually_runs(runtally, logs, set_night):
    records = [
        *(build_task_run("office hours", day, hour=hour) for day in range(19) if day % 7 < 5 for hour in range(9, 18)),
        *(build_task_run("in groups", day, hour=hour) for day in range(20) for hour in (1, 2, 3)),
        *(build_task_run("first week", day) for day in range(14, 19)),
        *(build_task_run("after an outage", day) for day in range(19) if not 7 <= day < 14),
        *(build_task_run("running", day) for day in range(24)),
    ]
    write_jsonl(logs / "r.jsonl", records)
    set_night(21)  # Monday.
    assert list_alarms(runtally.run_report(logs, "--until", format_timestamp(21 * DAY + 5 * HOUR))) == [
        ("stale", "after an outage", format_day(18))
    ]
    set_night(23)
    stale_tasks = [subject for _, subject, _ in list_alarms(runtally.run_report(logs))]
    assert stale_tasks == ["after an outage", "first week", "in groups", "office hours"]


def test_late_runs_are_captured_and_the_next_is_pending_for_as_long(runtally, logs, set_night):
    write_config("[[schedules]]\ntask = 'a'\ncron = '0 4 * * *'\n[checks]\nnot_captured = true")
    sessions = [build_response("first", 0), *(build_task_run("a", day, hour=6.5) for day in range(5))]
    write_jsonl(logs / "s.jsonl", sessions[:1])
    write_jsonl(logs / "r.jsonl", sessions[1:])
    set_night(5)
    report = runtally.run_report(logs)
    statuses = [(run["status"], run["is_late"], run["delay_ms"]) for run in report["due_runs"]]
    assert statuses == [("captured", True, 9_000_000)] * 5 + [("pending", None, None)]
    assert report["findings"] == [] and runtally("nightly", logs, "--since", "1d").exit_code == 0
    assert "5 started late, by 2.5 h" in runtally("report", logs, "--details").stdout
    set_night(6)
    assert list_alarms(runtally.run_report(logs)) == [("not_captured", "a", format_day(5))]
