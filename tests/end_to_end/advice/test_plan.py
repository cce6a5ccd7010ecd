"""The report's plan: which settings it recommends, and what it says that they save."""

import json
import tomllib
from random import Random

import pytest

from runtally.analysis.replay.replayer import Replayer
from scripts.synthetic import build_line, build_response, build_tool_result, format_timestamp, write_jsonl
from scripts.synthetic_agents import Rollout
from tests.end_to_end.advice.threads import DAY, Step, build_thread, compute_cost, generate_steps
from tests.support.cli import write_config

OPUS, SONNET = "claude-opus-5-6", "claude-sonnet-5-6"
LONG_STEPS = [Step(20_000 + 4000 * n) for n in range(150)]
TASK_RULE = "[[tasks]]\nname = 'docs'\nproject = 'shop'"


def write_days(logs, days, steps, name="s", **options):
    for day in days:
        write_jsonl(logs / f"{name}{day}.jsonl", build_thread(f"{name}{day}", steps, day * DAY, **options))


def get_savings(runtally, logs, *arguments):
    return {saving["setting"]: saving for saving in runtally.run_report(logs, *arguments)["savings"]}


def test_entries_add_up_to_one_joint_replay(runtally, logs):
    random = Random(7)
    threads = [generate_steps(random) for _ in range(60)]
    for index, steps in enumerate(threads):
        write_jsonl(logs / f"{index}.jsonl", build_thread(f"s{index}", steps, index * DAY // 2))
    report = runtally.run_report(logs)
    savings = {saving["setting"]: saving for saving in report["savings"]}
    assert savings.keys() == {"autoCompactWindow", "promptCacheTtl", "bashOutputMaxChars"}
    settings = {key: value for saving in savings.values() for key, value in json.loads(saving["snippet"]).items()}
    replayed = {
        "compact_at": settings["autoCompactWindow"] - 33_000,
        "ttl": settings["promptCacheTtl"],
        "cap": settings["bashOutputMaxChars"] // 2,
    }
    expected = sum(compute_cost(steps, "5m")[0] - compute_cost(steps, "5m", **replayed)[0] for steps in threads)
    assert sum(saving["usd"] for saving in savings.values()) == pytest.approx(expected)
    assert report["plan"]["saving_usd"] == pytest.approx(expected)
    for saving in savings.values():
        assert saving["low_usd"] <= saving["usd"] <= saving["high_usd"]
        assert (saving["where"], saving["file"]) == ("shop", "~/.claude/settings.json")
        assert saving["snippet"] in saving["action"] and saving["method"] and len(saving["sessions"]) == 3


def test_threshold_is_the_mildest_that_nearly_equals_the_best_low_end(runtally, logs):
    write_days(logs, range(10), LONG_STEPS)
    actual = compute_cost(LONG_STEPS, "5m")[0]
    low_ends = {
        threshold: actual - compute_cost(LONG_STEPS, "5m", compact_at=threshold, kept=45_000)[0]
        for threshold in (100_000, 120_000, 150_000, 200_000, 300_000, 400_000)
    }
    threshold = max(threshold for threshold, usd in low_ends.items() if usd >= 0.9 * max(low_ends.values()))
    assert low_ends[threshold] < max(low_ends.values())
    [saving] = get_savings(runtally, logs, "--until", format_timestamp(10 * DAY)).values()
    cost, compaction_count = compute_cost(LONG_STEPS, "5m", compact_at=threshold)
    assert json.loads(saving["snippet"]) == {"autoCompactWindow": threshold + 33_000}
    assert saving["compaction_count"] == 10 * compaction_count
    assert saving["usd"] == pytest.approx(10 * (actual - cost))
    assert saving["monthly_usd"] == pytest.approx(365.25 / 12 * (actual - cost))


def test_sessions_before_a_lower_threshold_are_no_longer_counted(runtally, logs):
    write_days(logs, range(10), LONG_STEPS)
    write_days(logs, range(10, 16), [Step(20_000 + 4000 * (n % 20)) for n in range(150)])
    assert get_savings(runtally, logs) == {}


def test_one_automatic_compaction_shows_a_lower_threshold(runtally, logs):
    write_days(logs, range(10), LONG_STEPS)
    metadata = {"trigger": "auto", "preTokens": 98_000}
    boundary = build_line("system", 10 * DAY + 205, "t", subtype="compact_boundary", compactMetadata=metadata, uuid="c")
    write_jsonl(logs / "t.jsonl", [*build_thread("t", [*LONG_STEPS[:20], Step(30_000)], 10 * DAY), boundary])
    assert get_savings(runtally, logs) == {}


def test_longer_early_sessions_still_count_and_filters_keep_the_pace_period(runtally, logs):
    write_days(logs, range(6), LONG_STEPS, cwd="/work/early")
    write_days(logs, range(6, 20), LONG_STEPS[:70])
    [saving] = get_savings(runtally, logs).values()
    threshold = json.loads(saving["snippet"])["autoCompactWindow"] - 33_000
    assert saving["usd"] == pytest.approx(runtally.run_json("whatif", "--compact-at", threshold)["saving_usd"])
    [early] = get_savings(runtally, logs, "--repository", "early", "--until", format_timestamp(20 * DAY)).values()
    assert early["monthly_usd"] == pytest.approx(early["usd"] / 20 * 365.25 / 12)


def test_setting_that_the_latest_session_has_is_not_advised(runtally, logs):
    steps = [Step(200_000 + n, 600) for n in range(3)]
    write_config(TASK_RULE)
    write_days(logs, range(5), steps, model=OPUS)
    assert get_savings(runtally, logs).keys() == {"--model", "promptCacheTtl"}
    write_days(logs, [5], steps, model=SONNET, ttl="1h")
    assert get_savings(runtally, logs) == {}


def test_subagent_model_is_net_of_the_subagents_on_a_cheaper_model(runtally, logs):
    for day in range(10):
        for model, tokens in ((OPUS, 80_000), ("claude-haiku-5-5", 20_000)):
            options = {"model": model, "isSidechain": True, "agentId": model}
            thread = build_thread(f"s{day}", [Step(tokens)], day * DAY + tokens // 1000, **options)
            write_jsonl(logs / f"{day}-{model}.jsonl", thread)
    [saving] = get_savings(runtally, logs).values()
    assert saving["usd"] == pytest.approx(10 * (0.08 * (5 - 2.5) - 0.02 * (2.5 - 0.125)))


def test_task_is_advised_only_about_the_model_that_it_still_uses(runtally, logs):
    steps = [Step(40_000), Step(80_000)]  # 80,000 written and 40,000 read.
    write_config(TASK_RULE)
    write_days(logs, range(20), steps, model=OPUS)
    [saving] = get_savings(runtally, logs).values()
    assert (saving["kind"], saving["snippet"], saving["where"]) == ("cheaper_model", f"--model {SONNET}", "docs")
    assert saving["usd"] == pytest.approx(20 * 0.204)
    write_days(logs, range(20, 32), steps, model=SONNET)
    [saving] = get_savings(runtally, logs).values()
    assert saving["snippet"] == "--model claude-haiku-5-5" and OPUS not in saving["text"]
    assert saving["usd"] == pytest.approx(12 * (0.204 - 0.0104))
    # A task that has not run for a month has nothing to gain.
    write_days(logs, [64], [Step(1000)], cwd="/work/other")
    assert get_savings(runtally, logs) == {}


def test_subagents_get_the_next_cheaper_current_model(runtally, logs):
    write_days(logs, range(10), [Step(80_000)], model=OPUS, isSidechain=True, agentId="a1")
    [saving] = get_savings(runtally, logs).values()
    assert json.loads(saving["snippet"]) == {"env": {"CLAUDE_CODE_SUBAGENT_MODEL": SONNET}}
    assert saving["usd"] == pytest.approx(10 * 0.2)


def test_cache_ttl_is_advised_only_for_the_owner_that_gains(runtally, logs):
    write_config(TASK_RULE)
    write_days(logs, range(10), [Step(90_000)], ttl="1h", model="claude-haiku-5-5")
    write_days(logs, range(10), [Step(50_000 + n, 600) for n in range(5)], "p", cwd="/work/app")
    [saving] = get_savings(runtally, logs).values()
    assert (saving["snippet"], saving["where"]) == ('{"promptCacheTtl": "1h"}', "app")
    assert saving["action"].endswith(", except for docs.")


def test_codex_gets_its_own_setting(runtally, logs):
    rollout = Rollout(1).start_turn(1, "gpt-5.5")
    for index in range(1, 100):
        rollout.add_usage(20_000 + 2500 * index, 17_500 + 2500 * index, 0)
    write_jsonl(logs / "rollout-1.jsonl", rollout)
    [saving] = get_savings(runtally, logs).values()
    assert saving["file"] == "~/.codex/config.toml"
    assert 100_000 <= tomllib.loads(saving["snippet"])["model_auto_compact_token_limit"] <= 200_000


def test_later_report_replays_only_changed_threads_and_equals_a_new_store(runtally, logs, monkeypatch):
    write_days(logs, range(4), LONG_STEPS[:100])
    runtally.run_report(logs)
    write_days(logs, [3], LONG_STEPS)
    replayed_sessions, replay_batch = set(), Replayer._replay_batch

    def record_batch(self, scenarios):
        replayed_sessions.update(self.threads.join(scenarios, on="thread_id")["session"])
        return replay_batch(self, scenarios)

    monkeypatch.setattr(Replayer, "_replay_batch", record_batch)
    plan = runtally.run_report(logs)["plan"]
    assert replayed_sessions == {"s3"}
    assert plan == pytest.approx(runtally.run_report(logs, "--data", "other")["plan"])
    window = ("--since", format_timestamp(3 * DAY + 1000))
    assert runtally.run_report(logs, *window)["plan"] == pytest.approx(
        runtally.run_report(logs, *window, "--data", "third")["plan"]
    )


def test_waste_is_listed_beside_the_plan(runtally, logs):
    records = [build_response("a", 0, (0, 0, 400_000, 0))]
    for index in range(40):
        records.append(build_response(f"f{index}", 20 + index, (0, 0, 0, 400_000), [(f"f{index}", "Bash")]))
        records.append(build_tool_result(f"f{index}", 20 + index, "", True))
    write_jsonl(logs / "s.jsonl", [*records, build_response("c", 7200, (0, 0, 400_000, 0))])
    report = runtally.run_report(logs)
    assert report["savings"] == []
    assert report["waste"] == [
        {"kind": "failure_loops", "count": 38, "usd": pytest.approx(38 * 0.12)},
        {"kind": "idle_cache_misses", "count": 1, "usd": pytest.approx(0.4 * 3.45)},
    ]
