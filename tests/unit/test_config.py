"""Lookup, parsing and validation of `runtally.toml`."""

from pathlib import Path

import pytest

from runtally.config import Config
from runtally.config_discovery import find_config, find_store_config
from runtally.errors import UserError
from runtally.store.layout import StoreLayout


@pytest.fixture
def layout(store):
    store.mkdir()
    return StoreLayout(store)


def read_config(layout, text):
    Path("settings").mkdir(exist_ok=True)
    (path := Path("settings/custom.toml").absolute()).write_text(text)
    return find_config(path, layout)


def test_lookup_prefers_explicit_path_then_working_directory_then_store(layout):
    assert find_config(None, layout) == Config()
    (layout.directory / "runtally.toml").write_text("machine = 'store'")
    assert find_config(None, layout).machine == "store"
    Path("runtally.toml").write_text("machine = 'working-directory'")
    assert find_config(None, layout).machine == "working-directory"
    assert read_config(layout, "machine = 'explicit'").machine == "explicit"


def test_missing_explicit_file_is_an_error(layout):
    with pytest.raises(UserError, match=r"absent\.toml"):
        find_config(Path("absent.toml"), layout)


def test_paths_are_relative_to_the_config_file(layout, tmp_path):
    config = read_config(layout, "sources = ['logs', '~/logs']\nsupplied = 'review.json'")
    assert list(map(Path, config.sources)) == [tmp_path / "settings/logs", tmp_path / "home/logs"]
    assert Path(config.supplied) == tmp_path / "settings/review.json"


def test_schedule_expands_cron_alias_and_normalizes_task_whitespace(layout):
    [schedule] = read_config(layout, "[[schedules]]\ntask = ' the   docs '\ncron = '@Weekly'").schedules
    assert (schedule.task, schedule.cron, schedule.grace) == ("the docs", "0 0 * * 0", "1h")


def test_names_that_differ_in_case_are_one_person(layout):
    config = read_config(layout, "people = {a = 'Ada', b = 'ADA'}\nattribution = [{source = 'c', person = 'ada'}]")
    assert {*config.people.values(), config.attribution[0].person} == {"Ada"}


def test_budget_filters_omit_unset_keys(layout):
    [budget] = read_config(layout, "[[budgets]]\nmonthly_usd = 5\nperson = 'Ada'").budgets
    assert budget.filters == {"person": "Ada"}


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("machine = ''", "machine"),
        ("[nightly]\nsince = 'soon'", "nightly.since"),
        ("[notify]\nurl = 'x'", "notify.url"),
        ("[[tasks]]\nname = 'a'", "tasks[0]"),
        ("[[attribution]]\nsource = 'a'", "attribution[0]"),
        ("[teams]\na = ['Ada']\nb = [' ada']", "teams"),
        ("people = {'a@x.org' = 'Ada'}\nteams = {a = ['Ada'], b = ['A@x.org']}", "teams"),
        ("[teams]\nweb = []\nWeb = []", "teams"),
        ("[[folders]]\nfolder = 'a'", "folders[0]"),
        ("[[folders]]\nproject = 'a'", "folders[0].folder"),
        ("[[budgets]]\nmonthly_usd = 1\n[[budgets]]\nmonthly_usd = 0", "budgets[1].monthly_usd"),
        ("[[checks.limits]]\nmetric = 'requests.count'", "checks.limits[0]"),
        ("[[checks.limits]]\nmetric = 'requests.count'\nmax = 1\nof = 'p95'", "checks.limits[0].of"),
        ("[[schedules]]\ntask = 'a'\ncron = '@daily'\ngrace = 'x'", "schedules[0].grace"),
        ("[[schedules]]\ntask = 'a'\ncron = '@daily'\ntimezone = 'x'", "schedules[0].timezone"),
        ("[prices.'a.b']\nfast = {inptu = 1}", 'prices."a.b".fast.inptu'),
    ],
)
def test_validation_error_names_file_and_key(layout, text, key):
    with pytest.raises(UserError) as error:
        read_config(layout, text)
    assert f"custom.toml: {key}: " in str(error.value)


def test_store_config_follows_edits_and_survives_deletion_of_explicit_file(layout):
    read_config(layout, "[prices.m]\ninput = 1").save_origin(layout.saved_config)
    Path("settings/custom.toml").write_text("[prices.m]\ninput = 2")
    assert find_store_config(None, layout).prices["m"].input == 2
    Path("settings/custom.toml").unlink()
    assert find_store_config(None, layout).prices["m"].input == 1


def test_store_config_is_reset_by_deletion_of_discovered_file(layout):
    Path("runtally.toml").write_text("[prices.m]\ninput = 1")
    find_config(None, layout).save_origin(layout.saved_config)
    Path("runtally.toml").unlink()
    assert find_store_config(None, layout).prices == {}
