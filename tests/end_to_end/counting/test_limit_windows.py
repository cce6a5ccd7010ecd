"""`limit_windows`, and the report's section on plans' limits."""

import pytest

from scripts.synthetic import EPOCH, build_response, build_stream_init, build_stream_result, write_jsonl
from scripts.synthetic_agents import Rollout, build_limit_window
from tests.support.cli import write_config

HOUR = 3600
WINDOWS_QUERY = f"""
    select limit_id, window_minutes, (epoch(resets_at) - {EPOCH.timestamp()})::int, used_percent,
        request_count, total_tokens
    from limit_windows order by all
"""


def add_request(rollout, tokens, used_percent, reset_offset, **limit_fields):
    limits = {"primary": build_limit_window(used_percent, 300, reset_offset), **limit_fields}
    return rollout.add_usage(tokens, 0, 0, rate_limits=limits)


def start_rollout(number, offset, **header):
    return Rollout(number, offset, **header).start_turn(number)


def test_codex_windows_span_loads_and_ignore_jitter_and_copies(runtally, logs):
    first = add_request(start_rollout(1, 0), 100, 0, 5 * HOUR)
    add_request(first, 200, 40, 5 * HOUR + 200)
    add_request(first, 7, 3, 4 * HOUR, limit_id="codex_mini")
    write_jsonl(logs / "first.jsonl", first)
    runtally.run_json("usage", logs)

    second = add_request(start_rollout(2, HOUR), 400, 61, 5 * HOUR + 199, limit_id="codex", plan_type="pro")
    second.offset = 7 * HOUR
    # A resumed thread repeats its last snapshot. The response's record precedes its own snapshot.
    second.add_record("event_msg", type="token_count", info=None, rate_limits=second[-1]["payload"]["rate_limits"])
    limits = {"primary": build_limit_window(2, 300, 12 * HOUR)}
    second.start_turn(20).add_usage(800, 0, 0, response_id="r", rate_limits=limits)
    absent_parent = add_request(start_rollout(3, 20 * HOUR), 1000, 99, 25 * HOUR)
    rollouts = {
        "second": second,
        "fork": add_request(first.create_fork(4, 2 * HOUR).start_turn(4), 1600, 70, 5 * HOUR + 201),
        "orphan": absent_parent.create_fork(5, 21 * HOUR),
        "api_key": start_rollout(6, HOUR).add_usage(3200, 0, 0, rate_limits=None),
        "other_plan": add_request(start_rollout(7, 8 * HOUR), 6400, 9, 12.5 * HOUR, plan_type="team"),
        "no_reset": start_rollout(8, 0).add_usage(
            1, 0, 0, rate_limits={"primary": {"used_percent": 5, "window_minutes": 300}}
        ),
        "invalid": add_request(start_rollout(9, 0), 1, 5, 1e11),
    }
    for name, rollout in rollouts.items():
        write_jsonl(logs / f"{name}.jsonl", rollout)
    runtally.run_json("usage", logs)
    assert runtally.run_sql(WINDOWS_QUERY) == [
        ("codex", 300, 5 * HOUR + 201, 70, 4, 2300),
        ("codex", 300, 12 * HOUR, 2, 1, 800),
        ("codex", 300, 12.5 * HOUR, 9, 1, 6400),
        ("codex_mini", 300, 4 * HOUR, 3, 1, 7),
    ]


def test_relative_reset_counts_from_first_copy(runtally, logs):
    def build_limits(used_percent, seconds):
        return {"primary": {"used_percent": used_percent, "window_minutes": 299, "resets_in_seconds": seconds}}

    rollout = Rollout(1).add_usage(100, 0, 0, rate_limits=build_limits(10, 9999))  # At second 1.
    rollout.offset = 1999
    rollout.add_record("event_msg", **rollout[-1]["payload"]).add_usage(200, 0, 0, rate_limits=build_limits(20, 7999))
    write_jsonl(logs / "parent.jsonl", rollout)
    write_jsonl(logs / "fork.jsonl", rollout.create_fork(2, 5000))
    runtally.run_json("usage", logs)
    assert runtally.run_sql(WINDOWS_QUERY) == [("codex", 299, 10_000, 20, 2, 300)]


