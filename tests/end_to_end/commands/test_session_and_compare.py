"""`runtally session` and `runtally compare`."""

import pytest

from scripts.synthetic import build_response, write_jsonl
from tests.support.paths import EXAMPLE_OPTIONS
from tests.support.units import DAY


def test_session_detail_and_comparison_of_example(runtally):
    runtally.run_report(*EXAMPLE_OPTIONS)
    [(session, turns)] = runtally.run_sql("select session_id, turns from sessions order by cost_usd desc limit 1")
    assert runtally.run_json("session", session[:8])["session"]["turns"] == turns
    assert "general-purpose" in runtally("session", session[:8]).stdout
    assert runtally("session", "").has_failed_with("several") and runtally("session", "zz").has_failed_with(
        "no session"
    )

    rows = runtally.run_json("compare", "2.1.280", "2.1.290", "--task", "nightly/triage")["metrics"]
    assert [row["sample"] for row in rows if (row["metric"], row["dimension"]) == ("sessions.turns", "all")] == [10, 8]
    assert "+42%" in runtally("compare", "..2026-11-11", "2026-11-12..", "--task", "nightly/triage").stdout
    assert runtally("compare", "2.1.280", "9.9.9").has_failed_with("no data for 9.9.9")


def test_cost_change_causes_sum_to_difference(runtally, logs):
    def build_month(first_day, count, model):
        return [
            build_response(
                f"{first_day}-{n}", (first_day + n) * DAY, (100_000, 0, 0, 0), model=model, session=f"s{first_day + n}"
            )
            for n in range(count)
        ]

    write_jsonl(logs / "s.jsonl", [*build_month(0, 10, "claude-sonnet-4-6"), *build_month(30, 8, "claude-opus-4-8")])
    runtally.run_report(logs)
    causes = {item["cause"]: item["usd"] for item in runtally.run_json("compare", "2026-11", "2026-12")["cost_change"]}
    assert sum(causes.values()) == pytest.approx(4 - 3)
    assert [name for name, usd in sorted(causes.items(), key=lambda item: item[1]) if abs(usd) > 1e-9] == [
        "requests",
        "price",
    ]
    assert "claude-opus-4-8" in runtally("compare", "2026-11", "2026-12").stdout
