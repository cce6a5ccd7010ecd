"""Delivery of messages to local servers."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from apprise.plugins.base import NotifyBase
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack

from runtally.alerts.notifications import Message, send_notifications
from runtally.alerts.service import Service
from runtally.config import Config
from runtally.name_guards import hash_text
from runtally.store.layout import StoreLayout
from runtally.store.notification_state import discard_pending_notifications
from tests.support.webhook import serve_webhook

MARKUP = "@channel @everyone <!channel> <@123> [click](https://evil.example/x) www.evil.com <b>x</b> **bold**"


@pytest.fixture
def send(store, monkeypatch):
    monkeypatch.setattr(NotifyBase, "throttle", lambda *_, **__: None)
    return lambda *messages: send_notifications(StoreLayout(store), Config(machine="host"), messages)


@pytest.fixture
def use_service(webhook, monkeypatch):
    """Select a service by name. Those with a fixed host are redirected to `webhook`."""
    monkeypatch.setattr(NotifyDiscord, "notify_url", f"http://{webhook.host}")
    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{webhook.host}")
    addresses = {
        "discord": f"discord://{'1' * 18}/{'t' * 64}",
        "slack": "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
        "mattermost": f"mmost://{webhook.host}/token",
        "ntfy": f"ntfy://{webhook.host}/topic?mode=private",
        "json": webhook.address,
        "html": f"{webhook.address}?format=html",
        "markdown": f"{webhook.address}?format=markdown",
    }
    return lambda name: monkeypatch.setenv("RUNTALLY_NOTIFY", addresses[name])


def build_messages(*word_counts):
    """Return a message of each length. Together, their words are w0 to wN, in order."""
    numbers = iter(range(sum(word_counts)))
    texts = [" ".join(f"w{next(numbers)}é" for _ in range(count)) for count in word_counts]
    return [Message(text, text) for text in texts]


def list_word_numbers(webhook):
    return [int(number) for number in re.findall(r"\bw(\d+)é", str(webhook.payloads))]


def test_discord_gets_every_word_once_within_its_limit(send, webhook, use_service):
    use_service("discord")
    webhook.get_status = lambda body: 200 if len(json.loads(body)["content"]) <= 2000 else 429
    messages = build_messages(*[30] * 40, 1000, 30)
    send(*messages)
    send(*messages)
    assert list_word_numbers(webhook) == list(range(2230))
    assert all(message.text in str(webhook.payloads) for message in messages[:40])


@pytest.mark.parametrize(("status", "limit"), [(413, 400), (400, 2000), (500, 2000)])
def test_webhook_with_unknown_limit_gets_every_word_once(send, webhook, status, limit):
    webhook.get_status = lambda body: status if len(body) > limit else 200
    send(*build_messages(*[10] * 20, 500, 10))
    assert list_word_numbers(webhook) == list(range(710))


@pytest.mark.parametrize("word_counts", [[30] * 20, [600]])
def test_failure_after_first_part_resumes_with_second(send, webhook, use_service, word_counts):
    use_service("discord")
    webhook.get_status = lambda body: 503 if webhook.bodies else 200
    send(*build_messages(*word_counts))
    assert 0 < len(list_word_numbers(webhook)) < 600
    webhook.get_status = lambda body: 200
    send(*build_messages(*word_counts))
    assert list_word_numbers(webhook) == list(range(600))


def test_rejected_message_does_not_block_others(send, webhook):
    webhook.get_status = lambda body: 403 if b"- w0" in body else 200
    send(*build_messages(1, 1, 1))
    assert list_word_numbers(webhook) == [1, 2]


def test_undelivered_message_is_retried_until_it_expires(send, webhook, store):
    old_message, recent_message = build_messages(1, 1)
    webhook.get_status = lambda body: 500
    send(old_message, recent_message)
    states = json.loads((store / ".runtally-notified").read_text())
    queued = states[hash_text(webhook.address)]["queue"][hash_text(old_message.key)]
    queued["queued_at"] = (datetime.now(UTC) - timedelta(days=31)).isoformat()
    (store / ".runtally-notified").write_text(json.dumps(states))
    webhook.get_status = lambda body: 200
    send()
    assert list_word_numbers(webhook) == [1]


def test_slow_service_has_a_minute_and_unconfirmed_message_is_sent_three_times(send, webhook, monkeypatch, caplog):
    assert Service(webhook.address)._plugin.request_timeout == (15, 60)
    monkeypatch.setenv("RUNTALLY_NOTIFY", f"{webhook.address}?rto=0.2")
    webhook.can_respond.clear()
    for _ in range(5):
        send(*build_messages(1))
    assert caplog.text.count("was not notified: the response timed out") == 3


def test_new_address_gets_what_the_first_already_has(send, webhook, monkeypatch):
    send(*build_messages(1))
    with serve_webhook() as new_webhook:
        monkeypatch.setenv("RUNTALLY_NOTIFY", f"{webhook.address},{new_webhook.address}")
        send(*build_messages(1))
    assert list_word_numbers(webhook) == list_word_numbers(new_webhook) == [0]


def test_good_news_is_not_titled_as_alert(send, webhook):
    send(Message("a", "a"), Message("b", "b", is_good_news=True), Message("c", "c"))
    assert [(payload["title"], payload["type"]) for payload in webhook.payloads] == [
        ("runtally on host: 2 alerts", "warning"),
        ("runtally on host: 1 resolved", "success"),
    ]


@pytest.mark.parametrize("name", ["discord", "slack", "mattermost", "ntfy", "json", "html", "markdown"])
def test_markup_arrives_as_text(send, webhook, use_service, name):
    use_service(name)
    send(Message("a", MARKUP))
    [text] = re.findall(r"channel.*bold\S*", json.dumps(webhook.payloads, ensure_ascii=False))
    assert not re.search(r"@\w|<[!@b/]|\]\(|://|www\.e|evil\.com", f"{text} {webhook.payloads}".partition("bold")[0])
    assert ("**bold" in text) == (name not in ("discord", "mattermost", "markdown"))


def test_malformed_address_is_reported_with_nothing_to_send(send, monkeypatch, caplog):
    monkeypatch.setenv("RUNTALLY_NOTIFY", "hooks.example.com/agents")
    send()
    assert "address 1 of 1 was not notified: it is not a valid Apprise URL" in caplog.text


def test_released_state_file_keeps_its_deliveries_and_queue(send, webhook, store):
    store.mkdir()
    state = {"sent": [hash_text("w0é")], "waiting": {hash_text("other"): "w1é"}}
    (store / ".runtally-notified").write_text(json.dumps({hash_text(webhook.address): state}))
    send()
    send(*build_messages(1))
    assert list_word_numbers(webhook) == [1]


def test_only_discarded_messages_are_not_sent(send, webhook, store):
    webhook.get_status = lambda body: 500
    send(*build_messages(1, 1))
    discard_pending_notifications(StoreLayout(store), lambda text: "w0" in text)
    webhook.get_status = lambda body: 200
    send()
    assert list_word_numbers(webhook) == [1]
