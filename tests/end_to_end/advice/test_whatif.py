"""`runtally whatif`."""

from random import Random

import pytest

from scripts.synthetic import MODEL, build_response, build_run_record, format_timestamp, write_jsonl
from scripts.synthetic_agents import Rollout
from tests.end_to_end.advice.threads import DAY, Step, build_thread, compute_cost, generate_steps
from tests.support.cli import write_config

# One compaction at 120,000 tokens reads 150,000 ($0.045), has 8,000 of output ($0.12), and writes 25,000 instead of
# reading them ($0.08625). Then 20 requests each read 95,000 fewer ($0.57).
STEPS = [Step(30_000), Step(150_000), *(Step(150_000 + 500 * n) for n in range(1, 21))]


@pytest.fixture
def random_threads(runtally, logs):
    random = Random(24)
    threads = [(generate_steps(random), random.choice(["5m", "1h"])) for _ in range(40)]
    for index, (steps, ttl) in enumerate(threads):
        write_jsonl(logs / f"{index}.jsonl", build_thread(f"s{index}", steps, index * DAY, ttl))
    runtally("usage", logs)
    return threads


def test_joint_replays_match_an_independent_replay(runtally, random_threads, monkeypatch):
    monkeypatch.setattr("runtally.analysis.replay.replayer._MAX_BATCH_ROWS", 700)
    random, actual_usd = Random(1), sum(compute_cost(*thread)[0] for thread in random_threads)
    for _ in range(12):
        settings = {
            "compact_at": random.choice([None, 70_000, 100_000, 180_000]),
            "ttl": random.choice([None, "5m", "1h"]),
            "cap": random.choice([None, 1000, 9000]),
            "model": random.choice([MODEL, "claude-haiku-4-5", "claude-opus-5-6"]),
        }
        options = zip(("--compact-at", "--cache", "--cap-results"), settings.values(), strict=False)
        arguments = [f"{name}={value}" for name, value in options if value]
        result = runtally.run_json("whatif", *arguments, "--model", f"{MODEL}={settings['model']}")
        replays = [
            [compute_cost(*thread, **settings, kept=kept) for thread in random_threads]
            for kept in (25_000, 15_000, 45_000)
        ]
        savings = [actual_usd - sum(cost for cost, _ in replay) for replay in replays]
        assert result["actual_usd"] == pytest.approx(actual_usd)
        # The saving is the actual cost less one replayed cost, so no dollar counts twice.
        assert result["replayed_usd"] == pytest.approx(actual_usd - savings[0]), settings
        assert (result["saving_low_usd"], result["saving_high_usd"]) == pytest.approx((min(savings), max(savings)))
        assert result["compaction_count"] == sum(count for _, count in replays[0])


def test_settings_that_change_nothing_save_exactly_zero(runtally, random_threads):
    unchanged = ["--compact-at", "2m", "--cap-results", "25k", "--model", f"{MODEL}={MODEL}"]
    for ttl in ("5m", "1h"):
        sessions = [f"--session=s{index}" for index, thread in enumerate(random_threads) if thread[1] == ttl]
        result = runtally.run_json("whatif", *unchanged, "--cache", ttl, *sessions)
        assert [result[f"saving{end}_usd"] for end in ("", "_low", "_high")] == [0, 0, 0]
        assert result["replayed_usd"] == result["actual_usd"] > 0
    # No context can restart below 80% of this threshold.
    assert runtally.run_json("whatif", "--compact-at", "20k")["saving_usd"] == 0


def test_window_counts_its_own_requests_of_a_thread_that_is_replayed_whole(runtally, logs):
    write_jsonl(logs / "s.jsonl", build_thread("s1", STEPS))
    runtally("usage", logs)
    whole, before, after = (
        runtally.run_json("whatif", "--compact-at", "120k", *window)
        for window in ((), ("--until", format_timestamp(125)), ("--since", format_timestamp(125)))
    )
    assert (whole["saving_usd"], whole["compaction_count"]) == (pytest.approx(0.31875), 1)
    assert (before["saving_usd"], before["compaction_count"]) == (pytest.approx(0.03375), 1)
    assert (after["saving_usd"], after["compaction_count"]) == (pytest.approx(0.285), 0)
    assert "$0.32" in runtally("whatif", "--compact-at", "120,000").stdout


