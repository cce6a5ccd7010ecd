"""What `runtally nightly` and `runtally notify --test` send, and to which addresses."""

import json
import re
import shutil
from pathlib import Path

import pytest

from scripts.synthetic import build_line, build_response, write_jsonl
from tests.support.cli import write_config
from tests.support.scheduled_runs import TASK_RULES, build_auth_error_ending, build_history, build_run
from tests.support.store_contents import read_directory_tree
from tests.support.webhook import serve_webhook


@pytest.fixture
def address(webhook, monkeypatch):
    """The webhook's address, which is not in the environment."""
    monkeypatch.delenv("RUNTALLY_NOTIFY")
    return webhook.address


@pytest.fixture
def user_config():
    (directory := Path.home() / ".config/runtally").mkdir(parents=True)
    return directory / "runtally.toml"


def test_finding_is_sent_once_and_failed_send_is_retried(runtally, logs, store, webhook):
    write_config(TASK_RULES)
    write_jsonl(logs / "s.jsonl", [*build_history("a"), *build_run("a", 0, 0, build_auth_error_ending)])
    webhook.get_status = lambda body: 500
    results = [runtally("nightly", logs)]
    assert results[0].exit_code == 0 and "not notified" in results[0].stderr
    webhook.get_status = lambda body: 200
    results += [runtally("nightly", logs), runtally("nightly", logs)]
    assert len(webhook.messages) == 1 and "authentication_failed" in webhook.messages[0]
    results.append(runtally("nightly", "nowhere"))
    assert results[-1].exit_code == 1 and "batch failed" in webhook.messages[1]
    texts = [*(result.stdout + result.stderr for result in results), *map(str, read_directory_tree(store).values())]
    assert not [text for text in texts if "SECRET-TOKEN" in text]


def test_two_limits_on_one_metric_are_separate_alarms(runtally, logs, webhook):
    limit = "[[checks.limits]]\nmetric = 'requests.output_tokens'\nmax = {}\n"
    write_config(limit.format(5) + limit.format(15))
    write_jsonl(logs / "1.jsonl", [build_response("a", 1)])
    runtally("nightly", logs)
    write_jsonl(logs / "2.jsonl", [build_response("b", 2)])
    runtally("nightly", logs)
    runtally("nightly", logs)
    events = [re.findall(r"- (\w+): .*above the limit of (\d+)", message) for message in webhook.messages]
    assert events == [[("New", "5")], [("New", "15"), ("Worse", "5")]]


def test_schema_drift_is_sent_once_across_agent_versions(runtally, logs, webhook):
    for number in (1, 2):
        fields = {"session": f"s{number}", "version": f"2.2.{number}"}
        unknown_record = build_line("side-call", number, usage={"input_tokens": 5}, **fields)
        write_jsonl(logs / f"{number}.jsonl", [build_response(str(number), number, **fields), unknown_record])
        assert "needs attention" in runtally("nightly", logs).stdout
    [message] = webhook.messages
    assert "Claude Code 2.2.1" in message and "side-call" in message


@pytest.mark.parametrize(
    "text",
    [
        "sorces = []\n[notify]\nurls = ['ADDRESS']",
        "timezone = 'Nowhere'\n[notify]\nurls = ['ADDRESS']",
        "timezone = UTC\n[notify]\n# urls = ['json://127.0.0.1:1']\nurls = [\n  'ADDRESS', # ]\n]\n[checks",
        "[notify\r\nurls = ['ADDRESS']\r\n",
        "notify.urls = ['ADDRESS']\nmachine = 'a",
        "notify = { urls = ['ADDRESS'] }\n= 1",
        "[notify]\nurls = 'ADDRESS'",
        "[notify]\nurls = ['ADDRESS']\nretries = 3",
        "# Zo\xeb\n[notify]\nurls = ['ADDRESS']",
    ],
)
@pytest.mark.parametrize("is_explicit", [False, True])
def test_invalid_config_is_notified_to_its_addresses(runtally, webhook, address, user_config, text, is_explicit):
    path = Path("custom.toml") if is_explicit else user_config
    path.write_bytes(text.replace("ADDRESS", address).encode("latin-1"))
    assert runtally("nightly", *["--config", path] * is_explicit).has_failed_with(path.name)
    [message] = webhook.messages
    assert "batch failed" in message and path.name in message and "SECRET-TOKEN" not in message


