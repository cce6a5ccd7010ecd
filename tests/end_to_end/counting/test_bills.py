"""Bills against logs. A response of Sonnet 4.6 with 100,000 input and 10,000 output tokens costs $0.45."""

from pathlib import Path

import pytest

from scripts.synthetic import build_response, write_jsonl
from scripts.synthetic_agents import Rollout, build_limit_window
from scripts.synthetic_bills import (
    build_anthropic_page,
    build_anthropic_result,
    build_cost_row,
    build_openai_page,
    build_openai_result,
    build_openai_row,
    build_token_row,
    write_bill,
)
from scripts.synthetic_pi import build_pi_header, build_pi_response
from tests.support.cli import write_config
from tests.support.store_contents import find_files_containing

HAIKU = "Claude Haiku 4.5"
COMPARISON_QUERY = "select day(day), model, billed_usd::double, logged_usd from bill_comparison order by all"


def write_responses(logs, *days, session="s1", model="claude-sonnet-4-6"):
    """Write one response at noon on each of `days`. The offset 0 is 2 November."""
    records = [
        build_response(
            f"{session}{index}", (day - 1.5) * 86_400 + index, (100_000, 10_000, 0, 0), model=model, session=session
        )
        for index, day in enumerate(days)
    ]
    return write_jsonl(logs / f"{session}.jsonl", records)


def test_report_attributes_the_whole_difference_and_adds_no_bill_to_a_total(runtally, logs, store):
    write_responses(logs, 2, 2, 3, 5, 6, 6, 7)
    rows = [
        build_cost_row(2, "1.60", list_price_usd="2.00", api_key="claude_code_key_ada_x1"),
        build_cost_row(2, "0.50", HAIKU, list_price_usd="0.50"),
        build_cost_row(2, "0.30", "--", list_price_usd="0.30", cost_type="web_search"),
        build_cost_row(3, "0.23", list_price_usd="0.23"),
        build_cost_row(3, "0.23", list_price_usd="0.23"),
        build_cost_row(4, "7.00", list_price_usd="7.00"),
        build_cost_row(6, "0.10", list_price_usd="0.10"),
    ]
    write_bill(logs / "bills/cost.csv", rows, exported_on=6.5)
    write_bill(logs / "bills/tokens.csv", [build_token_row(2, "300000", "70000")])
    report = runtally.run_report(logs)
    assert report.get_value("cost.total_usd") == 3.15
    assert not report.get_row("cost.total_usd")["is_lower_bound"]
    assert runtally.run_sql(COMPARISON_QUERY) == [
        (2, "claude-haiku-4-5", 0.5, 0),
        (2, "claude-sonnet-4-6", 1.6, 0.9),
        (2, None, 0.3, 0),
        (3, "claude-sonnet-4-6", 0.46, 0.45),
        (4, "claude-sonnet-4-6", 7, 0),
        (5, "claude-sonnet-4-6", 0, 0.45),
        (6, "claude-sonnet-4-6", 0.1, 0.9),
    ]
    [bill] = report["bills"]
    assert (bill["billed_usd"], bill["list_usd"], bill["logged_usd"]) == (9.96, 10.36, 2.7)
    assert bill["differences"] == {
        "days_without_logs": 7,
        "models_without_logs": 0.5,
        "logs_below_bill": 1.1,
        "logs_above_bill": -0.45,
        "partial_days": -0.8,
        "non_token_charges": 0.3,
        "rounding": 0.01,
        "discounts": -0.4,
    }
    assert (bill["partial_days"], bill["is_lower_bound"]) == (["2026-11-06"], True)
    assert [(row["billed_tokens"], row["logged_tokens"]) for row in report["bill_comparison"]][1] == (370_000, 220_000)
    for text in (
        runtally("report", logs).stdout,
        *((store / f"reports/report.{s}").read_text() for s in ("md", "html")),
    ):
        assert "the logs explain 14.0% ($1.45" in text.replace(
            "\\", ""
        )  # $0.90, $0.45 and $0.10, on 2, 3 and 6 November.
    assert find_files_containing(store, "ada_x1") == []

    window = runtally.run_report(
        logs, "--since", "2026-11-05", "--until", "2026-11-06", "--timezone", "Pacific/Auckland"
    )
    assert window["bills"][0]["explained_share"] == pytest.approx(13.5)
    assert runtally.run_report(logs, "--model", "claude-sonnet-4-6")["bills"][0]["billed_usd"] == 9.16
    assert runtally.run_report(logs / "bills")["bills"][0]["logged_usd"] == 0
    assert "bills" not in runtally.run_report(logs / "s1.jsonl")
    assert "bills" not in runtally.run_report(logs, "--repository", "shop")
    assert find_files_containing(store / "reports", "9.96", "Anthropic bill") == []


