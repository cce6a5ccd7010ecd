"""Which dated reports and messages hold forgotten names."""

import pytest

from runtally.store.layout import StoreLayout
from runtally.store.output_redaction import PrivateNames, find_dated_reports

SESSION_ID = "aaaaaaaa-0000-4000-8000-000000000001"
NAMES = PrivateNames([SESSION_ID], ["/a/private", "/logs/old/"], ["triage"])
PAGE = '<title>runtally report</title>"sessions":{"session":["other"]}'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Run aaaaaaaa failed.", True),
        ("Spend rose in /a/private.", True),
        ("cannot read /logs/old/1.jsonl", True),
        ("triage is stale", True),
        ("Spend rose in /a/private-2, /a/private/kept and /b/a/private.", False),
        ("triage-2 is stale", False),
    ],
)
def test_message_holds_only_whole_names(text, expected):
    assert NAMES.are_in_text(text) == expected


@pytest.mark.parametrize(
    ("suffix", "content", "expected"),
    [
        ("html", f"{PAGE} /logs/{SESSION_ID}.jsonl", True),
        ("html", f'{PAGE} "/a/private"', True),
        ("html", f'{PAGE} aaaaaaaa triage "/a/private-2"', False),
        ("md", "# runtally report\nRun aaaaaaaa failed.", True),
    ],
)
def test_abbreviated_id_decides_only_for_a_report_without_a_page(store, suffix, content, expected):
    (layout := StoreLayout(store)).history.mkdir(parents=True)
    (path := layout.history / f"report-2026-01-01.{suffix}").write_text(content)
    assert find_dated_reports(layout, NAMES) == [path] * expected
