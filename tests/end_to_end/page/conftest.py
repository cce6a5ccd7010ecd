"""Fixtures for the tests of the HTML report."""

import shutil

import pytest
import time_machine
from playwright.sync_api import sync_playwright

from runtally.cli.main import run_command
from tests.end_to_end.page.large_input import NOW, write_large_input
from tests.support.markers import CHROMIUM


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


@pytest.fixture
def open_page(browser, store):
    """Open the store's report. The test fails if the page logs an error or makes a request."""
    pages, unexpected_events = [], []

    def open_report(fragment="", **options):
        page, url = browser.new_page(**options), (store / "reports/report.html").as_uri()
        pages.append(page)
        page.on("console", lambda message: unexpected_events.append(message.text))
        page.on("pageerror", unexpected_events.append)
        page.on("request", lambda request: request.url.startswith(url) or unexpected_events.append(request.url))
        page.goto(url + fragment)
        if options.get("java_script_enabled", True):
            page.wait_for_selector("html.scripted")
        return page

    yield open_report
    for page in pages:
        page.context.close()
    assert unexpected_events == []


@pytest.fixture(scope="session")
def large_store_template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("large")
    config = write_large_input(directory)
    with pytest.MonkeyPatch.context() as patch, time_machine.travel(NOW):
        for name in ("HOME", "CLAUDE_CONFIG_DIR"):
            patch.setenv(name, str(directory / "home"))
        assert run_command(["report", "--config", str(config), "--data", str(directory / "store")]) == 0
    return directory


@pytest.fixture
def large_report(large_store_template, store):
    """Put the report on `large_input.py` in the store."""
    shutil.copytree(large_store_template / "store/reports", store / "reports")