def test_failing_batch_is_notified_once_and_so_is_its_recovery(runtally, logs, store, webhook):
    for _ in range(2):
        assert runtally("nightly", logs / "s.jsonl").exit_code == 1
    assert not (store / "lake").exists()
    write_jsonl(logs / "s.jsonl", [build_response("a", 1)])
    for _ in range(2):
        assert runtally("nightly", logs / "s.jsonl").exit_code == 0
    failure, recovery = webhook.payloads
    assert (failure["type"], recovery["type"]) == ("warning", "success")
    assert "works again" in recovery["message"] and "alert" not in recovery["title"]


def test_failure_is_notified_once_without_writing_to_newer_lake(runtally, logs, store, webhook):
    runtally.run_report(write_jsonl(logs / "s.jsonl", [build_response("a", 1)]))
    (store / "lake/runtally-lake.json").write_text(json.dumps({"format_version": 999}))
    lake_files = read_directory_tree(store / "lake")
    assert runtally("nightly", logs).exit_code == runtally("nightly", logs).exit_code == 1
    assert len(webhook.messages) == 1 and read_directory_tree(store / "lake") == lake_files


def test_copy_of_lake_alone_repeats_no_notification(runtally, logs, store, webhook, tmp_path):
    write_config("[[checks.limits]]\nmetric = 'requests.output_tokens'\nmax = 5")
    runtally("nightly", write_jsonl(logs / "s.jsonl", [build_response("a", 1)]))
    shutil.copytree(store / "lake", tmp_path / "runner/lake")
    assert runtally("nightly", logs, "--data", tmp_path / "runner").exit_code == 3
    assert len(webhook.messages) == 1


@pytest.mark.parametrize("prefix", ["", "mistake = "])
def test_working_directory_config_neither_adds_nor_removes_addresses(runtally, webhook, address, user_config, prefix):
    user_config.write_text(f"[notify]\nurls = ['{address}']")
    with serve_webhook() as other_webhook:
        write_config(f"{prefix}\n[notify]\nurls = ['{other_webhook.address}']")
        for command in (["nightly", "nowhere"], ["notify", "--test"]):
            assert "ignoring [notify] in" in runtally(*command).stderr
        assert (len(webhook.messages), other_webhook.messages) == (2, [])
        assert "ignoring" not in runtally("nightly", "nowhere", "--config", "runtally.toml").stderr
        assert (len(webhook.messages), len(other_webhook.messages)) == (2, 1)


def test_working_directory_config_does_not_notify_after_store_has_saved_it(
    runtally, logs, webhook, address, monkeypatch
):
    write_config(f"[[checks.limits]]\nmetric = 'requests.output_tokens'\nmax = 5\n[notify]\nurls = ['{address}']")
    assert runtally("nightly", write_jsonl(logs / "s.jsonl", [build_response("a", 1)])).exit_code == 3
    monkeypatch.chdir(logs)
    assert runtally("nightly", "nowhere").exit_code == 1
    assert runtally("notify", "--test").has_failed_with("no address")
    assert webhook.messages == []


def test_user_config_notifies_from_its_own_directory(runtally, webhook, address, user_config, monkeypatch):
    user_config.write_text(f"[notify]\nurls = ['{address}']")
    monkeypatch.chdir(user_config.parent)
    result = runtally("notify", "--test")
    assert (result.exit_code, result.stderr, len(webhook.messages)) == (0, "", 1)


def test_notify_test_tries_every_address_and_fails_if_one_does(runtally, webhook, monkeypatch):
    monkeypatch.setenv("RUNTALLY_NOTIFY", f"unknown://SECRET-TOKEN {webhook.address}")
    result = runtally("notify", "--test")
    assert result.has_failed_with("address 1 of 2", "not a valid") and "address 2 of 2" in result.stdout
    assert "SECRET" not in result.stdout + result.stderr and len(webhook.messages) == 1
    monkeypatch.setenv("RUNTALLY_NOTIFY", webhook.address)
    webhook.get_status = lambda body: 404
    assert runtally("notify", "--test").has_failed_with("HTTP status 404")
