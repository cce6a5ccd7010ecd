"""The report's lasting changes of settings, and their effect on cost."""

import shlex

import pytest

from scripts.synthetic import build_line, build_response, build_usage, write_jsonl
from tests.support.cli import write_config
from tests.support.units import DAY

OPUS, SONNET, HAIKU = "claude-opus-4-8", "claude-sonnet-4-6", "claude-haiku-4-5"  # Output: $25, $15, $5 a million.
TASKS = ("moved", "twice", "noisy", "delegating")


def write_run(logs, name, day, *responses, records=()):
    """Write a session in the directory `name`. Each of `responses` is the token counts and fields of a request."""
    fields = {"session": f"{name}-{day}", "cwd": f"/work/{name}"}
    lines = [
        build_response(f"{name}-{day}-{index}", day * DAY + index, counts, **fields | overrides)
        for index, (counts, overrides) in enumerate(responses)
    ]
    lines += (record | {"sessionId": fields["session"]} for record in records)
    write_jsonl(logs / f"{name}-{day}.jsonl", lines)


def build_request(model=SONNET, output_tokens=10_000, context_tokens=0, **fields):
    return (0, output_tokens, 0, context_tokens), {"model": model, **fields}


def write_logs(logs):
    for day in range(20):
        write_run(logs, "moved", day, build_request(OPUS if day < 8 else SONNET))
        write_run(logs, "twice", day, build_request([OPUS, SONNET, HAIKU][day // 7]))
        write_run(logs, "noisy", day, build_request(OPUS if day < 17 else SONNET, 10_000 * 3 ** (day % 3)))
        subagent = build_request(OPUS if day < 10 else HAIKU, isSidechain=True, agentId=f"a{day}")
        write_run(logs, "delegating", day, build_request(), *[subagent] * (day % 2 == 0))
        write_run(logs, "alternating", day, build_request([OPUS, SONNET][day // 2 % 2]))
        write_run(
            logs,
            "outlier",
            day,
            build_request(OPUS if day == 12 else SONNET, context_tokens=9000 + 50_000 * (day == 9)),
        )
        # The cache lifetime and the opening context change together. Sessions have 1 or 2 requests.
        size, long_size = (100_000, 0) if day < 10 else (50_000, 50_000)
        lifetimes = {"ephemeral_5m_input_tokens": size - long_size, "ephemeral_1h_input_tokens": long_size}
        write_run(logs, "cached", day, *[(build_usage((0, 0, size, 0), cache_creation=lifetimes), {})] * (1 + day % 2))
        # Short sessions say nothing about the compaction point.
        peak_tokens = 30_000 if day % 4 == 3 else 300_000 + 9000 * day if day < 12 else 167_000
        metadata = {"trigger": "auto" if day >= 12 else "manual", "preTokens": peak_tokens}
        compaction = build_line(
            "system", day * DAY + 5, subtype="compact_boundary", uuid=f"c{day}", compactMetadata=metadata
        )
        requests = build_request(context_tokens=20_000), build_request(context_tokens=peak_tokens)
        write_run(logs, "compacting", day, *requests, records=[compaction] * (day % 4 != 3))
    write_config("".join(f'[[tasks]]\nname = "{name}"\nproject = "{name}"\n' for name in TASKS))


def get_changes(report):
    return {
        (change["task"] or change["repository"], change["changed_at"][:10]): change
        for change in report["setting_changes"]
    }


def get_costs(change):
    verdict = change["verdict"]
    return pytest.approx([verdict[name] for name in ("before_usd", "after_usd", "before_count", "after_count")])


def test_changes_have_their_dates_values_and_effects_under_any_scope(runtally, logs):
    write_logs(logs)
    changes = get_changes(runtally.run_report(logs))
    assert {key: [tuple(setting.values()) for setting in change["settings"]] for key, change in changes.items()} == {
        ("moved", "2026-11-10"): [("model", OPUS, SONNET)],
        ("twice", "2026-11-09"): [("model", OPUS, SONNET)],
        ("twice", "2026-11-16"): [("model", SONNET, HAIKU)],
        ("noisy", "2026-11-19"): [("model", OPUS, SONNET)],
        ("delegating", "2026-11-12"): [("subagent_model", OPUS, HAIKU)],
        ("cached", "2026-11-12"): [("cache_lifetime", "5 minutes", "1 hour"), ("opening_context", 100_000, 50_000)],
        ("compacting", "2026-11-14"): [("compaction_point", None, 167_000)],
    }
    assert get_costs(changes["moved", "2026-11-10"]) == [0.25, 0.15, 8, 12]
    assert get_costs(changes["twice", "2026-11-09"]) == [0.25, 0.15, 7, 7]
    assert get_costs(changes["twice", "2026-11-16"]) == [0.15, 0.05, 7, 6]
    assert get_costs(changes["delegating", "2026-11-12"]) == [0.275, 0.175, 10, 10]
    cached = changes["cached", "2026-11-12"]  # Cache writes cost $3.75 and $6 a million.
    assert (cached["unit"], cached["result"], get_costs(cached)) == ("request", "cheaper", [0.375, 0.3, 10, 10])
    assert "Cannot tell yet" in changes["noisy", "2026-11-19"]["text"]

    for key in (("twice", "2026-11-09"), ("cached", "2026-11-12")):
        per_run = runtally.run_json(*shlex.split(changes[key]["command"])[1:])["per_run"]
        verdict, requests_per_run = changes[key]["verdict"], 1 if key[0] in TASKS else 1.5
        assert per_run["before_usd"] == pytest.approx(verdict["before_usd"] * requests_per_run)
        assert per_run["after_count"] == verdict["after_count"]

    assert get_changes(runtally.run_report(logs, "--since", "2026-11-21")) == changes
    [earlier] = get_changes(runtally.run_report(logs, "--task", "moved", "--until", "2026-11-13")).values()
    assert get_costs(earlier) == [0.25, 0.15, 8, 4]
    summary = " ".join(runtally("report", logs, "--task", "moved").stdout.split())
    assert f"Did it work? moved changed its model from {OPUS} to {SONNET} on 10 Nov" in summary
    assert "Cost per run went from $0.25 to $0.15 (-40%), more than noise." in summary