def test_rates_go_by_the_replayed_size_and_the_date(runtally, logs):
    # Until 13 March 2026, prompts of over 200,000 tokens cost twice as much on this model.
    steps = [Step(20_000), Step(220_000), Step(221_000)]
    for name, offset in (("old", -300 * DAY), ("new", 0)):
        write_jsonl(logs / f"{name}.jsonl", build_thread(name, steps, offset))
    runtally("usage", logs)
    replayed_request = 20_000 * 0.3 + 26_000 * 3.75
    for session, factor in (("old", 2), ("new", 1)):
        real_request = factor * (220_000 * 0.3 + 1000 * 3.75)
        compaction = factor * 220_000 * 0.3 + 8000 * (22.5 if session == "old" else 15)
        result = runtally.run_json("whatif", "--compact-at", "200k", "--session", session)
        assert result["saving_usd"] == pytest.approx((real_request - replayed_request - compaction) / 1e6)


def test_enough_real_compactions_set_the_kept_tokens(runtally, logs):
    # The context restarts 28,000 above its opening, and 12,000 are taken to be read again.
    write_jsonl(logs / "own.jsonl", build_thread("own", [Step(2000), *[Step(90_000), Step(30_000)] * 30]))
    write_jsonl(logs / "s.jsonl", build_thread("s1", STEPS))
    runtally("usage", logs)
    result = runtally.run_json("whatif", "--compact-at", "120k")
    expected = compute_cost(STEPS, "5m")[0] - compute_cost(STEPS, "5m", compact_at=120_000, kept=40_000)[0]
    assert result["saving_usd"] == pytest.approx(expected)
    assert "40,000" in " ".join(result["assumptions"])


def test_model_change_reaches_dated_names_and_configured_prices_but_no_summary(runtally, logs):
    response = build_response("a", 0, (1_000_000, 0, 0, 0), model="claude-haiku-4-5-20251001", isSidechain=True)
    write_jsonl(logs / "s.jsonl", [response])
    write_jsonl(logs / "record.json", [build_run_record("s9")])
    write_config("[prices.local]\ninput = 0.25\noutput = 1")
    runtally("usage", logs)
    result = runtally.run_json("whatif", "--model", "Claude-Haiku-4-5=local")
    assert result["saving_usd"] == pytest.approx(0.75)
    assert result["replayed_usd"] == pytest.approx(0.25 + result["unreplayed_usd"])


def test_other_makers_model_is_priced_and_a_small_context_window_is_named(runtally, logs):
    write_jsonl(logs / "rollout-1.jsonl", Rollout(1).start_turn(1, "gpt-5.4").add_usage(250_000, 0, 0))
    runtally("usage", logs)
    result = runtally.run_json("whatif", "--model", "gpt-5.4=claude-haiku-4-5")
    assert result["saving_usd"] == pytest.approx(0.25 * (2.5 - 1))
    assert "200,000 tokens, which 1 thread exceeded" in result["warnings"][0]


def test_unpriced_requests_are_refused(runtally, logs):
    write_jsonl(logs / "s.jsonl", build_thread("s1", STEPS, model="private"))
    runtally("usage", logs)
    assert runtally("whatif", "--compact-at", "120k").has_failed_with("[prices]")


def test_invalid_settings_get_a_message_that_names_them(runtally, logs):
    write_jsonl(logs / "s.jsonl", build_thread("s1", STEPS))
    runtally("usage", logs)
    for arguments, expected in (
        ((), "at least one"),
        (("--compact-at", "150"), "at least 1,000"),
        (("--compact-at", "lots"), "'lots'"),
        (("--cap-results", "0"), "--cap-results"),
        (("--cache", "2h"), "5m or 1h"),
        (("--model", MODEL), "OLD=NEW"),
        (("--model", "opus=haiku"), MODEL),
        (("--model", f"{MODEL}=claude-haiku-45"), "has no price"),
        (("--model", f"{MODEL}=a", "--model", f"{MODEL}=b"), "two replacements"),
        (("--cache", "1h", "--task", "absent"), "no request"),
    ):
        assert runtally("whatif", *arguments).has_failed_with(expected), arguments
