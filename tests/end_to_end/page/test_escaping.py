"""Names from the inputs are escaped in the HTML report and in the other formats."""

import csv
import io
from urllib.parse import urlencode

import pytest

from scripts.synthetic import build_response, build_run_record, build_tool_result, write_jsonl

INJECTION_PAYLOADS = [
    "</script><script>window.hacked=1</script>",
    '"><img src=x onerror="window.hacked=1"><!--',
    "\x1b]0;title\x07\x1b[2J[bold]x|y",
    "=cmd|' /C calc'!A0",
    "@SUM(1)\n+2",
]


@pytest.fixture
def injection_logs(logs):
    for n, name in enumerate(INJECTION_PAYLOADS):
        records = [
            build_response(str(n), 1, tools=[(f"t{n}", name)], model=name, attributionSkill=name),
            build_tool_result(f"t{n}", 2, is_error=True),
        ]
        write_jsonl(
            logs / f"{n}.jsonl", [record | {"sessionId": f"s{n}", "cwd": name, "version": name} for record in records]
        )
        write_jsonl(logs / f"{n}.json", [build_run_record(f"s{n}", task=name, outcome=name)])


def test_injection_payloads_are_escaped_in_html(runtally, logs, injection_logs, open_page):
    runtally.run_report(logs)
    page = open_page("#" + urlencode({"session": INJECTION_PAYLOADS[1], "task": INJECTION_PAYLOADS[0]}))
    page.keyboard.press("Escape")
    page.locator(".task .action").last.click()
    assert page.evaluate("[window.hacked, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert INJECTION_PAYLOADS[0] in page.inner_text("#breakdowns") and INJECTION_PAYLOADS[1] in page.inner_text(
        "#tasks"
    )


def test_injection_payloads_are_escaped_in_terminal_markdown_and_csv(runtally, logs, injection_logs, store):
    commands = [
        ["report", logs, "--details"],
        ["report", logs, "--by", "task"],
        ["session", "s2"],
        ["usage", logs, "--by", "task"],
        ["sql", "select task from sessions"],
    ]
    for command in commands:
        stdout = runtally(*command).stdout
        assert "[bold]" in stdout and "\x1b" not in stdout and "\x07" not in stdout
    assert "<" not in (store / "reports/report.md").read_text()
    for text in (
        (store / "reports/report.csv").read_text(),
        runtally("sql", "select task from sessions", "--format", "csv").stdout,
        runtally("usage", logs, "--by", "task", "--format", "csv").stdout,
    ):
        cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
        assert "'" + INJECTION_PAYLOADS[3] in cells and not [cell for cell in cells if cell.startswith(("=", "@", "+"))]
