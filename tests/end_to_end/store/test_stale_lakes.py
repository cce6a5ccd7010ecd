"""A hub with three lakes, on 3 December. Cy's stopped on 10 November, and Bo has been on leave since the 4th."""

import json
import re
import shutil
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
import time_machine

from runtally import open_store
from runtally.lake.update_times import UPDATE_TIMES_NAME
from scripts.synthetic import build_response, write_jsonl
from tests.support.cli import write_config
from tests.support.store_contents import read_page

NOW = datetime(2026, 12, 3, 12, tzinfo=UTC)
NOVEMBER = ("--since", "2026-11", "--until", "2026-11")
ACTIVE_DAYS = {"ada": (3, 9, 20, 30), "bo": (3, 4), "cy": (3, 8)}
CONFIG = """
people = {"ada-*" = "Ada", "bo-*" = "Bo", "cy-*" = "Cy"}
teams = {platform = ["Ada", "Bo", "Eve"], web = ["Cy"]}
"""


def load_laptop(directory, name, at, machine=None):
    config = directory / f"{name}.toml"
    config.write_text(f"machine = '{machine or f'{name}-laptop'}'")
    with time_machine.travel(at):
        open_store(directory / f"{name}-store", config).load(directory / name)
    return shutil.copytree(directory / f"{name}-store/lake", directory / "lakes" / name, dirs_exist_ok=True)


def write_days(directory, name, days):
    for day in days:
        response = build_response(f"{name}{day}", (day - 1.5) * 86400, session=f"{name}{day}", cwd=f"/{name}-repo")
        write_jsonl(directory / name / f"{day}.jsonl", [response])


@pytest.fixture(scope="module")
def laptop_lakes(tmp_path_factory):
    directory = tmp_path_factory.mktemp("laptops")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HOME", "CLAUDE_CONFIG_DIR"):
            patch.setenv(name, str(directory / "home"))
        for name, days in ACTIVE_DAYS.items():
            write_days(directory, name, days)
            load_laptop(directory, name, datetime(2026, 11, days[-1], 23, tzinfo=UTC))
            load_laptop(directory, name, datetime(2026, 11, 10, 5, tzinfo=UTC) if name == "cy" else NOW)
    return directory / "lakes"


@pytest.fixture(autouse=True)
def hub(isolated_home, laptop_lakes):
    shutil.copytree(laptop_lakes, "lakes")
    write_config(CONFIG)
    with time_machine.travel(NOW + timedelta(hours=1)):
        yield


def list_lower_bounds(report, dimension, metric="cost.total_usd"):
    rows = (row for row in report["metrics"] if (row["metric"], row["dimension"]) == (metric, dimension))
    return [row["segment"] for row in rows if row["is_lower_bound"]]


def list_usage_flags(store, by, **filters):
    return dict(open_store(store).get_usage(by, **filters).select(by, "is_lower_bound").rows())


def test_stale_lake_marks_only_the_figures_that_it_affects(runtally, store):
    report = runtally.run_report("lakes", *NOVEMBER)
    expected = {
        "all": ["all"],
        "person": ["Cy"],
        "team": ["web"],
        "machine": ["cy-laptop"],
        "repository": ["cy-repo"],
        "day": ["2026-11-20", "2026-11-30"],
    }
    for metric in ("cost.total_usd", "requests.count", "sessions.count", "sessions.cost_usd"):
        assert {dimension: list_lower_bounds(report, dimension, metric) for dimension in expected} == expected
    assert not report.get_row("sessions.cost_usd_median")["is_lower_bound"]
    [finding] = report.get_findings("stale")
    assert (finding["subject"], finding["since"], finding["is_alarm"]) == ("cy-laptop", "2026-11-10", True)
    assert [cost["kind"] for cost in report["missing"]] == ["stale_lake"]
    columns = ("person", "state", "active_days", "first_activity_at", "last_activity_at", "updated_at")
    assert [[str(row[name])[:10] for name in columns] for row in report["coverage"]] == [
        ["Cy", "stale", "2", "2026-11-03", "2026-11-08", "2026-11-10"],
        ["Eve", "no_data", "0", "None", "None", "None"],
        ["Bo", "idle", "2", "2026-11-03", "2026-11-04", "2026-12-03"],
        ["Ada", "active", "4", "2026-11-03", "2026-11-30", "2026-12-03"],
    ]
    data = json.loads(re.search(r'id="data">(.*?)</script>', read_page(store / "reports/report.html"), re.DOTALL)[1])
    cells = zip(*(data["frames"]["rollup"][name] for name in ("team", "day", "short")), strict=True)
    flagged = {(data["names"]["team"][team], date(1970, 1, 1) + timedelta(day)) for team, day, short in cells if short}
    assert flagged == {("web", date(2026, 11, day)) for day in range(10, 31)}

    shutil.rmtree("lakes")
    assert list_usage_flags(store, "person") == {"Ada": False, "Bo": False, "Cy": True}
    assert list_usage_flags(store, "month", team="platform") == {"2026-11": False}
    assert list_usage_flags(store, "month", team=["platform", "Web"]) == {"2026-11": True}
    assert list_usage_flags(store, "month", repository="cy-repo") == {"2026-11": True}
    assert list_usage_flags(store, "month", paths="lakes/bo") == {"2026-11": False}
    assert list_usage_flags(store, "month", until="2026-11-13 04:00") == {"2026-11": False}
    assert list_usage_flags(store, "month", until="2026-11-13 06:00") == {"2026-11": True}


