"""Tables sort and export all their rows."""

import csv
import io
import random
import shlex
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine

from runtally.formatting import format_value
from runtally.report import renderers
from scripts.synthetic import build_response, write_jsonl
from tests.end_to_end.alarms.runs import build_task_runs
from tests.end_to_end.page.helpers import download_csv, get_table, get_total, read_column, sort_table
from tests.end_to_end.page.large_input import FAILING_TOOL, NOW, SLOWEST_TOOL, TOOL_COUNT, list_sessions, sum_usd
from tests.support.markers import require_program
from tests.support.paths import EXAMPLE_OPTIONS


def test_tools_are_sorted_before_they_are_cut(large_report, open_page):
    table = get_table(open_page(), "tools-by-tool")
    assert FAILING_TOOL not in read_column(table, "Tool") and f"12 of {TOOL_COUNT} rows" in table.inner_text()
    for heading, expected in (("Failures", FAILING_TOOL), ("Failed", FAILING_TOOL), ("Median time", SLOWEST_TOOL)):
        sort_table(table, heading)
        assert read_column(table, "Tool")[0] == expected
    failure_counts = {row["tool"]: int(row["failures"]) for row in download_csv(table)}
    assert (len(failure_counts), sum(failure_counts.values()), failure_counts[FAILING_TOOL]) == (TOOL_COUNT, 3, 3)


def test_sessions_stay_sorted_when_more_are_shown(large_report, open_page):
    table = get_table(open_page(), "sessions")
    expected = [session.id for session in sorted(list_sessions(), key=lambda session: session.day)]
    sort_table(table, "Started")
    assert read_column(table, "Session") == expected[:8]
    for count in (200, 92):
        table.get_by_role("button", name=f"Show {count} more").click()
    assert read_column(table, "Session") == expected


def test_unknown_costs_sort_last_in_both_directions(large_report, open_page):
    table = get_table(open_page("#rows.sessions=300"), "sessions")
    priced_ids = [session.id for session in list_sessions() if session.is_priced]
    for expected in (priced_ids, priced_ids[::-1]):
        sort_table(table, "Cost")
        assert read_column(table, "Session")[:294] == expected and read_column(table, "Cost")[294:] == ["n/a"] * 6


def test_context_sizes_and_regressions_sort_by_what_they_show(runtally, logs, open_page):
    sizes = (10_000, 60_000, 150_000, 250_000)
    write_jsonl(logs / "s.jsonl", [build_response(str(size), size, (size, 1, 0, 0)) for size in sizes])
    runs = build_task_runs("tripled", [0.3] * 15 + [0.9] * 5) + build_task_runs("costly", [6] * 20)
    write_jsonl(logs / "r.jsonl", runs + build_task_runs("cheap", [0.6] * 20))
    runtally.run_report(logs)
    page = open_page()
    sort_table(table := get_table(page, "spend-by-context-size"), "Context size")
    assert read_column(table, "Context size") == ["up to 50k", "50k to 100k", "100k to 200k", "over 200k", "unknown"]
    table = get_table(page, "regressions-recent-runs-against-earlier-ones")
    sort_table(table, "Cost")
    assert read_column(table, "Cost") == ["$6.00", "$0.90 (+200%)", "$0.60"]
    assert [float(row["cost_usd"]) for row in download_csv(table)] == pytest.approx([6, 0.9, 0.6])


def test_csv_has_all_filtered_rows_as_plain_numbers_and_no_formula(large_report, open_page):
    rows = download_csv(get_table(open_page("#to=2026-11-30"), "by-repository"))
    sessions = [session for session in list_sessions() if session.date <= "2026-11-30"]
    assert list(rows[0]) == ["repository", "cost_usd", "tokens", "requests", "is_lower_bound", "lower_bound_columns"]
    rows = {row["repository"]: row for row in rows}
    assert "'=cmd()" in rows and len(rows) >= 24
    for name in ("it's", "repository-0", "Shop", "=cmd()"):
        row, own_sessions = rows.get(name) or rows[f"'{name}"], [s for s in sessions if s.repository == name]
        assert float(row["cost_usd"]) == pytest.approx(sum_usd(own_sessions.__contains__), abs=1e-9)
        assert row["tokens"] == str(sum(4 * session.output_tokens for session in own_sessions))
        assert row["is_lower_bound"] == str(not all(session.is_priced for session in own_sessions)).lower()


def test_csv_has_a_forecast_and_its_range_as_numbers(runtally, open_page):
    with time_machine.travel(NOW - timedelta(days=26)):
        month = runtally.run_report(*EXAMPLE_OPTIONS)["months"][0]
    [row] = (row for row in download_csv(get_table(open_page(), "budgets")) if row["for"] == "all")
    actual = [float(row[f"forecast_{name}"]) for name in ("usd", "low", "high")]
    assert actual == [month[f"{name}_usd"] for name in ("forecast", "low", "high")]


def test_offered_command_gives_the_figures_of_the_page(runtally, large_report, open_page):
    page = open_page("#repository=it's&from=2026-11-09&to=2026-11-30")
    program, *arguments = shlex.split(page.inner_text("#command code"))
    arguments[arguments.index("--data") + 1] = "other-store"
    with time_machine.travel(NOW):
        rows = list(csv.DictReader(io.StringIO(runtally(*arguments, "--format", "csv").stdout)))
    assert program == "runtally" and len(rows) > 1
    assert sum(float(row["cost_usd"]) for row in rows) == pytest.approx(get_total(page))


def evaluate_formatter(browser, expression, argument):
    source = (Path(renderers.__file__).parent / "page/script/format.js").read_text(encoding="utf-8")
    with browser.new_context() as context:
        return context.new_page().evaluate(
            f"values => {{ const DAY_MS = 864e5; {source}; return {expression} }}", argument
        )


def test_script_formats_values_as_python_does(browser):
    generator = random.Random(1)
    numbers = [
        0,
        0.005,
        0.125,
        999.5,
        999_499,
        999_500,
        86_400_000,
        *(10 ** generator.uniform(-6, 11) for _ in range(300)),
    ]
    units = ("usd", "ratio", "tokens", "bytes", "milliseconds", "minutes", "turns", "")
    values = [[number, unit] for number in numbers for unit in units]
    actual = evaluate_formatter(browser, "values.map(pair => formatValue(...pair))", values)
    assert actual == [format_value(*pair) for pair in values]


@require_program("bash")
def test_quoted_names_stay_text_in_a_shell(browser):
    names = ["plain", "a b", "it's", "$(touch x)", "`x`;\\", '"', "\x1b[2J\tend", "*", "~"]
    words = evaluate_formatter(browser, "values.map(quoteArgument)", names)
    output = subprocess.check_output(["bash", "-c", f"printf '%s\\n' {' '.join(words)}"], text=True)
    assert output.split("\n")[:-1] == names