def test_claude_windows_hold_all_usage_of_their_account(runtally, logs):
    def build_limit(limit_type, reset_hours, **fields):
        return {"rateLimitType": limit_type, "resetsAt": EPOCH.timestamp() + reset_hours * HOUR, **fields}

    def build_event(info):
        return {"type": "rate_limit_event", "session_id": "k1", "rate_limit_info": info}

    quota = build_limit("five_hour", 26, status="rejected")
    records = [
        build_response("before", 20 * HOUR, (0, 1, 0, 0)),
        build_response("a", 22 * HOUR, (0, 10, 0, 0), model="claude-opus-4-8"),
        build_response("b", 25 * HOUR, (0, 100, 0, 0), session="s2"),
        build_response("x", 25.5 * HOUR, (0, 0, 0, 0), model="<synthetic>", isApiErrorMessage=True, quotaLimits=quota),
        build_response("after", 26 * HOUR, (0, 1000, 0, 0)),
    ]
    write_jsonl(logs / "transcript.jsonl", records)
    windows = {"seven_day": build_limit(None, 100, utilization=0.58)}
    stream = [
        build_stream_init(),
        build_event(build_limit("five_hour", 40, status="allowed", unifiedWindows=windows)),
        build_event(build_limit("seven_day_opus", 100, status="allowed_warning", utilization=0.8)),
        build_event(build_limit("overage", 500, status="rejected")),
        build_stream_result("r", (0, 10_000, 0, 0)),
    ]
    write_jsonl(logs / "stream.jsonl", stream)
    report = runtally.run_report(logs)
    assert runtally.run_sql(WINDOWS_QUERY) == [
        ("five_hour", 300, 26 * HOUR, 100, 2, 110),
        ("five_hour", 300, 40 * HOUR, None, None, 10_000),
        ("seven_day", 10_080, 100 * HOUR, 58, 4, 11_111),
        ("seven_day_opus", 10_080, 100 * HOUR, 80, 1, 10),
    ]
    assert [window["exhausted_at"] for window in report["limit_windows"] if window["is_exhausted"]] == [
        "2026-11-03T01:30:00Z"
    ]


def test_report_explains_exhausted_window_of_each_person_within_scope(runtally, logs):
    people = '[people]\n"ada-*" = "Ada"\nbo = "Bo"\n[teams]\nweb = ["Ada"]\ndata = ["Bo"]\n'
    loads = [("ada-1", "shop", 100_000, 30), ("ada-2", "api", 200_000, 100), ("bo", "secret", 50_000, 85)]
    for number, (machine, repository, tokens, used_percent) in enumerate(loads, 1):
        rollout = start_rollout(number, number * HOUR, cwd=f"/work/{repository}")
        write_jsonl(logs / machine / "rollout.jsonl", add_request(rollout, tokens, used_percent, 5 * HOUR))
        write_config(f'machine = "{machine}"\n{people}')
        runtally.run_json("usage", logs / machine)

    def list_windows(*options):
        windows = runtally.run_report(*options)["limit_windows"]
        return sorted((window["person"], window["used_percent"], window["total_tokens"]) for window in windows)

    [window] = runtally.run_report(logs, "--team", "web")["limit_windows"]
    shares = [share for share in window["shares"] if share["dimension"] == "subject"]
    assert [(share["name"], share["total_tokens"]) for share in shares] == [("api", 200_000), ("shop", 100_000)]
    assert [shares[0]["token_share"], shares[0]["cost_usd"]] == pytest.approx([2 / 3, 0.5])  # $2.50 a million.
    assert list_windows(logs, "--since", "2026-11-02 02:30") == [("Ada", 100, 300_000), ("Bo", 85, 50_000)]
    assert list_windows(logs, "--until", "2026-11-02 02:30", "--repository", "shop") == [("Ada", 100, 100_000)]
    assert list_windows(logs, "--since", "2026-11-02 03:00", "--until", "2026-11-03", "--team", "data") == [
        ("Bo", 85, 50_000)
    ]
    assert list_windows(logs / "ada-1") == [("Ada", 100, 100_000)]
    summary = " ".join(runtally("report", logs).stdout.split())
    assert "1 of 2 windows ran out: the 5-hour limit of codex (Ada), at 2026-11-02 02:00; api had 67%" in summary