def test_bill_in_a_merged_lake_does_not_replace_the_hubs_own(runtally, logs):
    write_bill(logs / "cost.csv", [build_cost_row(2, "600.00")], exported_on=10)
    write_bill(Path("laptop/cost.csv"), [build_cost_row(2, "0.50"), build_cost_row(3, "0.25")], exported_on=20)
    runtally.run_report("laptop", "--data", "laptop-store")
    assert runtally.run_report(logs, "laptop-store/lake")["bills"][0]["billed_usd"] == 600.25


def test_newest_export_of_each_day_counts_in_any_load_order(runtally, logs, store):
    write_bill(logs / "new.csv", [build_cost_row(3, "3"), build_cost_row(4, "4")], exported_on=20)
    write_bill(logs / "openai.csv", [build_openai_row(2, "2"), build_openai_row(3, "3")], exported_on=20)
    write_bill(logs / "edited.csv", [build_cost_row(9, "99")])
    runtally("usage", logs)
    old_page = build_anthropic_page({2: [build_anthropic_result("200")], 3: [build_anthropic_result("9900")]})
    write_bill(logs / "old.json", old_page, exported_on=10)
    write_bill(logs / "empty.json", build_anthropic_page({4: []}), exported_on=30)
    write_bill(logs / "edited.csv", [build_cost_row(9, "9")])
    # Copied together: the export that ends later is the newer one.
    write_bill(logs / "a.csv", [build_cost_row(6, "6"), build_cost_row(7, "7")], exported_on=30)
    write_bill(logs / "b.csv", [build_cost_row(6, "66")], exported_on=30.00001)
    write_bill(logs / "resaved.csv", [build_cost_row(3, "1")], exported_on=35)
    write_bill(logs / "openai.json", build_openai_page({3: [build_openai_result("3.5")]}), exported_on=30)
    write_bill(logs / "other.csv", [build_openai_row(2, "20", organization_id="org-2")], exported_on=10)
    runtally("usage", logs)
    query = "select provider, day(day), billed_usd::double from bill_comparison order by all"
    expected = [*(("anthropic", day, day) for day in (2, 3, 4, 6, 7, 9)), ("openai", 2, 22), ("openai", 3, 3.5)]
    assert runtally.run_sql(query) == expected
    (store / "runtally.duckdb").unlink()
    assert runtally.run_sql(query) == expected


def test_pages_tokens_and_model_names(runtally, logs):
    write_responses(logs, 2, 3, 4, model="claude-3-7-sonnet-20250219")
    first_page = {2: [build_anthropic_result("123.45", "claude-3-7-sonnet-20250219")]}
    write_bill(logs / "1.json", build_anthropic_page(first_page, has_more=True))
    write_bill(logs / "2.json", build_anthropic_page({3: [build_anthropic_result("100", None)]}, has_more=True))
    write_bill(logs / "tokens.csv", [build_token_row(8, "1000000", "100000", "claude-haiku-4-5-20251001")])
    write_bill(
        logs / "names.csv", [build_cost_row(12, "1", "Claude Sonnet 3.7"), build_cost_row(12, "2", "Claude Opus 4")]
    )
    [bill] = runtally.run_report(logs)["bills"]
    assert runtally.run_sql(COMPARISON_QUERY) == [
        (2, "claude-sonnet-3-7", 1.2345, 0.45),
        (3, None, 1, 0.45),
        (8, "claude-haiku-4-5", None, 0),
        (12, "claude-opus-4", 2, 0),
        (12, "claude-sonnet-3-7", 1, 0),
    ]
    assert (bill["billed_usd"], bill["estimated_days"]) == (6.7345, ["2026-11-08"])
    assert bill["missing_pages_after"] == ["2026-11-03"]


