"""The page on a desktop, on a phone, in print, without JavaScript and in Firefox."""

import re

import pytest

from tests.end_to_end.page.firefox import open_firefox
from tests.end_to_end.page.large_input import FAILING_TOOL, sum_usd
from tests.support.markers import requires_firefox
from tests.support.paths import EXAMPLE_OPTIONS

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
LIST_SMALL_TARGETS = """() => [...document.querySelectorAll("a, button, select, input, summary")].filter(element => {
    const box = element.getBoundingClientRect();
    return element.checkVisibility() && (box.width < 24 || box.height < 44);
}).map(element => element.outerHTML)"""
LIST_BROKEN_WORDS = """() => {
    const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), words = [];
    while (walker.nextNode()) for (const match of walker.currentNode.data.matchAll(/(?<!\\S)[\\w/-]{2,25}(?!\\S)/g)) {
        const range = new Range();
        range.setStart(walker.currentNode, match.index);
        range.setEnd(walker.currentNode, match.index + match[0].length);
        if (range.getClientRects().length > 1) words.push(match[0]);
    }
    return words;
}"""


def test_first_screen_has_the_summary(runtally, open_page):
    runtally.run_report(*EXAMPLE_OPTIONS)
    page = open_page(viewport={"width": 1366, "height": 900})
    for selector in ("#totals", "#glance", "#shortfall", "#findings li", "#savings li", "#chart"):
        assert page.locator(selector).first.bounding_box()["y"] < 850, selector
    assert re.search(r"at least.*short by an estimated \$\d", page.inner_text("#shortfall"))


def test_phone_has_large_targets_and_whole_names(runtally, open_page):
    runtally.run_report(*EXAMPLE_OPTIONS)
    page = open_page("#agent=claude_code", **PHONE, color_scheme="dark")
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(LIST_SMALL_TARGETS) == [] and page.evaluate(LIST_BROKEN_WORDS) == []
    cost = page.locator("#sessions td:nth-child(2)").first.bounding_box()
    assert cost["x"] + cost["width"] <= 360
    get_text_color = "getComputedStyle(document.body).color"
    light_color = open_page().evaluate(get_text_color)
    assert page.evaluate(get_text_color) != light_color
    page.emulate_media(media="print")
    assert page.evaluate(get_text_color) == light_color


def test_print_has_missed_dates_and_what_is_open(large_report, open_page):
    page = open_page()
    page.get_by_text("Every metric", exact=True).click()
    page.locator("#sessions td a").first.click()
    page.emulate_media(media="print")
    text = page.inner_text("body")
    assert "Session s000" in text and "cost.total_usd" in text and "Tool use per stage" not in text
    assert re.search("Missed: 2026-12-06 05:00, .*2026-12-14 05:00", text)
    dialog, header = (page.locator(selector).bounding_box() for selector in ("dialog", "header"))
    assert dialog["y"] + dialog["height"] <= header["y"]
    assert len(re.findall(rb"/Type ?/Page\b", page.pdf())) <= 14


def test_page_can_be_read_without_javascript(large_report, open_page):
    page = open_page(java_script_enabled=False)
    assert "72 more" in page.inner_text("#tools") and "repository-0" in page.inner_text("#explore")
    page.locator("#explore a.run").first.click()
    assert "By cause" in page.inner_text(".view:target")
    page.locator("#findings .evidence").first.click()
    assert page.inner_text(".view:target .finding-text") in page.inner_text("#findings")


@requires_firefox
def test_firefox_filters_sorts_exports_and_opens_views(large_report, store, tmp_path):
    with open_firefox(tmp_path, (store / "reports/report.html").as_uri() + "#repository=SHOP") as firefox:
        get_cost = "Number(document.querySelector('[data-figure=cost]').dataset.value)"
        assert firefox.evaluate(get_cost) == pytest.approx(
            sum_usd(lambda session: session.repository.lower() == "shop")
        )
        firefox.click("#totals .action")
        assert firefox.evaluate(get_cost) == pytest.approx(sum_usd(lambda session: True))
        firefox.evaluate("history.back()")
        firefox.wait_until("document.querySelector('select[name=repository]').value === 'Shop'")

        firefox.click("#tools button[name=Failed]")
        assert firefox.evaluate("document.querySelector('#tools td').textContent") == FAILING_TOOL
        assert firefox.download("#tools .actions > :last-child").splitlines()[1].startswith(f"{FAILING_TOOL},")

        firefox.click("#findings .evidence")
        assert firefox.evaluate("document.querySelectorAll('dialog tbody tr').length") > 0
        firefox.click("dialog .close")
        firefox.wait_until("document.activeElement.matches('#findings .evidence')")