def test_team_report_holds_only_its_own_coverage_and_budgets_are_lower_bounds(runtally, store):
    write_config(CONFIG + "budgets = [{team = '*', monthly_usd = 100}]")
    months = runtally.run_report("lakes", *NOVEMBER)["months"]
    flags = {month["name"]: month["spent"]["is_lower_bound"] for month in months}
    assert flags == {"all": True, "platform": False, "web": True}
    report = runtally.run_report("lakes", "--team", "platform")
    assert [row["person"] for row in report["coverage"]] == ["Eve", "Bo", "Ada"]
    assert not re.search(r"\b[Cc]y\b", (store / "reports/report.json").read_text())
    report = runtally.run_report("lakes", "--team", "web", "--since", "2026-12")
    assert [(row["person"], row["state"], row["active_days"]) for row in report["coverage"]] == [("Cy", "stale", 0)]
    report = runtally.run_report("lakes", "--until", "2026-11-02", "--person", "Bo")
    assert [(row["person"], row["state"]) for row in report["coverage"]] == [("Bo", "idle")]
    assert "platform" in runtally("compare", "team:platform", "team:web").stdout


@pytest.mark.parametrize(
    ("retired", "expected_days", "state"),
    [("true", [], "retired"), ("2026-11-12", [], "retired"), ("2026-11-25", ["2026-11-20"], "stale")],
)
def test_nothing_is_expected_of_a_machine_after_its_retirement(runtally, retired, expected_days, state):
    write_config(CONFIG + f"machines.CY-laptop = {{name = 'old', retired = {retired}}}")
    report = runtally.run_report("lakes", *NOVEMBER)
    assert list_lower_bounds(report, "day") == expected_days
    assert not any(finding["is_alarm"] for finding in report.get_findings("stale"))
    assert [(row["machine"], row["state"]) for row in report["coverage"] if row["person"] == "Cy"] == [("old", state)]


def test_moved_lake_is_attributed_by_its_new_path_and_is_not_stale(store):
    write_config(CONFIG + "attribution = [{source = 'lakes/robert', person = 'Robert'}]")
    Path("lakes/bo", UPDATE_TIMES_NAME).rename("updates")
    open_store(store).load("lakes")
    assert list_usage_flags(store, "person") == {"Ada": False, "Bo": True, "Cy": True}
    Path("updates").rename(Path("lakes/bo").rename("lakes/robert") / UPDATE_TIMES_NAME)
    open_store(store).load("lakes")
    assert list_usage_flags(store, "person") == {"Ada": False, "Robert": False, "Cy": True}


def test_lake_without_update_times_is_as_new_as_its_last_successful_batch(store):
    for name, batch in (("bo", {"status": "ok", "unreadable_inputs": 0}), ("cy", {"status": "failed"})):
        Path("lakes", name, UPDATE_TIMES_NAME).unlink()
        write_jsonl(Path("lakes", name, "batches.jsonl"), [batch | {"started_at": NOW.isoformat(), "duration_ms": 1}])
    open_store(store).load("lakes")
    assert list_usage_flags(store, "person") == {"Ada": False, "Bo": False, "Cy": True}


def test_usage_by_person_has_a_marked_row_for_a_stale_lake_without_requests(runtally):
    arguments = ("usage", "lakes", "--by", "person,source_type", "--since", "2026-11-15")
    rows = [(row["person"], row["requests"], row["is_lower_bound"]) for row in runtally.run_json(*arguments)]
    assert rows == [("Ada", 2, False), ("Cy", 0, True)]
    assert re.search(r"Cy +log +n/a", runtally(*arguments).stdout)


def test_period_between_a_lake_and_its_replacement_stays_a_lower_bound(runtally, tmp_path):
    runtally.run_report("lakes")
    shutil.rmtree("lakes/cy")
    write_days(tmp_path, "cy", [25])
    load_laptop(tmp_path, "cy", NOW)
    report = runtally.run_report("lakes", *NOVEMBER)
    assert (list_lower_bounds(report, "person"), list_lower_bounds(report, "day")) == (
        ["Cy"],
        ["2026-11-20", "2026-11-25"],
    )
    assert report.get_findings("stale") == []


def test_report_of_those_in_no_team_has_no_other_teams_lake(runtally, tmp_path):
    write_days(tmp_path, "dee", [5])
    report = runtally.run_report("lakes", "dee", "--team", "unknown", "--output-dir", "out")
    assert [row["source_type"] for row in report["coverage"]] == ["directory"]


def test_update_times_pass_through_another_hub(store):
    open_store("region").load("lakes")
    open_store(store).load("region/lake")
    assert list_usage_flags(store, "person") == {"Ada": False, "Bo": False, "Cy": True}


def test_lakes_of_one_host_name_get_a_warning_with_the_rule_that_separates_them(runtally, tmp_path):
    write_days(tmp_path, "dee", [5])
    load_laptop(tmp_path, "dee", NOW, machine="ada-laptop")
    warning = runtally("usage", "lakes").stderr
    assert "count as one machine, ada-laptop" in warning
    write_config(CONFIG + "\n".join(re.findall(r"`(.*?)`", warning)))
    result = runtally("usage", "lakes", "--by", "machine", "--format", "json")
    assert "count as one machine" not in result.stderr
    requests = {row["machine"]: row["requests"] for row in json.loads(result.stdout)}
    assert requests == {"ada-laptop": 4, "ada-laptop-dee": 1, "bo-laptop": 2, "cy-laptop": 2}