def test_openai_bill_leaves_out_use_on_a_plan(runtally, logs):
    """A million input tokens of gpt-5 cost $1.25."""
    limits = [None, {"primary": build_limit_window(1, 300, 600)}, {"plan_type": "enterprise"}]
    for number, rate_limits in enumerate(limits, 1):
        rollout = Rollout(number).start_turn(number, "gpt-5").add_usage(10**6, 0, 0, rate_limits=rate_limits)
        write_jsonl(logs / f"{number}.jsonl", rollout)
    responses = [
        build_pi_response(index, (10**6, 0, 0, 0), model="gpt-5", provider=provider)
        for index, provider in enumerate(["openai", "openai-codex", "openrouter"], 1)
    ]
    write_jsonl(logs / "pi.jsonl", [build_pi_header("p1"), *responses])
    results = [
        build_openai_result(2, "gpt-5-2025-08-07, input", quantity=2e6, quantity_unit="tokens")
        | {"list_amount": {"value": "2.50", "currency": "usd"}},
        build_openai_result("0.1", "web search tool calls"),
    ]
    write_bill(logs / "page.json", build_openai_page({2: results}))
    report = runtally.run_report(logs)
    assert runtally.run_sql(COMPARISON_QUERY) == [(2, "gpt-5", 2, 2.5), (2, None, 0.1, 0)]
    assert report["bills"][0]["differences"] == {"non_token_charges": 0.1, "discounts": -0.5}
    assert runtally.run_report(logs, "--since", "2026-11-03")["bills"] == []


def test_config_selects_charges_and_logs_without_a_reload(runtally, logs):
    write_responses(logs, 2, 3)
    for session, marker in (("bedrock", "msg_bdrk_"), ("vertex", "msg_vrtx_")):
        path = write_responses(logs, 2, session=session)
        path.write_text(path.read_text().replace("msg_", marker))
    write_responses(logs, 2, session="arn", model="us.anthropic.claude-sonnet-4-6")
    rows = [
        build_cost_row(2, "1", workspace="Agents", api_key="other"),
        build_cost_row(2, "2", api_key="CI"),
        build_cost_row(2, "4", api_key="claude_code_key_bo_x2"),
        build_cost_row(2, "8", api_key="chatbot"),
    ]
    write_bill(logs / "cost.csv", rows)
    write_bill(logs / "page.json", build_anthropic_page({3: [build_anthropic_result("100", workspace_id="wrkspc_1")]}))
    write_config('machine = "laptop"')
    runtally("usage", logs)
    query = (
        "select billed_usd::int, excluded_usd::int, undetermined_usd::int, logged_usd from bill_comparison order by day"
    )
    assert runtally.run_sql(query) == [(15, 0, 0, 0.45), (1, 0, 0, 0.45)]
    write_config('[bills.anthropic]\nworkspaces = ["agents"]\nkeys = ["ci", "claude_code_key_*"]')
    assert runtally.run_sql(query) == [(7, 8, 0, 0.45), (1, 0, 1, 0.45)]
    write_config('people = {laptop = "Ada"}\n[bills.anthropic]\nworkspaces = ["Default", "wrkspc_2"]\nseats = ["a*"]')
    assert runtally.run_sql(query) == [(14, 1, 0, 0), (0, 1, 0, 0)]


def test_bill_is_no_new_data_and_a_rejected_one_is_named_by_every_load(runtally, logs):
    write_config('[checks]\nno_new_data_for = "2d"')
    write_jsonl(logs / "s.jsonl", [build_response("a", -365 * 86_400)])
    write_bill(logs / "cost.csv", [build_cost_row(2, "1"), build_cost_row(2, "n/a")])
    write_bill(logs / "ambiguous.csv", [build_cost_row(2, "1", usage_date_utc="03/04/2026")])
    Path(logs, "spend.csv").write_text("user_email,total_net_spend_usd\nada@example.com,1\n")
    Path(logs, "unrelated.csv").write_text("name,cost_usd\na,1\n")
    for _ in range(2):
        result = runtally("nightly", logs)
        assert result.exit_code == 3
        first, second = (line for line in result.stderr.splitlines() if "not read" in line)
        assert (
            "ambiguous.csv: ambiguous date on line 2" in first and "claude.ai spend report is an unsupported" in second
        )
    report = runtally.run_report(logs)
    assert not report.get_row("cost.total_usd")["is_lower_bound"] and report["bills"][0]["is_lower_bound"]
    assert runtally.run_sql("select line, reason from invalid_lines") == [(3, "cost_usd is not a valid amount")]
